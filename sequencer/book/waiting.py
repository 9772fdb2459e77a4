"""Waiting lists: stock that comes free goes to those who wait, ahead of any newcomer."""

from collections.abc import Iterator

from orders.messages import Reason
from sequencer.book.batch import REFUSED, Batch
from sequencer.book.holds import win
from sequencer.book.state import Order, Sale, Variant


def has_room(variant: Variant) -> bool:
    waiting_list = variant.sale.waiting_lists.get(variant.id)
    length = waiting_list.length if waiting_list else 0
    return length < variant.sale.terms.waitlist_limit


def look_again(sale: Sale) -> None:
    """For when something changed that may concern every list of a sale."""
    for variant_id, waiting_list in sale.waiting_lists.items():
        sale.unserved[variant_id] = waiting_list.variant


def serve_where_stock_moved(batch: Batch) -> None:
    """In no other sale, whose trouble would then be this batch's too."""
    for sale in dict.fromkeys(variant.sale for variant in batch.changed_stock.values()):
        serve(batch, sale)


def serve(batch: Batch, sale: Sale) -> None:
    """Promotes whom it can and ends the lists that have no hope, as far as the turn allows."""
    while sale.unserved:
        _, variant = sale.unserved.popitem()
        for order, refusal in _leavers(batch, variant):
            if not batch.turn_left or sale.is_suspended:
                sale.unserved[variant.id] = variant
                return
            batch.turn_left -= 1
            promote_or_refuse(batch, order, refusal)
        sale.unserved.pop(variant.id, None)  # each promotion has asked for another look


def promote_or_refuse(batch: Batch, order: Order, refusal: Reason | None) -> None:
    terms = order.variant.sale.terms
    if refusal:
        batch.move(order, REFUSED, refusal)
    else:
        win(batch, order, terms.hold and max(terms.hold, terms.promoted_hold))


def _leavers(batch: Batch, variant: Variant) -> Iterator[tuple[Order, Reason | None]]:
    """Whose wait is over, each with the reason if it was in vain."""
    terms = variant.sale.terms
    waiting_list = variant.sale.waiting_lists.get(variant.id)
    if waiting_list is None:
        return
    if variant.withdrawn or terms.archived:
        yield from ((order, Reason.WITHDRAWN) for order in waiting_list.everyone())
        return
    for order in waiting_list.those_who_fit():
        yield order, Reason.BLOCKED if order.buyer in batch.book.blocked else None
    if terms.closes_at <= batch.book.clock and not variant.held:
        yield from ((order, Reason.SOLD_OUT) for order in waiting_list.everyone())
