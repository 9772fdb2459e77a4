"""The leader's figures. They travel in its heartbeat, so that any worker can serve them."""

from bisect import bisect_left
from collections import Counter
from datetime import datetime
from typing import Any

import msgspec

from flashsale.db import clock
from orders.messages import OrderDocument

BATCH_BOUNDS = (1, 10, 30, 100, 300, 1000, 3000, 10_000)
SECONDS_BOUNDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
# Neighbours in a batch came in together, so the wait of one stands for this many.
SAMPLE_SIZE = 16


class Histogram(msgspec.Struct):
    bounds: tuple[float, ...]
    counts: dict[int, int] = {}  # by the index of the first bound that is not below the value
    total: float = 0

    def observe(self, value: float, times: int = 1) -> None:
        bucket = bisect_left(self.bounds, value)
        self.counts[bucket] = self.counts.get(bucket, 0) + times
        self.total += value * times


class Statistics(msgspec.Struct):
    outcomes: dict[str, int] = {}
    batch_size: Histogram = msgspec.field(default_factory=lambda: Histogram(BATCH_BOUNDS))
    commit_seconds: Histogram = msgspec.field(default_factory=lambda: Histogram(SECONDS_BOUNDS))
    decision_seconds: Histogram = msgspec.field(default_factory=lambda: Histogram(SECONDS_BOUNDS))
    clock_skew_seconds: float = 0  # from the database's, either way

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> "Statistics":
        return msgspec.convert(stored, cls, str_keys=True)

    def stored(self) -> Any:
        self.clock_skew_seconds = abs(clock.skew_seconds())
        return msgspec.to_builtins(self, str_keys=True)

    def note_commit(self, orders: list[OrderDocument], seconds: float, now: datetime) -> None:
        if not orders:
            return
        self.batch_size.observe(len(orders))
        self.commit_seconds.observe(seconds)
        for outcome, count in Counter(order.reason or order.status for order in orders).items():
            self.outcomes[outcome] = self.outcomes.get(outcome, 0) + count
        new = [order for order in orders if order.version == 1]
        for start in range(0, len(new), SAMPLE_SIZE):
            waited = max(0, (now - new[start].received_at).total_seconds())
            self.decision_seconds.observe(waited, min(SAMPLE_SIZE, len(new) - start))
