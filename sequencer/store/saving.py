"""Writing what a batch changed. The caller holds the transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from operator import attrgetter

from django.db import DataError, IntegrityError

from flashsale.db.bulk import insert_rows, update_rows
from inventory.models import Stock
from orders import models
from orders.documents import document_of
from orders.messages import LONG_AGO, OrderDocument, Results, encode
from orders.notifications.outbox import store_messages
from sequencer.book.batch import CONFIRMED, PENDING, WAITING, Batch
from sequencer.book.state import Order, Sale
from sequencer.store.errors import BadCommand
from sequencer.store.loader import Loader


def save(loader: Loader, batch: Batch, last_change: int) -> Results:
    orders = list(batch.changed.values())
    for change, order in enumerate(orders, last_change + 1):
        order.change = change
    _update_orders([order for order in orders if order.stored_status is not None])
    try:
        _insert_orders([order for order in orders if order.stored_status is None])
        if batch.amendments:
            _save_payments(batch)
            _save_amendments(batch)
    except (DataError, IntegrityError) as error:
        raise BadCommand(error) from error
    _save_totals(loader, batch)
    levels = _save_stock(batch)

    decided = [order for order in orders if order.status is not PENDING]
    documents = [_document(order) for order in decided]
    store_messages(
        [
            (document, order.stored_status)
            for document, order in zip(documents, decided, strict=True)
            if not order.variant.sale.terms.rehearsal
        ]
    )
    for order in orders:
        order.stored_status, order.place = order.status, None
    return Results(
        after=last_change,
        through=last_change + len(orders),
        orders=documents,
        levels=levels,
        amendments={amend.id: done for amend, done in batch.amendments},
    )


def _insert_orders(orders: list[Order]) -> None:
    rows = (
        {
            "id": order.id,
            "sale_id": order.variant.sale.id,
            "variant_id": order.variant.id,
            "buyer": order.buyer,
            "quantity": order.quantity,
            "waitlist": order.waitlist,
            "received_at": order.received_at,
            "max_price": order.max_price,
            "status": order.status,
            "reason": order.reason or "",
            "position": order.position,
            "version": order.version,
            "change": order.change,
            "price": order.price,
            "expires_at": order.expires_at,
            "extendable_until": order.extendable_until,
            "draw_rank": order.draw_rank,
        }
        for order in orders
    )
    models.Order.objects.bulk_create(models.Order.objects.build(rows))


def _update_orders(orders: list[Order]) -> None:
    names = ("status", "position", "version", "change", "price", "expires_at", "extendable_until")
    values_of = attrgetter(*names)
    rows = [(order.id, order.reason or "", *values_of(order)) for order in orders]
    update_rows(models.Order, ("reason", *names), rows)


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


def _save_totals(loader: Loader, batch: Batch) -> None:
    moved: dict[Sale, list[Order]] = defaultdict(list)
    for order in batch.changed.values():
        if order.status is not order.stored_status:
            moved[order.variant.sale].append(order)
    second = batch.now.replace(microsecond=0)
    tallies, new, changed = [], [], []
    for sale, orders in moved.items():
        totals = loader.totals[sale.id]
        is_stored = totals.second > LONG_AGO
        if is_stored and totals.second < second:
            tallies.append(_totals_row(totals))
        _add_up(totals, orders)
        totals.second = max(totals.second, second)
        row = (*_totals_row(totals), sale.last_position)
        if is_stored:
            changed.append(row)
        else:
            new.append(row)
    names = ("second", "outcomes", "revenue")
    insert_rows(models.Tally, ("sale_id", *names), tallies)
    insert_rows(models.SaleTotals, ("sale_id", *names, "last_position"), new)
    update_rows(models.SaleTotals, (*names, "last_position"), changed)


def _totals_row(totals: models.SaleTotals) -> tuple[int, datetime, str, Decimal]:
    return totals.sale_id, totals.second, encode(totals.outcomes).decode(), totals.revenue


def _add_up(totals: models.SaleTotals, moved: list[Order]) -> None:
    outcomes = Counter(totals.outcomes)
    outcomes.update(order.reason or order.status for order in moved)
    outcomes.subtract(order.stored_status for order in moved if order.stored_status)
    totals.outcomes = {outcome: count for outcome, count in outcomes.items() if count}
    totals.revenue += _worth(order for order in moved if order.status is CONFIRMED)
    totals.revenue -= _worth(order for order in moved if order.stored_status is CONFIRMED)


def _worth(orders: Iterable[Order]) -> Decimal:
    units_by_price: dict[Decimal | None, int] = defaultdict(int)
    for order in orders:
        units_by_price[order.price] += order.quantity
    amounts = (models.total_of(price, units) or 0 for price, units in units_by_price.items())
    return Decimal(sum(amounts))


def _document(order: Order) -> OrderDocument:
    variant = order.variant
    terms = variant.sale.terms
    place = order.place if order.status is WAITING else None
    return document_of(order, terms.slug, variant.sku, terms.currency, place, order.payments)
