"""Deciding a new order. The order of the checks is part of the contract."""

import hmac

from orders.messages import PlaceOrder, Reason
from sequencer.book import waiting
from sequencer.book.batch import ENTERED, REFUSED, WAITING, Batch
from sequencer.book.holds import win
from sequencer.book.state import Order, Terms

SOLD_OUT = Reason.SOLD_OUT


def place(batch: Batch, command: PlaceOrder) -> None:
    if command.id in batch.seen_ids or command.id in batch.changed:
        return
    variant = batch.book.variants[command.variant_id]
    sale = variant.sale
    terms = sale.terms
    order = Order(
        command.id, variant, command.buyer, command.quantity, command.waitlist, command.received_at
    )
    # A worker whose clock runs fast must not open the sale early.
    received_at = command.received_at if command.received_at < batch.now else batch.now

    if variant.withdrawn or terms.archived or not terms.published:
        refuse(batch, order, Reason.WITHDRAWN)
    elif received_at >= terms.closes_at:
        refuse(batch, order, Reason.CLOSED)
    elif received_at < terms.opens_at and (not terms.draw or order.buyer.startswith("guest:")):
        refuse(batch, order, Reason.NOT_OPEN)
    elif terms.pauses and terms.paused_at(received_at):
        refuse(batch, order, Reason.PAUSED)
    elif received_at < terms.opens_at and not sale.drawn:
        _enter(batch, order)
    else:
        if sale.unserved and not sale.has_pending:
            waiting.serve(batch, sale)
        if sale.is_busy():
            # Stored to keep its turn, so that the queue can move on to other sales.
            sale.has_pending = True
            batch.changed[order.id] = order
        else:
            allot(batch, order)


def decide_in_turn(batch: Batch, order: Order) -> None:
    """Decides a draw's entry, or an order that had to wait for its sale."""
    variant = order.variant
    if variant.withdrawn or variant.sale.terms.hidden:
        refuse(batch, order, Reason.WITHDRAWN)
    elif has_lost_the_draw(order):
        refuse(batch, order, SOLD_OUT)
    else:
        allot(batch, order)


def has_lost_the_draw(order: Order) -> bool:
    """True of most entries. It comes before the limits, to spare looking their buyers up."""
    return (
        order.status is ENTERED
        and order.quantity > order.variant.available
        and not (order.waitlist and waiting.has_room(order.variant))
    )


def allot(batch: Batch, order: Order) -> None:
    variant = order.variant
    sale = variant.sale
    if batch.is_over_limit(order):
        refuse(batch, order, Reason.OVER_LIMIT)
    elif order.quantity <= variant.available:
        _number(order)
        win(batch, order, sale.terms.hold)
    elif order.waitlist and waiting.has_room(variant):
        _number(order)
        batch.move(order, WAITING)
        order.place = sale.lines[variant.id].length
        if sale.terms.closes_at <= batch.book.clock:
            sale.unserved[variant.id] = variant
    else:
        refuse(batch, order, SOLD_OUT)


def refuse(batch: Batch, order: Order, reason: Reason) -> None:
    _number(order)
    batch.move(order, REFUSED, reason)


def draw_rank(terms: Terms, buyer: str) -> int:
    """The lowest rank is drawn first. It has 60 bits: the first 15 hex digits of the hash."""
    digest = hmac.digest(terms.draw_seed.encode(), buyer.encode(), "sha256")
    return int.from_bytes(digest[:8]) >> 4


def _enter(batch: Batch, order: Order) -> None:
    variant = order.variant
    if (order.buyer, variant.product_id) in batch.entries or batch.is_over_limit(order):
        refuse(batch, order, Reason.OVER_LIMIT)
        return
    order.price = variant.price
    order.draw_rank = draw_rank(variant.sale.terms, order.buyer)
    variant.sale.has_entries = True
    batch.move(order, ENTERED)


def _number(order: Order) -> None:
    variant = order.variant
    sale = variant.sale
    order.position = sale.decisions = sale.decisions + 1
    order.price = variant.price
