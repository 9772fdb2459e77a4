"""A worker's stream of results: from the broker, and from the database where that leaves a gap."""

import asyncio
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from flashsale.db.heartbeat import read_heartbeat
from flashsale.web.mirror import Mirror
from inventory.models import Stock
from orders.documents import documents
from orders.messages import Results, decode_results
from orders.models import Order
from orders.transport import get_transport
from orders.worker.intake import intake

logger = logging.getLogger(__name__)

CATCH_UP_ORDERS = 5000
# Past this the worker is not keeping up. Frames are dropped, and their gap is filled later.
MAX_UNREAD_FRAMES = 256


@dataclass
class Poll:
    head_before: int | None
    last_change: int
    sequencer_is_running: bool
    missed: Results | None


@dataclass
class Coverage:
    """Which change numbers have been passed on. Results may come late, twice or never."""

    head: int  # all up to this one
    # And the latest unbroken run beyond a gap, so that only the gap need be read from the database.
    run_after: int = 0
    run_through: int = 0

    def add(self, after: int, through: int) -> None:
        if after <= self.head:
            self.head = max(self.head, through)
            if self.run_after <= self.head:
                self.head = max(self.head, self.run_through)
        elif after == self.run_through:
            self.run_through = through
        else:
            self.run_after, self.run_through = after, through


class Feed(Mirror[Poll]):
    """Gives its listeners every change to an order at least once, though not always in order."""

    subject = "results"
    poll_seconds = 0.25

    def __init__(self) -> None:
        super().__init__()
        self.listeners: list[Callable[[Results], object]] = []
        self.sequencer_is_running = False
        self._coverage: Coverage | None = None  # until the first poll
        self._due = 0  # what the broker has had a whole poll's time to bring
        self._room = threading.BoundedSemaphore(MAX_UNREAD_FRAMES)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def hand_over(body: bytes) -> None:
            if not loop.is_closed() and self._room.acquire(blocking=False):
                loop.call_soon_threadsafe(self._received, body)

        get_transport().listen(hand_over)
        await super().run()

    def fetch(self) -> Poll:
        head = self._coverage.head if self._coverage else None
        running, last_change = read_heartbeat()
        behind = head is not None and head < min(self._due, last_change)
        return Poll(head, last_change, running, _missed(head or 0, last_change) if behind else None)

    def apply(self, fetched: Poll) -> None:
        if fetched.head_before is None or fetched.last_change < fetched.head_before:
            # The first poll, or the database was restored from a backup.
            self._coverage = Coverage(fetched.last_change)
        if fetched.missed:
            self._pass_on(fetched.missed)
            self._wanted.set()
        self._due = fetched.last_change
        self.sequencer_is_running = fetched.sequencer_is_running
        if self.sequencer_is_running:
            intake.probe_backlog()

    def _received(self, body: bytes) -> None:
        self._room.release()
        try:
            results = decode_results(body)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            logger.warning("Results could not be read, so the database will be asked: %s", error)
        else:
            self._pass_on(results)

    def _pass_on(self, results: Results) -> None:
        if self._coverage:
            self._coverage.add(results.after, results.through)
        for listener in self.listeners:
            listener(results)


def _missed(head: int, last_change: int) -> Results:
    through = min(last_change, head + CATCH_UP_ORDERS)
    changed = Order.objects.filter(change__gt=head, change__lte=through)
    orders = documents(changed.decided().order_by("change"), places=False)
    levels = defaultdict(list)
    stock = Stock.objects.filter(variant__in=changed.values("variant"))
    rows = stock.values_list("variant__sale__slug", "pk", "version", "available")
    for slug, variant_id, version, available in rows:
        levels[slug].append((variant_id, version, available))
    return Results(head, through, orders, levels)


feed = Feed()
