"""Moving the book's clock. Deadlines go through the queue, so a backlog costs no timely command."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime, timedelta

from orders.messages import LONG_AGO, Results, Tick, encode, encode_frame
from orders.transport import Transport
from orders.worker.models import Worker
from sequencer.book import deadlines
from sequencer.book.state import Book

# For a command that is sent from a thread, of which a worker's `sent_until` knows nothing.
TICK_GRACE = timedelta(milliseconds=250)
TICK_SPACING = timedelta(milliseconds=100)
TICK_PATIENCE = timedelta(seconds=5)  # before another is sent behind one that has not come back


class Timekeeper:
    def __init__(self, book: Book, transport: Transport, now: Callable[[], datetime]) -> None:
        self.progress = deadlines.Progress()
        self._book = book
        self._transport = transport
        self._now = now
        self._last_tick = LONG_AGO
        self._receipt: Future[None] | None = None

    def step(self, last_change: int) -> bool:
        """Call it when all that was ahead of the noted progress is committed. Says if it acted."""
        deadline = deadlines.next_deadline(self._book)
        if deadline <= self.progress.ticked_at:
            running = Worker.objects.running().values_list("name", flat=True)
            seen_until = min(self.progress.seen_until(list(running)), self._now())
            if deadline <= seen_until:
                deadlines.advance_clock(self._book, seen_until)
                return True
        return self._tick(deadline, last_change)

    def _tick(self, deadline: datetime, last_change: int) -> bool:
        """Once the deadline has passed, asks the queue and every worker how far they have come."""
        at = self._now() - TICK_GRACE
        if at < deadline or at < self._last_tick + TICK_SPACING:
            return False
        if self._is_tick_on_its_way() and at < self._last_tick + TICK_PATIENCE:
            return False
        self._last_tick = at
        self._receipt = self._transport.send(encode_frame([encode(Tick(at))]))
        self._transport.publish(encode(Results(last_change, last_change, deadline=at)))
        return True

    def _is_tick_on_its_way(self) -> bool:
        receipt = self._receipt
        is_lost = receipt is None or (receipt.done() and receipt.exception() is not None)
        return not is_lost and self.progress.ticked_at < self._last_tick
