"""One run: load and faults side by side, then rest, then the verdict."""

import asyncio
import math
import time
from collections import Counter
from dataclasses import dataclass, field

import uvloop

from flashsale.rehearsal.crowd import Crowd, CrowdError, in_parallel, watching
from tests.chaos.checker import Violation, check, history_of
from tests.chaos.faults import BROKERED_FAULTS, EMBEDDED_FAULTS, inflict, plan_faults
from tests.chaos.market import REGULARS, Market
from tests.chaos.stored import read_sale
from tests.support.deployment import Deployment

BUYERS_AT_ONCE = 300
HASTY_BUYERS_AT_ONCE = 20
FAULTS_PER_DRAW = 10
PATIENCE_SECONDS = 120
# Service has returned once this many more results have been seen.
RESULTS_BETWEEN_FAULTS = 100
UNFINISHED = """
    SELECT 1 FROM orders_order WHERE status IN ('pending', 'entered', 'held')
    UNION ALL SELECT 1 FROM inventory_stockchange WHERE finished_at IS NULL LIMIT 1
"""


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)  # by kind and target
    outcomes: Counter = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)
    results_seen: int = 0
    amendments: int = 0
    retries: int = 0
    pauses: list = field(default_factory=list)  # on a network: each fault, and its longest pause


def run_chaos(directory, *, brokered, seed, faults, orders, say=print):
    repertoire = BROKERED_FAULTS if brokered else EMBEDDED_FAULTS
    with Deployment(directory, brokered=brokered, BUYER_TOKEN_SECONDS="86400") as deployment:
        if brokered:
            deployment.start_sequencer()  # so that there is a standby
        deployment.start(nodes=2 if brokered else 1)
        market = Market(deployment, seed, orders, draws=math.ceil(faults / FAULTS_PER_DRAW) or 1)
        run = Run(deployment, market, orders, say)
        uvloop.run(run.play(plan_faults(seed, faults, repertoire)))
        return run.report


class Run:
    def __init__(self, deployment, market, orders, say):
        self.report = Report()
        self._deployment = deployment
        self._market = market
        self._orders = orders
        self._say = say
        urls = [web.url for web in deployment.webs]
        self._crowd = Crowd(urls, key=deployment.key, patience_seconds=PATIENCE_SECONDS)
        self._started = time.monotonic()
        self._faults_begun = 0.0  # as a share of all
        self._is_over = False

    async def play(self, plan):
        async with self._crowd as crowd:
            tokens = [await crowd.token(buyer) for buyer in REGULARS]
            async with watching(crowd, self._market.held.slug, tokens) as watchers:
                try:
                    async with asyncio.TaskGroup() as tasks:
                        tasks.create_task(self._keep_coming(self._market.shop, BUYERS_AT_ONCE))
                        tasks.create_task(
                            self._keep_coming(self._market.dash, HASTY_BUYERS_AT_ONCE)
                        )
                        tasks.create_task(self._keep_restocking())
                        tasks.create_task(self._direct(plan))
                    await self._come_to_rest()
                    await self._check_sockets(watchers)
                except* (CrowdError, RuntimeError, TimeoutError) as errors:
                    self.report.violations += (
                        Violation("broken off", str(error)) for error in errors.exceptions
                    )
        if not self.report.violations:
            self._check()

    async def _keep_coming(self, visit, at_once):
        visits = iter(lambda: self._is_over, True)
        await in_parallel(lambda _: visit(self._crowd), visits, at_once)

    async def _keep_restocking(self):
        while not self._is_over:
            await self._market.restock(self._crowd)
            await asyncio.sleep(0.3)

    async def _direct(self, plan):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._open_draws())
            under_way = []
            for number, fault in enumerate(plan, 1):
                if not fault.overlaps:
                    await asyncio.gather(*under_way)
                    if not self._has_time():
                        break
                    await self._service_returns()
                    await self._orders_reach(fault.progress)
                await asyncio.sleep(fault.delay_seconds)
                self._faults_begun = number / len(plan)
                self._note(f"fault {number}: {fault}{', on top of the last' * fault.overlaps}")
                under_way.append(tasks.create_task(self._inflict(fault)))
            self._faults_begun = 1
        await self._service_returns()
        await self._orders_reach(1)
        self._is_over = True

    def _has_time(self):
        return True

    async def _inflict(self, fault):
        await asyncio.to_thread(inflict, fault, self._deployment)
        self.report.faults[fault.kind, fault.target] += 1

    async def _open_draws(self):
        draws = self._market.draws
        for number, draw in enumerate(draws):
            while self._faults_begun < (number + 0.5) / len(draws):
                await asyncio.sleep(0.05)
            await self._market.open_draw(self._crowd, draw)

    async def _service_returns(self):
        seen = self._crowd.history.seen
        enough = len(seen) + RESULTS_BETWEEN_FAULTS
        await until(lambda: len(seen) >= enough, "Service did not return")

    async def _orders_reach(self, share):
        while self._market.placed < share * self._orders:  # the buyers give up if it stalls
            await asyncio.sleep(0.05)

    async def _come_to_rest(self):
        self._note("waiting for the queue to drain and the holds to end")
        await self._market.drain(self._crowd)
        await until(lambda: not self._deployment.query(UNFINISHED), "Work was left undone", 0.5)
        for process in (*self._deployment.webs, *self._deployment.sequencers):
            if not process.is_running():
                raise RuntimeError(f"A process ended by itself:\n{process.output()[-3000:]}")

    async def _check_sockets(self, watchers):
        """Whatever a socket missed, it must end up with its buyer's orders as they are stored."""
        orders = read_sale(self._deployment, self._market.held.slug).orders.values()
        for buyer, watcher in zip(REGULARS, watchers, strict=True):
            due = {order.state.id: order.state.version for order in orders if order.buyer == buyer}
            await watcher.until(
                lambda due=due, heard=watcher.orders: (
                    due == {order.id: order.version for order in heard.values()}
                )
            )

    def _check(self):
        self._note("checking")
        report, history = self.report, self._crowd.history
        report.results_seen, report.retries = len(history.seen), history.retries
        report.amendments = len(history.amended)
        for offer in self._market.offers:
            stored = read_sale(self._deployment, offer.slug)
            report.violations += check(offer, history_of(offer.slug, history), stored)
            states = (order.state for order in stored.orders.values())
            report.outcomes.update(str(state.reason or state.status) for state in states)
        if parked := self._deployment.query("SELECT error FROM sequencer_parkedcommand"):
            report.violations.append(Violation("parked", str(parked[:3])))
        if (audit := self._deployment.manage("audit", check=False)).returncode:
            report.violations.append(Violation("audit", audit.stdout + audit.stderr))

    def _note(self, text):
        seconds = time.monotonic() - self._started
        self._say(f"{seconds:5.0f} s {self._market.placed:>10,} orders  {text}")


async def until(condition, complaint, every_seconds=0.05):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{complaint} in {PATIENCE_SECONDS} s.")
        await asyncio.sleep(every_seconds)
