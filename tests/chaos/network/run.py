"""A run on the cluster. Each fault lasts until orders are decided in spite of it."""

import asyncio
import itertools
import math
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace

import uvloop

from tests.chaos.faults import plan_faults
from tests.chaos.market import Market
from tests.chaos.network.cluster import Cluster
from tests.chaos.network.faults import begin
from tests.chaos.run import BUYERS_AT_ONCE, FAULTS_PER_DRAW, Run, until

MIN_FAULT_SECONDS = 3
PROBE_SECONDS = 0.25
WAVE_SECONDS = 1
HASTY_SHARE = 0.95  # of the orders; eleven hosts leave a small machine little for the dearer kind


@dataclass(frozen=True)
class Options:
    seed: int
    faults: int
    orders: int
    repertoire: tuple
    orders_per_second: float = math.inf
    minutes: float = math.inf  # after which no more faults begin


def run_on_network(directory, options):
    with Cluster(directory, BUYER_TOKEN_SECONDS="86400") as cluster:
        cluster.start_sequencer()  # so that there is a standby
        cluster.start(nodes=2)
        draws = math.ceil(options.faults / FAULTS_PER_DRAW)
        run = NetworkRun(cluster, Market(cluster, options.seed, options.orders, draws), options)
        plan = plan_faults(options.seed, options.faults, options.repertoire)
        single = [
            replace(fault, overlaps=False, seconds=MIN_FAULT_SECONDS, progress=0) for fault in plan
        ]
        uvloop.run(run.play(single))
        return run.report


class NetworkRun(Run):
    def __init__(self, cluster, market, options):
        super().__init__(cluster, market, options.orders, lambda text: print(text, flush=True))
        self._options = options
        self._decided_at = []  # when each probe's result came
        self._last_decided_was_sent_at = 0.0

    async def _keep_coming(self, visit, at_once):
        """In waves by a timetable, so that what a fault held up comes in a rush afterwards."""
        share = HASTY_SHARE if visit == self._market.dash else 1 - HASTY_SHARE
        numbers = itertools.count()

        async def on_time(crowd):
            due = next(numbers) / (share * self._options.orders_per_second)
            wave_at = self._started + due - due % WAVE_SECONDS
            await asyncio.sleep(max(0, wave_at - time.monotonic()))
            await visit(crowd)

        await super()._keep_coming(on_time, BUYERS_AT_ONCE)

    async def _direct(self, plan):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_probing(tasks))
            await super()._direct(plan)

    async def _service_returns(self):
        await self._a_new_order_is_decided("Service did not return")

    def _has_time(self):
        return time.monotonic() - self._started < 60 * self._options.minutes

    async def _keep_probing(self, tasks):
        while not self._is_over:
            tasks.create_task(self._probe())
            await asyncio.sleep(PROBE_SECONDS)

    async def _probe(self):
        sent_at = time.monotonic()
        await self._market.probe(self._crowd)
        self._decided_at.append(time.monotonic())
        self._last_decided_was_sent_at = max(self._last_decided_was_sent_at, sent_at)

    async def _inflict(self, fault):
        host, context = await asyncio.to_thread(begin, fault, self._deployment)
        first = max(0, len(self._decided_at) - 1)
        with ExitStack() as stack:
            await asyncio.to_thread(stack.enter_context, context)
            await asyncio.sleep(fault.seconds)
            await self._a_new_order_is_decided(f"Deciding did not resume during {fault}")
            await asyncio.to_thread(stack.close)
        self._note(f"  ended on {host.name}")
        await asyncio.to_thread(self._deployment.wait_until_whole)
        await self._a_new_order_is_decided(f"Deciding did not resume after {fault}")
        pause = max(b - a for a, b in itertools.pairwise(self._decided_at[first:]))
        self._note(f"  whole again; nothing was decided for {pause:.1f} s")
        self.report.faults[fault.kind, fault.target] += 1
        self.report.pauses.append((fault.kind, fault.target, pause))

    async def _a_new_order_is_decided(self, complaint):
        now = time.monotonic()
        await until(lambda: self._last_decided_was_sent_at > now, complaint)
