"""Whole shoppers on one worker, with the requests that Chromium makes, beside the order call."""

import asyncio
import gc
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from statistics import median

import uvloop

from benchmarks import shopper_calls
from benchmarks.classic import ROUNDS, deployed
from benchmarks.rush import cpu_seconds
from benchmarks.shopper_calls import against_goal
from benchmarks.stage import Stage
from flashsale.rehearsal.crowd import Crowd, Shopper, in_parallel, percentile
from flashsale.rehearsal.crowd.client import open_session
from flashsale.server.limits import allow_many_sockets

SHOPPERS = 2000  # in each run
AT_ONCE = 300
GOAL_IN_ORDERS = 25
WAYS = {"each on connections of their own": False, "on a proxy's kept connections": True}


@dataclass
class Run:
    rate: float  # shoppers a second
    seconds: list[float]  # for each, from opening the page to the result
    cpu_microseconds: dict[str, float]  # for each shopper, by process


@asynccontextmanager
async def shoppers_of(stage: Stage, kept: bool) -> AsyncIterator[Callable[[str], Shopper]]:
    """Gives what makes a shopper from a cookie."""
    async with Crowd([stage.shop.url]) as crowd, open_session() as proxy:
        yield lambda cookie: Shopper(crowd, stage.sale, cookie, proxy if kept else None)
    if crowd.history.retries:
        print(f"{crowd.history.retries:,} requests had to be sent again")


async def whole_ways(stage: Stage, count: int, kept: bool, at_once: int = AT_ONCE) -> Run:
    seconds: list[float] = []

    async def visit(cookie: str) -> None:
        shopper, opened = new_shopper(cookie), time.perf_counter()
        await shopper.arrive()
        await stage.buy(shopper, cookie)
        seconds.append(time.perf_counter() - opened)
        await shopper.leave()

    async with shoppers_of(stage, kept) as new_shopper:
        before, started = stage.cpu_seconds(), time.perf_counter()
        await in_parallel(visit, stage.new_cookies(count), at_once)
        rate, after = count / (time.perf_counter() - started), stage.cpu_seconds()
    return Run(rate, seconds, {name: (after[name] - before[name]) / count * 1e6 for name in after})


async def steps(stage: Stage, count: int) -> dict[str, float]:
    """The worker's CPU microseconds for each step. A wave takes one step at a time, together."""
    spent: dict[str, float] = defaultdict(float)
    worker = stage.shop.webs[0]

    async def step(name: str, everyone: Iterable[Awaitable[object]]) -> None:
        before = cpu_seconds(worker)
        await asyncio.gather(*everyone)
        await asyncio.sleep(0.05)  # for what the worker does after its last answer
        spent[name] += (cpu_seconds(worker) - before) / count * 1e6

    async with shoppers_of(stage, kept=False) as new_shopper:
        for start in range(0, count, AT_ONCE):
            cookies = stage.new_cookies(min(AT_ONCE, count - start))
            wave = [new_shopper(cookie) for cookie in cookies]
            await step("connect and page", map(Shopper.open_page, wave))
            await step("files, with their connections", map(Shopper.load_files, wave))
            await step("token", map(Shopper.fetch_token, wave))
            await step("socket", map(Shopper.open_socket, wave))
            await step("order and pushed result", map(stage.buy, wave, cookies))
            await step("leave", map(Shopper.leave, wave))
    return spent


def report_whole_shoppers(stage: Stage, count: int) -> None:
    uvloop.run(whole_ways(stage, min(count, AT_ONCE), kept=False))  # to warm up
    orders: list[float] = []
    runs: dict[str, list[Run]] = {way: [] for way in WAYS}
    for _ in range(ROUNDS):
        orders.append(stage.order_call().cpu_microseconds)
        for way, kept in WAYS.items():
            runs[way].append(uvloop.run(whole_ways(stage, count, kept)))
    print(f"the order call takes {median(orders):.0f} µs of the worker's CPU")
    for way, of_way in runs.items():
        print(f"\nreturning shoppers, {AT_ONCE} at once, {way}")
        _report_runs(of_way, orders)

    alone = uvloop.run(whole_ways(stage, min(count, 100), kept=False, at_once=1))
    print(f"\none shopper alone, from page to result: {_times(alone.seconds)}")
    print("\nthe worker's CPU for each step")
    for name, microseconds in uvloop.run(steps(stage, count)).items():
        print(f"  {name:32}{microseconds:6,.0f} µs {microseconds / median(orders):6.1f} orders")


def _report_runs(runs: list[Run], orders: list[float]) -> None:
    rounds = zip(runs, orders, strict=True)
    names = runs[0].cpu_microseconds
    cpu = {name: median(run.cpu_microseconds[name] for run in runs) for name in names}
    cost = median(run.cpu_microseconds["worker"] / order for run, order in rounds)
    print(f"  {median(run.rate for run in runs):,.0f} shoppers a second, played by one process")
    print(f"  from page to result: {_times([each for run in runs for each in run.seconds])}")
    print("  CPU µs for each: " + ", ".join(f"{name} {used:,.0f}" for name, used in cpu.items()))
    print(f"  calculated: {1e6 / cpu['worker']:,.0f} a second for each core of workers")
    print(f"  the worker's CPU: {against_goal(cost, GOAL_IN_ORDERS)}")


def _times(seconds: list[float]) -> str:
    middle, tail = (percentile(seconds, percent) * 1000 for percent in (50, 99))
    return f"median {middle:,.0f} ms, p99 {tail:,.0f} ms"


def main(scale: float = 1) -> None:
    allow_many_sockets()
    gc.set_threshold(100_000)
    count = max(10, int(SHOPPERS * scale))
    # The few shoppers whose calls are replayed would meet their rate limit.
    with deployed(BUYER_RATE_LIMIT="1000000", CHALLENGE="altcha") as shop:
        stage = Stage(shop, scale, accounts=count * (ROUNDS * len(WAYS) + 3))
        report_whole_shoppers(stage, count)
        shopper_calls.report_calls(stage)
        shopper_calls.report_large_crowd(stage)
        shopper_calls.report_stalled_readers(stage)
        shopper_calls.report_added_worker(stage)
        shop.manage("audit")
