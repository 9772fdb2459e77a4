"""Writing what a batch changed. The caller holds the transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from operator import itemgetter

from flashsale.db.bulk import update_rows
from inventory.models import Stock
from orders import models
from orders.documents import payment_documents
from orders.messages import OrderDocument, Results, encode
from orders.signals import orders_changed
from sequencer.book.batch import CONFIRMED, PENDING, WAITING, Batch
from sequencer.book.state import Order, Sale
from sequencer.store.loader import Loader

# The columns of an order that can change.
STATE = (
    "status", "reason", "position", "version", "change", "price", "expires_at", "extendable_until",
)  # fmt: skip
_id_and_state = itemgetter("id", *STATE)


def save(loader: Loader, batch: Batch, last_change: int) -> Results:
    numbered = list(enumerate(batch.changed.values(), last_change + 1))
    _save_orders(numbered)
    if batch.amendments:
        _save_payments(batch)
        _save_amendments(batch)
    _save_tallies(loader, batch)
    decided = [(change, order) for change, order in numbered if order.status is not PENDING]
    results = Results(
        after=last_change,
        through=last_change + len(numbered),
        orders=[_document(order, change) for change, order in decided],
        levels=_save_stock(batch),
        amendments={amend.id: done for amend, done in batch.amendments},
    )
    if results.orders:
        earlier = [order.stored_status for _, order in decided]
        orders_changed.send(models.Order, orders=results.orders, earlier=earlier)
    for _, order in numbered:
        order.stored_status, order.place = order.status, None
    return results


def _save_orders(numbered: list[tuple[int, Order]]) -> None:
    new, changed = [], []
    for change, order in numbered:
        row = {
            "id": order.id,
            "sale_id": order.variant.sale.id,
            "variant_id": order.variant.id,
            "buyer": order.buyer,
            "quantity": order.quantity,
            "waitlist": order.waitlist,
            "received_at": order.received_at,
            "status": order.status,
            "reason": order.reason or "",
            "position": order.position,
            "version": order.version,
            "change": change,
            "price": order.price,
            "expires_at": order.expires_at,
            "extendable_until": order.extendable_until,
            "draw_rank": order.draw_rank,
        }
        if order.stored_status is None:
            new.append(row)
        else:
            changed.append(_id_and_state(row))
    models.Order.objects.bulk_create(models.Order.objects.build(new))
    update_rows(models.Order, STATE, changed)


def _save_stock(batch: Batch) -> dict[str, list[tuple[int, int, int]]]:
    rows, levels = [], defaultdict(list)
    for variant in batch.changed_stock.values():
        variant.version += 1
        rows.append((variant.id, variant.available, variant.held, variant.sold, variant.version))
        levels[variant.sale.terms.slug].append((variant.id, variant.version, variant.available))
    update_rows(Stock, ("available", "held", "sold", "version"), rows)
    return levels


def _save_payments(batch: Batch) -> None:
    amended = {amend.order_id for amend, _ in batch.amendments} & batch.changed.keys()
    models.Payment.objects.bulk_create(
        (
            models.Payment(
                order_id=order_id, reference=reference, status=status.value, recorded_at=batch.now
            )
            for order_id in amended
            for reference, status in (batch.changed[order_id].payments or {}).items()
        ),
        update_conflicts=True,
        unique_fields=["order", "reference"],
        update_fields=["status"],
    )


def _save_amendments(batch: Batch) -> None:
    models.Amendment.objects.bulk_create(
        models.Amendment(
            id=amend.id,
            order_id=amend.order_id,
            action=amend.action.value,
            by=amend.by,
            received_at=amend.received_at,
            done=done,
        )
        for amend, done in batch.amendments
    )


def _save_tallies(loader: Loader, batch: Batch) -> None:
    by_sale: dict[Sale, list[Order]] = defaultdict(list)
    for order in batch.changed.values():
        if order.status is not order.stored_status:
            by_sale[order.variant.sale].append(order)
    second = batch.now.replace(microsecond=0)
    for sale, orders in by_sale.items():
        tally = loader.tallies[sale.id]
        outcomes = Counter(tally.outcomes)
        outcomes.update(order.reason or order.status for order in orders)
        outcomes.subtract(order.stored_status for order in orders if order.stored_status)
        tally.outcomes = +outcomes
        tally.decisions = sale.decisions
        tally.revenue += _worth(order for order in orders if order.status is CONFIRMED)
        tally.revenue -= _worth(order for order in orders if order.stored_status is CONFIRMED)
        if tally.pk and second <= tally.second:
            row = tally.pk, tally.decisions, encode(tally.outcomes).decode(), tally.revenue
            update_rows(models.Tally, ("decisions", "outcomes", "revenue"), [row])
        else:
            tally.pk, tally.second = None, second
            tally.save(force_insert=True)


def _worth(orders: Iterable[Order]) -> Decimal:
    amounts = Counter((order.price, order.quantity) for order in orders)
    return Decimal(sum((price or 0) * units * times for (price, units), times in amounts.items()))


def _document(order: Order, change: int) -> OrderDocument:
    variant = order.variant
    terms = variant.sale.terms
    buyer_kind, _, buyer = order.buyer.partition(":")
    return OrderDocument(
        order.id, terms.slug, variant.sku, order.quantity, buyer_kind, buyer, order.waitlist,
        order.status, order.reason, order.position, order.version, change, order.price,
        terms.currency, order.received_at, order.expires_at, order.extendable_until,
        order.place if order.status is WAITING else None,
        payment_documents(order.payments) if order.payments else (),
    )  # fmt: skip
