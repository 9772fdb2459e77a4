"""Finding an order's result, or waiting for it, on the event loop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

from flashsale.web.database import in_database
from flashsale.web.problems import Problem, unavailable
from orders.documents import documents_by_id
from orders.messages import OrderDocument, Results, Status
from orders.worker.feed import feed

T = TypeVar("T")

# Results are remembered in two generations of this size, about 25 MB in all.
GENERATION_SIZE = 20_000
GENERATION_SECONDS = 30  # so that what a merchant erases or purges is soon forgotten here too
MAX_LOOKUPS_AT_ONCE = 5000
MAX_WAITING_LOOKUPS = 50_000
# A new order's result usually comes by the feed within this time, which saves the query.
LOOKUP_AFTER_SECONDS = 0.1


class Waiters(Generic[T]):
    """Requests that wait for something by its id."""

    def __init__(self) -> None:
        self.by_id: dict[str, list[asyncio.Future[T | None]]] = {}

    @contextmanager
    def expecting(self, awaited_id: str) -> Iterator[asyncio.Future[T | None]]:
        future = self._add(awaited_id)
        try:
            yield future
        finally:
            self._remove(awaited_id, future)

    async def within(self, seconds: float, awaited_id: str) -> T | None:
        """At a fraction of the cost of `asyncio.wait` or `asyncio.timeout`."""
        future = self._add(awaited_id)
        timer = future.get_loop().call_later(seconds, _settle, future, None)
        try:
            return await future
        finally:
            timer.cancel()
            self._remove(awaited_id, future)

    def resolve(self, awaited_id: str, value: T) -> None:
        for future in self.by_id.get(awaited_id, ()):
            _settle(future, value)

    def _add(self, awaited_id: str) -> asyncio.Future[T | None]:
        future: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self.by_id.setdefault(awaited_id, []).append(future)
        return future

    def _remove(self, awaited_id: str, future: asyncio.Future[T | None]) -> None:
        futures = self.by_id[awaited_id]
        futures.remove(future)
        if not futures:
            del self.by_id[awaited_id]


def _settle(future: asyncio.Future[T], value: T) -> None:
    if not future.done():
        future.set_result(value)


class ResultFinder:
    def __init__(self) -> None:
        self._recent: dict[str, OrderDocument] = {}
        self._older: dict[str, OrderDocument] = {}
        self._waiters = Waiters[OrderDocument]()
        self._lookups: dict[str, asyncio.Future[OrderDocument | Problem | None]] = {}
        self._looking_up: asyncio.Task[None] | None = None

    def remembered(self, order_id: str) -> OrderDocument | None:
        order = self._recent.get(order_id) or self._older.get(order_id)
        # A place on a waiting list moves without any change to the order.
        return order if order and order.status is not Status.WAITING else None

    async def find(self, order_id: str) -> OrderDocument | None:
        """The order if it is decided. Misses that come together share one query."""
        return self.remembered(order_id) or await self.look_up(order_id)

    async def look_up(self, order_id: str) -> OrderDocument | None:
        if order_id not in self._lookups:
            if len(self._lookups) >= MAX_WAITING_LOOKUPS:
                raise unavailable("Too many results are being looked up.")
            self._lookups[order_id] = asyncio.get_running_loop().create_future()
        if self._looking_up is None or self._looking_up.done():
            self._looking_up = asyncio.create_task(self._run_lookups())
        found = await asyncio.shield(self._lookups[order_id])
        if isinstance(found, Problem):
            raise unavailable("The database is not answering.")
        return found

    async def wait(self, order_id: str, seconds: float) -> OrderDocument | None:
        """The order as soon as it is decided, or None after that long."""
        order = (
            self.remembered(order_id)
            or await self._waiters.within(LOOKUP_AFTER_SECONDS, order_id)
            or await self._look_up_and_wait(order_id, seconds - LOOKUP_AFTER_SECONDS)
        )
        if order and order.place is None and order.status is Status.WAITING:
            return await self.look_up(order_id)  # the feed counts no places when it catches up
        return order

    def note(self, results: Results) -> None:
        for order in results.orders:
            self._remember(order)
        if self._waiters.by_id:
            for order in results.orders:
                self._waiters.resolve(order.id, order)
        if len(self._recent) > GENERATION_SIZE:
            self._age()

    async def forget_in_time(self) -> None:
        while True:
            await asyncio.sleep(GENERATION_SECONDS)
            self._age()

    async def _look_up_and_wait(self, order_id: str, seconds: float) -> OrderDocument | None:
        """It may have been decided long ago. Once a query says not, the feed will bring it."""
        with self._waiters.expecting(order_id) as decided, suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not decided.done():
                    with suppress(Problem):
                        return await self.find(order_id) or await decided
                    await asyncio.wait([decided], timeout=1)
                return decided.result()
        return None

    def _age(self) -> None:
        self._recent, self._older = {}, self._recent

    def _remember(self, order: OrderDocument) -> None:
        known = self._recent.get(order.id) or self._older.get(order.id)
        if known is None or known.version < order.version:
            self._recent[order.id] = order

    async def _run_lookups(self) -> None:
        while self._lookups:
            ids = list(self._lookups)[:MAX_LOOKUPS_AT_ONCE]
            futures = [self._lookups.pop(order_id) for order_id in ids]
            generation, followed = self._recent, feed.is_fresh()
            try:
                found = await in_database(documents_by_id, ids)
            except Exception as error:
                problem = error if isinstance(error, Problem) else unavailable(repr(error))
                for future in futures:
                    future.set_result(problem)
                continue
            # Safe to keep only if any later change is sure to replace it.
            if followed and generation is self._recent:
                self.note(Results(0, 0, list(found.values())))
            for order_id, future in zip(ids, futures, strict=True):
                future.set_result(found.get(order_id))


results = ResultFinder()
