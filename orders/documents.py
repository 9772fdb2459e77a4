"""Orders as the documents that callers see."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import Case, Func, OuterRef, QuerySet, Subquery, When

from inventory.money import exact_price
from orders.messages import OrderDocument, PaymentDocument, PaymentStatus, Reason, Status
from orders.models import Order, Payment

WAITING = Status.WAITING.value
# Several times quicker than calling the enums, which a batch would do thousands of times.
STATUSES: dict[str, Status] = {status.value: status for status in Status}
REASONS: dict[str | None, Reason] = {reason.value: reason for reason in Reason}

_COLUMNS = [field.attname for field in Order._meta.concrete_fields]


def document_of(
    order: Any,
    sale: str,
    sku: str,
    currency: str,
    place: int | None,
    payments: dict[str, PaymentStatus] | None,
) -> OrderDocument:
    """`order` has the attributes of an `Order`: it is a row, or the sequencer's copy of one."""
    buyer_kind, _, buyer = order.buyer.partition(":")
    return OrderDocument(
        id=order.id,
        sale=sale,
        sku=sku,
        quantity=order.quantity,
        buyer_kind=buyer_kind,
        buyer=buyer,
        waitlist=order.waitlist,
        status=STATUSES[order.status],
        reason=REASONS.get(order.reason),
        position=order.position,
        version=order.version,
        change=order.change,
        price=exact_price(order.price, currency),
        currency=currency,
        received_at=order.received_at,
        expires_at=order.expires_at,
        extendable_until=order.extendable_until,
        place=place,
        payments=_payment_documents(payments) if payments else (),
    )


def documents(orders: QuerySet[Order], *, places: bool = True) -> list[OrderDocument]:
    """Renders decided orders. A place on a waiting list costs a count, so it can be left out."""
    rows: list[Any] = list(
        orders.values_list(*_COLUMNS, "sale__slug", "variant__sku", "sale__currency", named=True)
    )
    payments = payments_of([row.id for row in rows])
    place_of = _places([row.id for row in rows if places and row.status == WAITING])
    return [
        document_of(
            row,
            sale=row.sale__slug,
            sku=row.variant__sku,
            currency=row.sale__currency,
            place=place_of.get(row.id),
            payments=payments.get(row.id),
        )
        for row in rows
    ]


def documents_by_id(ids: Collection[str]) -> dict[str, OrderDocument]:
    return {order.id: order for order in documents(Order.objects.decided().filter(id__among=ids))}


def payments_of(order_ids: list[str]) -> dict[str, dict[str, PaymentStatus]]:
    found: dict[str, dict[str, PaymentStatus]] = defaultdict(dict)
    if order_ids:
        payments = Payment.objects.filter(order__id__among=order_ids)
        rows = payments.values_list("pk", "order_id", "reference", "status")
        for _, order_id, reference, status in sorted(rows):
            found[order_id][reference] = PaymentStatus(status)
    return found


def _payment_documents(payments: dict[str, PaymentStatus]) -> tuple[PaymentDocument, ...]:
    return tuple(PaymentDocument(reference, status) for reference, status in payments.items())


def _places(ids: list[str]) -> dict[str, int]:
    if not ids:
        return {}
    not_behind = Order.objects.filter(
        status=WAITING, variant=OuterRef("variant"), position__lte=OuterRef("position")
    ).values(count=Func("position", function="COUNT"))
    place = Case(When(status=WAITING, then=Subquery(not_behind)))
    return dict(Order.objects.filter(id__among=ids).values_list("id", place))
