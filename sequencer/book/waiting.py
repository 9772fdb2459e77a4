"""Waiting lists: stock that comes free goes to those in line, ahead of any newcomer."""

from collections.abc import Iterator

from orders.messages import Reason
from sequencer.book.batch import REFUSED, Batch
from sequencer.book.holds import win
from sequencer.book.state import Order, Sale, Variant


def has_room(variant: Variant) -> bool:
    line = variant.sale.lines.get(variant.id)
    return (line.length if line else 0) < variant.sale.terms.waitlist_limit


def look_again(sale: Sale) -> None:
    """For when something changed that may concern every list of a sale."""
    sale.unserved.update((variant_id, line.variant) for variant_id, line in sale.lines.items())


def serve(batch: Batch, sale: Sale) -> None:
    """Promotes whom it can and ends the lists that have no hope, as far as the turn allows."""
    while sale.unserved:
        _, variant = sale.unserved.popitem()
        for order, reason in _leavers(batch, variant):
            if not batch.turn_left or sale.is_suspended:
                sale.unserved[variant.id] = variant
                return
            batch.turn_left -= 1
            call_up(batch, order, reason)
        sale.unserved.pop(variant.id, None)  # each promotion has asked for another look


def call_up(batch: Batch, order: Order, refusal: Reason | None) -> None:
    terms = order.variant.sale.terms
    if refusal:
        batch.move(order, REFUSED, refusal)
    else:
        win(batch, order, terms.hold and max(terms.hold, terms.promoted_hold))


def _leavers(batch: Batch, variant: Variant) -> Iterator[tuple[Order, Reason | None]]:
    """Whose wait is over, each with the reason if it was in vain."""
    terms = variant.sale.terms
    if (line := variant.sale.lines.get(variant.id)) is None:
        return
    if variant.withdrawn or terms.archived:
        yield from ((order, Reason.WITHDRAWN) for order in line.everyone())
        return
    yield from ((order, None) for order in line.those_who_fit())
    if terms.closes_at <= batch.book.clock and not variant.held:
        yield from ((order, Reason.SOLD_OUT) for order in line.everyone())
