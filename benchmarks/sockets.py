"""Websockets on one worker: memory, the reach of a stock change, and click to pushed result."""

import asyncio
import gc
import time

import msgspec
import uvloop

from benchmarks.classic import deployed
from benchmarks.wrk import http
from flashsale.rehearsal.crowd import Crowd, Watcher, in_parallel, percentile, watching
from flashsale.server.limits import allow_many_sockets
from tests.support.deployment import Deployment

SOCKETS = 10_000
FEW_SOCKETS = 1000
STOCK_CHANGES = 10
QUIET_CLICKS = 200
ORDERS_A_SECOND = 2000
RUSH_SECONDS = 10
AT_ONCE = 500  # enough for that rate until results take a quarter of a second
SKU = "42"
UNITS = 1_000_000


class Clicker:
    """Orders over kept connections. With aiohttp, the clicks alone would take most of a core."""

    def __init__(self, port: int, sale: str) -> None:
        self.clicks = 0
        self._port = port
        self._path = f"/api/v1/sales/{sale}/orders"
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def order(self, token: str) -> str:
        """Returns the order's id, once it is accepted."""
        self.clicks += 1
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": str(self.clicks)}
        if not self._idle:
            self._idle.append(await asyncio.open_connection("127.0.0.1", self._port))
        reader, writer = self._idle.pop()
        writer.write(http("POST", self._path, headers, {"sku": SKU}))
        head, _, body = (await reader.readuntil(b"}")).partition(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 202"):
            raise RuntimeError(f"An order was not accepted: {body!r}")
        self._idle.append((reader, writer))
        return str(msgspec.json.decode(body)["id"])

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()


class Bench:
    """Every order wins a unit, so the stock never stops changing. Buyer n holds socket n."""

    def __init__(self, deployment: Deployment, crowd: Crowd, scale: float) -> None:
        self._worker = deployment.webs[0].family()[0]
        self._crowd = crowd
        self._scale = scale
        self._sale = deployment.create_sale({SKU: UNITS}, limit_per_buyer=None)
        self._clicker = Clicker(deployment.webs[0].port or 0, self._sale)

    async def run(self) -> None:
        tokens = [""] * self._scaled(SOCKETS)

        async def fetch_token(buyer: int) -> None:
            tokens[buyer] = await self._crowd.token(str(buyer))

        await in_parallel(fetch_token, range(len(tokens)), 20)
        async with watching(self._crowd, self._sale, tokens[:1]) as watchers:
            quiet = [await self._click(watchers, 0) for _ in range(self._scaled(QUIET_CLICKS))]
        report("click to pushed result, quiet: median", percentile(quiet, 50) * 1000, 25, "ms")

        before = self._worker.memory_info().rss
        async with watching(self._crowd, self._sale, tokens) as watchers:
            gc.freeze()  # or this process's collector would be timed as well
            await self._click(watchers, len(watchers) - 1)
            slowest = max([await self._reach(watchers) for _ in range(STOCK_CHANGES)])
            each = (self._worker.memory_info().rss - before) / len(watchers)
            report(f"memory for each of {len(watchers):,} sockets", each / 1000, 40, "KB")
            label = f"a stock change reaches all of them: slowest of {STOCK_CHANGES}"
            report(label, slowest * 1000, 1000, "ms")
            await self._rush(watchers)
        async with watching(self._crowd, self._sale, tokens[: self._scaled(FEW_SOCKETS)]) as few:
            await self._reach(few)
            await self._rush(few)
        self._clicker.close()

    async def _click(self, watchers: list[Watcher], buyer: int, due: float = 0) -> float:
        clicked, watcher = due or time.perf_counter(), watchers[buyer]
        order_id = await self._clicker.order(watcher.token)
        seconds = await watcher.heard_of(order_id) - clicked
        assert watcher.orders[order_id].status == "confirmed"
        return seconds

    async def _reach(self, watchers: list[Watcher]) -> float:
        """From the click that takes a unit until the last socket has the new count."""
        clicked = time.perf_counter()
        await self._click(watchers, 0)
        left = UNITS - self._clicker.clicks
        for watcher in watchers:
            await watcher.until(lambda: watcher.available[SKU] == left)  # noqa: B023
        return max(watcher.stock_heard_at for watcher in watchers) - clicked

    async def _rush(self, watchers: list[Watcher]) -> None:
        """Clicks are timed from when they were due, so falling behind counts against the shop."""
        seconds = []
        started = time.perf_counter()

        async def click(number: int) -> None:
            due = started + number / ORDERS_A_SECOND
            await asyncio.sleep(due - time.perf_counter())
            clicked = min(due, time.perf_counter())  # a timer may fire a little early
            seconds.append(await self._click(watchers, number % len(watchers), clicked))

        await in_parallel(click, range(self._scaled(ORDERS_A_SECOND * RUSH_SECONDS)), AT_ONCE)
        load = f"{ORDERS_A_SECOND:,} a second, {len(watchers):,} sockets"
        report(f"click to pushed result, {load}: p99", percentile(seconds, 99) * 1000, 250, "ms")

    def _scaled(self, count: int) -> int:
        return max(1, round(count * self._scale))


def report(label: str, figure: float, target: int, unit: str) -> None:
    verdict = "" if figure <= target else "  MISSED"
    print(f"{label:<66}{figure:8.1f} {unit}  (at most {target:,}){verdict}", flush=True)


async def measure(deployment: Deployment, scale: float) -> None:
    async with Crowd([deployment.url], key=deployment.key) as crowd:
        await Bench(deployment, crowd, scale).run()
    print(f"requests and sockets that had to be retried: {crowd.history.retries}")


def main(scale: float = 1) -> None:
    allow_many_sockets()
    gc.set_threshold(100_000)
    with deployed(BUYER_RATE_LIMIT="1000000") as deployment:  # the quiet clicks are one buyer's
        uvloop.run(measure(deployment, scale))
        deployment.manage("audit")
