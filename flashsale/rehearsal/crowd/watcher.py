"""A buyer with the sale's page open: a websocket that reconnects."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager

import aiohttp
import msgspec

from flashsale.rehearsal.crowd.client import Crowd, CrowdError, in_parallel
from flashsale.rehearsal.crowd.history import Sighting

CONNECTING_AT_ONCE = 100


class _Level(msgspec.Struct, gc=False):
    sku: str
    available: int


class _Message(msgspec.Struct, gc=False):
    type: str
    variants: tuple[_Level, ...] = ()
    order: Sighting | None = None
    detail: str = ""


_decode = msgspec.json.Decoder(_Message).decode


class Watcher:
    def __init__(
        self, crowd: Crowd, sale: str, token: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self.token = token
        self.available: dict[str, int] = {}
        self.orders: dict[str, Sighting] = {}
        self.stock_heard_at = 0.0  # by `time.perf_counter()`
        self._order_heard_at: dict[str, float] = {}
        self._crowd = crowd
        self._sale = sale
        self._headers = headers
        self._news = asyncio.Event()
        self._trouble = "It reported no error."
        self._listening: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Returns once it has had its first message."""
        self._listening = asyncio.create_task(self.listen())
        await self.until(lambda: self.stock_heard_at)

    async def stop(self) -> None:
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])

    async def heard_of(self, order_id: str) -> float:
        """Waits for the order's first message, and returns the `time.perf_counter()` of that."""
        await self.until(lambda: order_id in self._order_heard_at)
        return self._order_heard_at[order_id]

    async def until(self, condition: Callable[[], object]) -> None:
        patience = self._crowd.patience_seconds
        try:
            async with asyncio.timeout(patience):
                while not condition():
                    self._news.clear()
                    await self._news.wait()
        except TimeoutError:
            raise CrowdError(
                f"A websocket did not bring what was due in {patience} s. {self._trouble}"
            ) from None

    async def listen(self) -> None:
        while True:
            try:
                await self._listen_once()
            except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
                self._trouble = str(error) or "It got no answer."
            await self._crowd.back_off(float("inf"), self._trouble)  # `until` does the giving up

    async def _listen_once(self) -> None:
        url = f"{random.choice(self._crowd.urls)}/ws/sales/{self._sale}"
        async with self._crowd.socket_session.ws_connect(
            url, headers=self._headers, max_msg_size=0
        ) as socket:
            await socket.send_json({"token": self.token})
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._note(_decode(frame.data))

    def _note(self, message: _Message) -> None:
        if order := message.order:
            self.orders[order.id] = self._crowd.history.saw(order)
            self._order_heard_at.setdefault(order.id, time.perf_counter())
        elif message.type == "stock":
            self.available.update((level.sku, level.available) for level in message.variants)
            self.stock_heard_at = time.perf_counter()
        else:
            self._trouble = message.detail
        self._news.set()


@asynccontextmanager
async def watching(crowd: Crowd, sale: str, tokens: Sequence[str]) -> AsyncIterator[list[Watcher]]:
    """A socket for each token, all of which have had their first message."""
    watchers = [Watcher(crowd, sale, token) for token in tokens]
    try:
        await in_parallel(Watcher.start, watchers, CONNECTING_AT_ONCE)
        yield watchers
    finally:
        await asyncio.gather(*(watcher.stop() for watcher in watchers))
