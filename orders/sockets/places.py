"""Places on waiting lists, which move with no change to their orders.

A list that has moved is read once for all who watch it, since counting each place on its own would
take time by the square of its length.
"""

import asyncio
import time
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from flashsale.web.database import in_database
from flashsale.web.problems import Problem
from inventory.catalogue import catalogue
from orders.messages import OrderDocument, Results, Status
from orders.models import Order
from orders.sockets.send_queue import SendQueue, message

MIN_SPACING_SECONDS = 1
# However long the lists, they get at most this share of the time.
SHARE_OF_TIME = 0.1
WAITERS_PER_TURN = 100


class Line(NamedTuple):
    sale: str
    sku: str


@dataclass(eq=False, slots=True)
class Waiter:
    """A waiting order on one socket."""

    line: Line
    order_id: str
    position: int
    place: int | None  # as last told
    send_queue: SendQueue


class Places:
    def __init__(self) -> None:
        self._waiters: dict[Line, set[Waiter]] = {}
        self._moved: set[Line] = set()
        self._counting: asyncio.Task[None] | None = None

    def watch(self, order: OrderDocument, send_queue: SendQueue) -> Waiter:
        assert order.position is not None
        line = Line(order.sale, order.sku)
        waiter = Waiter(line, order.id, order.position, order.place, send_queue)
        self._waiters.setdefault(line, set()).add(waiter)
        self._count_soon(line)  # it may have moved since this place was counted
        return waiter

    def forget(self, waiter: Waiter) -> None:
        self._waiters[waiter.line].remove(waiter)
        if not self._waiters[waiter.line]:
            del self._waiters[waiter.line]

    def note(self, results: Results) -> None:
        if not self._waiters:
            return
        for order in results.orders:
            may_have_left = order.waitlist and order.version > 1
            if may_have_left and (line := Line(order.sale, order.sku)) in self._waiters:
                self._count_soon(line)

    def _count_soon(self, line: Line) -> None:
        self._moved.add(line)
        if self._counting is None or self._counting.done():
            self._counting = asyncio.create_task(self._keep_counting())

    async def _keep_counting(self) -> None:
        took = 0.0
        while self._moved:
            await asyncio.sleep(max(MIN_SPACING_SECONDS, took / SHARE_OF_TIME))
            started = time.monotonic()
            lines, self._moved = self._moved, set()
            with suppress(Problem):  # the database is away
                for line in list(lines):
                    await self._count(line)
                    lines.remove(line)
            self._moved |= lines
            took = 0 if lines else time.monotonic() - started

    async def _count(self, line: Line) -> None:
        waiters, listing = list(self._waiters.get(line, ())), catalogue.listings.get(line.sale)
        if not (waiters and listing and (item := listing.items.get(line.sku))):
            return
        last = max(waiter.position for waiter in waiters)
        positions = await in_database(_positions_waiting, item.id, last)
        for number, waiter in enumerate(waiters, 1):
            place = bisect_left(positions, waiter.position) + 1
            if place != waiter.place and waiter in self._waiters.get(line, ()):
                waiter.place = place
                waiter.send_queue.put(message("place", order=waiter.order_id, place=place))
            if number % WAITERS_PER_TURN == 0:
                await asyncio.sleep(0)


def _positions_waiting(variant_id: int, last: int) -> list[int]:
    line = Order.objects.filter(status=Status.WAITING.value, variant=variant_id, position__lte=last)
    return list(line.order_by("position").values_list("position", flat=True))  # type: ignore[arg-type]


places = Places()
