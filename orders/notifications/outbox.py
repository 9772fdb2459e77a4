"""Writes messages in the transaction of the batch that causes them, so that a crash loses none."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.conf import settings
from django.db import connection
from django.db.models import Value

from flashsale.accounts.buyers import BuyerKind
from flashsale.db import clock
from flashsale.db.bulk import insert_rows
from orders.messages import OrderDocument, Reason, Status, encode
from orders.models import Order
from orders.notifications.models import EVENTS, Delivery, Endpoint, Mail

# An order as it now stands, and its status before; None if it is new.
Update = tuple[OrderDocument, Status | None]

_DELIVERY_FIELDS = (
    "endpoint_id", "order_id", "version", "event", "body",
    "created_at", "due_at", "attempts", "status", "answer",
)  # fmt: skip


def store_messages(updates: Sequence[Update]) -> None:
    if not updates:
        return
    now = clock.now()
    if endpoints := _endpoints_by_status():
        insert_rows(Delivery, _DELIVERY_FIELDS, list(_deliveries(updates, endpoints, now)))
    if settings.MAIL_IS_SET_UP:
        for kind, order_ids in _mails(updates).items():
            _store_mails(kind, order_ids, now)


def _endpoints_by_status() -> dict[Status, list[int]]:
    # In SQL, since the ORM would take longer over it than the database does, for every batch.
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id, events FROM {Endpoint._meta.db_table} WHERE active")
        wanted = {pk: msgspec.json.decode(events) for pk, events in cursor.fetchall()}
    return {
        status: listeners
        for status, event in EVENTS.items()
        if (listeners := [pk for pk, events in wanted.items() if event in events])
    }


def _deliveries(
    updates: Sequence[Update], endpoints: dict[Status, list[int]], now: datetime
) -> Iterator[tuple[object, ...]]:
    unsent = now, now, 0, Delivery.Status.PENDING.value, ""
    for order, _ in updates:
        if order.status in endpoints:
            event = EVENTS[order.status]
            body = encode({"type": event, "timestamp": now, "data": order}).decode()
            for endpoint_id in endpoints[order.status]:
                yield endpoint_id, order.id, order.version, event, body, *unsent


def _mails(updates: Sequence[Update]) -> dict[Mail.Kind, list[str]]:
    """The ids of the orders that get each kind."""
    mails, refused = defaultdict(list), Status.REFUSED
    for order, before in updates:
        if before is None and order.status is refused:
            continue  # nearly all of a rush
        kind = _mail_kind(order, before)
        if kind and _may_have_address(order):
            mails[kind].append(order.id)
    return mails


def _store_mails(kind: Mail.Kind, order_ids: list[str], now: datetime) -> None:
    # A draw can have a million losers, for whom `bulk_create` would add half a minute.
    rows = Order.objects.filter(id__among=order_ids).values_list(
        "id", Value(kind.value), Value(now), Value(0)
    )
    select, parameters = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        columns = "order_id, kind, due_at, attempts"
        cursor.execute(f"INSERT INTO {Mail._meta.db_table} ({columns}) {select}", parameters)


def _mail_kind(order: OrderDocument, before: Status | None) -> Mail.Kind | None:
    match order.status:
        case status if status is before:
            return None
        case Status.CONFIRMED if order.payments:
            return Mail.Kind.PAID
        case Status.HELD | Status.CONFIRMED:
            return Mail.Kind.PROMOTED if before is Status.WAITING else Mail.Kind.WON
        case Status.REFUSED if order.reason is Reason.BLOCKED:
            return None
        case Status.REFUSED if order.reason is Reason.WITHDRAWN:
            return Mail.Kind.CALLED_OFF if before in (Status.ENTERED, Status.WAITING) else None
        case Status.REFUSED | Status.WAITING if before is Status.ENTERED:
            return Mail.Kind.NOT_DRAWN
        case Status.EXPIRED:
            return Mail.Kind.EXPIRED
        case Status.REFUNDED:
            return Mail.Kind.REFUNDED
    return None


def _may_have_address(order: OrderDocument) -> bool:
    """A guest gives one when paying. A shop writes to its own customers."""
    kind = order.buyer_kind
    return kind == BuyerKind.ACCOUNT or (kind == BuyerKind.GUEST and bool(order.payments))


def erase_messages(order_ids: Collection[str], **kwargs: Any) -> None:
    Delivery.objects.filter(order_id__among=list(order_ids)).delete()
    Mail.objects.filter(order_id__among=list(order_ids)).delete()
