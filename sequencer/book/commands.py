"""Running a batch of commands, and saying what the clock has made due."""

from collections.abc import Iterable
from datetime import datetime

from orders.messages import Amend, Command, PlaceOrder, Tick
from sequencer.book import waiting
from sequencer.book.batch import Batch
from sequencer.book.holds import amend
from sequencer.book.placing import place
from sequencer.book.state import NEVER, Book, Sale


def run(batch: Batch, commands: Iterable[Command]) -> None:
    for command in commands:
        if isinstance(command, PlaceOrder):
            place(batch, command)
        elif isinstance(command, Amend):
            amend(batch, command)
        else:
            _tick(batch, command)
    serve_lines(batch)


def serve_lines(batch: Batch) -> None:
    for sale in batch.book.sales.values():
        if sale.unserved:
            waiting.serve(batch, sale)


def draw_is_due(book: Book, sale: Sale) -> bool:
    terms = sale.terms
    return (
        sale.awaits_draw()
        and (sale.drawn or terms.opens_at <= book.clock)
        and not (sale.is_suspended or terms.archived)
    )


def is_drawing(book: Book, sale: Sale) -> bool:
    return sale.has_entries and sale.drawn and draw_is_due(book, sale)


def pending_can_go(sale: Sale) -> bool:
    """Those of a hidden sale are refused, and for that they need wait for nobody."""
    return sale.has_pending and (
        sale.terms.hidden or not (sale.awaits_draw() or sale.unserved or sale.restocking)
    )


def next_deadline(book: Book) -> datetime:
    """The next opening or closing that needs a tick. The deadlines of holds are in the store."""
    deadlines = [sale.terms.opens_at for sale in book.sales.values() if sale.awaits_draw()]
    deadlines += [sale.terms.closes_at for sale in book.sales.values() if sale.lines]
    return min((deadline for deadline in deadlines if deadline > book.clock), default=NEVER)


def _tick(batch: Batch, tick: Tick) -> None:
    book = batch.book
    before, book.clock = book.clock, max(book.clock, min(tick.at, batch.now))
    for sale in book.sales.values():
        if before < sale.terms.closes_at <= book.clock:
            waiting.look_again(sale)
