"""The book's clock, and what it makes due.

A deadline fires only once every command that was received before it has come through the queue.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from orders.messages import LONG_AGO, MAX_TIME_TO_QUEUE, NEVER
from sequencer.book import waiting
from sequencer.book.state import Book, Sale

# After this, a worker that has said nothing can no longer answer 202 for a timely command.
SILENT_WORKER_WAIT = MAX_TIME_TO_QUEUE + timedelta(milliseconds=250)
# A worker that cannot tell the database of itself sends a frame more often than this.
HEARD_FOR = timedelta(seconds=10)


@dataclass
class Progress:
    """How far the sequencer's own ticks, and each worker's commands, have come through."""

    ticked_at: datetime = LONG_AGO
    sent_until: dict[str, datetime] = field(default_factory=dict)  # by worker

    def note_tick(self, at: datetime) -> None:
        self.ticked_at = max(self.ticked_at, at)

    def note_frame(self, worker: str, sent_until: datetime) -> None:
        self.sent_until[worker] = max(self.sent_until.get(worker, LONG_AGO), sent_until)

    def seen_until(self, running_workers: Collection[str]) -> datetime:
        """Every command that was received before this, and got its 202, has come."""
        self.sent_until = {
            worker: until
            for worker, until in self.sent_until.items()
            if self.ticked_at - until < HEARD_FOR
        }
        awaited = {*running_workers, *self.sent_until}
        slowest = min((self.sent_until.get(worker, LONG_AGO) for worker in awaited), default=NEVER)
        return min(self.ticked_at, max(slowest, self.ticked_at - SILENT_WORKER_WAIT))


def advance_clock(book: Book, to: datetime) -> None:
    for sale in book.sales.values():
        if book.clock < sale.terms.closes_at <= to:
            waiting.look_again(sale)
    book.clock = max(book.clock, to)


def next_deadline(book: Book) -> datetime:
    """The next expiry, draw, or close of a sale that has waiting lists."""
    sales = book.sales.values()
    deadlines = [sale.next_expiry for sale in sales]
    deadlines += [sale.terms.opens_at for sale in sales if sale.awaits_draw()]
    deadlines += [sale.terms.closes_at for sale in sales if sale.waiting_lists]
    return min((deadline for deadline in deadlines if deadline > book.clock), default=NEVER)


def has_passed(book: Book, sale: Sale, deadline: datetime) -> bool:
    return deadline <= book.clock and not sale.has_deferred


def draw_is_due(book: Book, sale: Sale) -> bool:
    terms = sale.terms
    return (
        sale.awaits_draw()
        and (sale.drawn or has_passed(book, sale, terms.opens_at))
        and not (sale.is_suspended or terms.archived)
    )


def expiry_is_due(book: Book, sale: Sale) -> bool:
    return has_passed(book, sale, sale.next_expiry) and not is_drawing(book, sale)


def is_drawing(book: Book, sale: Sale) -> bool:
    return sale.has_entries and sale.drawn and draw_is_due(book, sale)


def pending_can_go(sale: Sale) -> bool:
    """Those of a hidden sale are refused, and for that they need wait for nobody."""
    return sale.has_pending and (
        sale.terms.hidden or not (sale.awaits_draw() or sale.unserved or sale.restocking)
    )
