"""Deciding a new order. The order of the checks is part of the contract."""

import hmac
from datetime import datetime

from orders.messages import NEVER, RANKS, PlaceOrder, Reason
from sequencer.book import waiting
from sequencer.book.batch import ENTERED, REFUSED, WAITING, Batch
from sequencer.book.holds import win
from sequencer.book.state import Order, Terms

SOLD_OUT = Reason.SOLD_OUT


def decide_new(batch: Batch, command: PlaceOrder) -> None:
    if command.id in batch.seen_ids or command.id in batch.changed:
        return
    variant = batch.book.variants[command.variant_id]
    sale = variant.sale
    terms = sale.terms
    order = Order(
        command.id,
        variant,
        command.buyer,
        command.quantity,
        command.waitlist,
        command.received_at,
        command.max_price,
    )
    # A worker whose clock runs fast must not open the sale early.
    received_at = command.received_at if command.received_at < batch.now else batch.now

    if variant.withdrawn or terms.archived or not terms.published:
        _refuse(batch, order, Reason.WITHDRAWN)
    elif order.buyer in batch.book.blocked:
        _refuse(batch, order, Reason.BLOCKED)
    elif received_at >= terms.closes_at:
        _refuse(batch, order, Reason.CLOSED)
    elif terms.invited_only and not batch.is_invited(order):
        _refuse(batch, order, Reason.NOT_INVITED)
    elif received_at < terms.opens_at and not _may_come_early(batch, order, received_at):
        _refuse(batch, order, Reason.NOT_OPEN)
    elif terms.pauses and terms.paused_at(received_at):
        _refuse(batch, order, Reason.PAUSED)
    elif received_at < terms.opens_at and terms.draw and not sale.drawn:
        _enter(batch, order)
    else:
        if sale.unserved and not sale.has_pending:
            waiting.serve(batch, sale)
        if sale.is_busy():
            # Stored to keep its turn, so that the queue can move on to other sales.
            sale.has_pending = True
            batch.changed[order.id] = order
        else:
            _allot(batch, order)


def decide_in_turn(batch: Batch, order: Order) -> None:
    """Decides a draw's entry, or an order that had to wait for its sale."""
    variant = order.variant
    if variant.withdrawn or variant.sale.terms.hidden:
        _refuse(batch, order, Reason.WITHDRAWN)
    elif order.buyer in batch.book.blocked:
        _refuse(batch, order, Reason.BLOCKED)
    elif has_lost_the_draw(order):
        lost, wish = variant.sale.lost_in_draw, (variant.id, order.waitlist)
        lost[wish] = min(order.quantity, lost.get(wish, order.quantity))
        _refuse(batch, order, SOLD_OUT)
    else:
        _allot(batch, order)


def void_if_blocked(batch: Batch, order: Order) -> None:
    """Ends a blocked buyer's entry or wait. What they have won is the merchant's to cancel."""
    if order.buyer not in batch.book.blocked:
        return
    if order.status is ENTERED:
        _refuse(batch, order, Reason.BLOCKED)
    elif order.status is WAITING:
        batch.move(order, REFUSED, Reason.BLOCKED)


def has_lost_the_draw(order: Order) -> bool:
    """True of most entries. It comes before the limits, to spare looking their buyers up."""
    if order.status is not ENTERED:
        return False
    if _luckier_entry_has_lost(order):
        return True
    variant = order.variant
    can_wait = order.waitlist and waiting.has_room(variant)
    return order.quantity > variant.available and not can_wait


def draw_rank(terms: Terms, buyer: str) -> int:
    """The lowest rank is drawn first. It has 60 bits: the first 15 hex digits of the hash."""
    digest = hmac.digest(terms.draw_seed.encode(), buyer.encode(), "sha256")
    return int.from_bytes(digest[:8]) >> 4


def _may_come_early(batch: Batch, order: Order, received_at: datetime) -> bool:
    terms = order.variant.sale.terms
    if terms.draw:
        return not order.buyer.startswith("guest:")
    return received_at >= terms.early_opens_at and batch.is_invited(order)


def _luckier_entry_has_lost(entry: Order) -> bool:
    """One that asked for no more. Units that come halfway through a draw must not pass it by."""
    variant = entry.variant
    # To ask for a unit or else a place on the list is to ask for less than a unit alone.
    for would_wait in (True, entry.waitlist):
        least = variant.sale.lost_in_draw.get((variant.id, would_wait))
        if least is not None and least <= entry.quantity:
            return True
    return False


def _enter(batch: Batch, order: Order) -> None:
    variant = order.variant
    if _costs_more_than_accepted(order):
        _refuse(batch, order, Reason.PRICE_CHANGED)
    elif (order.buyer, variant.product_id) in batch.entries or batch.is_over_limit(order):
        _refuse(batch, order, Reason.OVER_LIMIT)
    else:
        order.price = variant.price
        terms = variant.sale.terms
        comes_first = terms.early_opens_at != NEVER and batch.is_invited(order)
        order.draw_rank = draw_rank(terms, order.buyer) - (RANKS if comes_first else 0)
        variant.sale.has_entries = True
        batch.move(order, ENTERED)


def _allot(batch: Batch, order: Order) -> None:
    variant = order.variant
    sale = variant.sale
    if order.max_price is not None and _costs_more_than_accepted(order):
        _refuse(batch, order, Reason.PRICE_CHANGED)
    elif batch.is_over_limit(order):
        _refuse(batch, order, Reason.OVER_LIMIT)
    elif order.quantity <= variant.available:
        _fix_position_and_price(order)
        win(batch, order, sale.terms.hold)
    elif order.waitlist and waiting.has_room(variant):
        _fix_position_and_price(order)
        batch.move(order, WAITING)
        order.place = sale.waiting_lists[variant.id].length
        if sale.terms.closes_at <= batch.book.clock:
            sale.unserved[variant.id] = variant
    else:
        _refuse(batch, order, SOLD_OUT)


def _costs_more_than_accepted(order: Order) -> bool:
    """Never true of an entry, which keeps the price at which it was entered."""
    price = order.variant.price
    if order.max_price is None or price is None or order.status is ENTERED:
        return False
    return price > order.max_price


def _refuse(batch: Batch, order: Order, reason: Reason) -> None:
    _fix_position_and_price(order)
    batch.move(order, REFUSED, reason)


def _fix_position_and_price(order: Order) -> None:
    """The price is today's, unless the order was entered in a draw at a lower one."""
    sale, price = order.variant.sale, order.variant.price
    sale.last_position += 1
    order.position = sale.last_position
    if order.price is None or (price is not None and price < order.price):
        order.price = price
