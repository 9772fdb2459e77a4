"""Winning, and what can happen to an order afterwards: payment, cancellation, expiry."""

from datetime import timedelta

from orders.messages import Action, Amend, PaymentStatus, Status
from sequencer.book.batch import CONFIRMED, ENTERED, HELD, PENDING, WAITING, Batch
from sequencer.book.state import Order

KEPT, OWED, REFUNDED = PaymentStatus.KEPT, PaymentStatus.REFUND_DUE, PaymentStatus.REFUNDED
CALLED_OFF = frozenset({Status.CANCELLED, Status.REFUND_DUE, Status.REFUNDED})


def win(batch: Batch, order: Order, hold: timedelta | None) -> None:
    if hold is None:
        batch.move(order, CONFIRMED)
    else:
        sale = order.variant.sale
        order.expires_at = batch.now + hold
        order.extendable_until = order.expires_at + sale.terms.max_extension
        sale.next_expiry = min(sale.next_expiry, order.expires_at)
        batch.move(order, HELD)


def expire(batch: Batch, order: Order) -> None:
    if order.status is HELD and order.expires_at and order.expires_at <= batch.book.clock:
        order.extendable_until = None
        batch.move(order, Status.EXPIRED)


def amend(batch: Batch, command: Amend) -> None:
    if command.id in batch.seen_ids:
        return
    batch.seen_ids.add(command.id)
    order = batch.changed.get(command.order_id) or batch.orders.get(command.order_id)
    done = order is not None and _ACTIONS[command.action](batch, order, command)
    batch.amendments.append((command, done))


def _confirm(batch: Batch, order: Order, command: Amend) -> bool:
    if order.payments is None:
        order.payments = {}
    payments, reference = order.payments, command.payment_reference
    if reference in payments:
        return payments[reference] is KEPT

    if order.status is HELD or (order.status is Status.EXPIRED and _can_reinstate(batch, order)):
        payments[reference] = KEPT
        _end_hold(batch, order, CONFIRMED)
    elif order.status is CONFIRMED and KEPT not in payments.values():
        payments[reference] = KEPT
        batch.touch(order)
    else:
        payments[reference] = OWED
        if order.status is PENDING:
            # It ends here: its turn is its change number, which recording the payment moves.
            order.price = order.variant.price
        if order.status in (PENDING, Status.EXPIRED, *CALLED_OFF):
            batch.move(order, Status.REFUND_DUE)
        else:
            batch.touch(order)
    return payments[reference] is KEPT


def _can_reinstate(batch: Batch, order: Order) -> bool:
    variant = order.variant
    sale = variant.sale
    return (
        order.quantity <= variant.available
        and not (variant.withdrawn or sale.terms.archived)
        and not (variant.id in sale.waiting_lists or sale.has_pending or sale.has_entries)
        and not (sale.restocking or order.buyer in batch.book.blocked)
        and not batch.is_over_limit(order)
    )


def _cancel(batch: Batch, order: Order, command: Amend) -> bool:
    if command.if_status not in (None, order.status):
        return False
    payments = order.payments or {}
    paid_with = [reference for reference, status in payments.items() if status is KEPT]
    if order.status not in (HELD, CONFIRMED, WAITING, ENTERED):
        return order.status in CALLED_OFF
    if paid_with and command.by_buyer:
        return False
    payments.update(dict.fromkeys(paid_with, OWED))
    _end_hold(batch, order, Status.REFUND_DUE if OWED in payments.values() else Status.CANCELLED)
    return True


def _extend(batch: Batch, order: Order, command: Amend) -> bool:
    if order.status is not HELD or not order.expires_at or not order.extendable_until:
        return False
    more = timedelta(seconds=command.seconds) if command.seconds else order.variant.sale.terms.hold
    deadline = min(order.expires_at + (more or timedelta()), order.extendable_until)
    if deadline <= order.expires_at:
        return False
    order.expires_at = deadline
    batch.touch(order)
    return True


def _mark_refunded(batch: Batch, order: Order, command: Amend) -> bool:
    payments = order.payments or {}
    meant = [
        reference
        for reference, status in payments.items()
        if status is not KEPT and command.payment_reference in ("", reference)
    ]
    if any(payments[reference] is OWED for reference in meant):
        payments.update(dict.fromkeys(meant, REFUNDED))
        if order.status is Status.REFUND_DUE and OWED not in payments.values():
            batch.move(order, Status.REFUNDED)
        else:
            batch.touch(order)
    return bool(meant)


def _end_hold(batch: Batch, order: Order, status: Status) -> None:
    order.expires_at = order.extendable_until = None
    batch.move(order, status)


_ACTIONS = {
    Action.CONFIRM: _confirm,
    Action.CANCEL: _cancel,
    Action.EXTEND: _extend,
    Action.REFUNDED: _mark_refunded,
}
