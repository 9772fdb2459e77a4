"""Writes messages in the transaction of the batch that causes them, so that a crash loses none."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Value
from django.dispatch import receiver

from flashsale.accounts.buyers import BuyerKind
from flashsale.db import clock
from flashsale.db.bulk import insert_rows
from flashsale.web.database import CONNECTION_ERRORS
from inventory.models import Sale
from orders.messages import OrderDocument, Status, encode
from orders.models import Order
from orders.notifications.models import EVENTS, Delivery, Endpoint, Mail
from orders.signals import erasing_buyer, orders_changed, sales_changed

logger = logging.getLogger(__name__)

_DELIVERY_FIELDS = (
    "endpoint_id", "order_id", "version", "event", "body",
    "created_at", "due_at", "attempts", "status", "answer",
)  # fmt: skip


@dataclass
class Audience:
    """Who is to hear of what. It is read between batches, so that a batch need not ask."""

    endpoints: dict[Status, list[int]] = field(default_factory=dict)
    rehearsals: frozenset[str] = frozenset()


_audience = Audience()


@receiver(sales_changed)
def _read_audience(**kwargs: Any) -> None:
    active = Endpoint.objects.filter(active=True).values_list("pk", "events")
    _audience.endpoints = {
        status: listeners
        for status, event in EVENTS.items()
        if (listeners := [pk for pk, events in active if event in events])
    }
    rehearsals = Sale.objects.filter(rehearsal=True)
    _audience.rehearsals = frozenset(rehearsals.values_list("slug", flat=True))


@receiver(orders_changed)
def _write_messages(
    orders: list[OrderDocument], earlier: list[Status | None], **kwargs: Any
) -> None:
    now = clock.now()
    try:
        deliveries = list(_deliveries(orders, now)) if _audience.endpoints else []
        mails = _mails(orders, earlier) if settings.MAIL_IS_SET_UP else {}
        if deliveries or mails:
            with transaction.atomic():
                insert_rows(Delivery, _DELIVERY_FIELDS, deliveries)
                for kind, order_ids in mails.items():
                    _store_mails(kind, order_ids, now)
    except CONNECTION_ERRORS:
        raise  # the batch is lost with the connection, and both are made again
    except Exception:
        logger.exception("No messages for changes %d to %d", orders[0].change, orders[-1].change)


def _deliveries(orders: list[OrderDocument], now: datetime) -> Iterator[tuple[object, ...]]:
    endpoints, rehearsals = _audience.endpoints, _audience.rehearsals
    unsent = now, now, 0, Delivery.Status.PENDING.value, ""
    for order in orders:
        if order.status in endpoints and order.sale not in rehearsals:
            event = EVENTS[order.status]
            body = encode({"type": event, "timestamp": now, "data": order}).decode()
            for endpoint_id in endpoints[order.status]:
                yield endpoint_id, order.id, order.version, event, body, *unsent


def _mails(orders: list[OrderDocument], earlier: list[Status | None]) -> dict[Mail.Kind, list[str]]:
    """The ids of the orders that get each kind."""
    mails, refused = defaultdict(list), Status.REFUSED
    for order, before in zip(orders, earlier, strict=True):
        if before is None and order.status is refused:
            continue  # nearly all of a rush
        kind = _mail_kind(order, before)
        if kind and _may_have_address(order) and order.sale not in _audience.rehearsals:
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


@receiver(erasing_buyer)
def _erase_messages(order_ids: Collection[str], **kwargs: Any) -> None:
    Delivery.objects.filter(order_id__among=list(order_ids)).delete()
    Mail.objects.filter(order_id__among=list(order_ids)).delete()
