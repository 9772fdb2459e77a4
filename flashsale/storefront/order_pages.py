"""Rendering the pages of a visitor's own orders.

Rendering one costs as much as dozens of orders, and in a rush thousands differ only in an id and a
name. So each is rendered once, with marks in those places, and then only filled in.
"""

import secrets
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from django.core.paginator import Paginator
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.html import escape, json_script

from flashsale.storefront.rendering import terms_of
from inventory.models import Variant
from orders.messages import OrderDocument
from orders.models import Order

ORDERS_PER_PAGE = 25

# Random, so that no text of a merchant or a shopper can be taken for one.
_ID, _BUYER, _RANK, _DOCUMENT, _NAME, _ROWS = (secrets.token_hex(16) for _ in range(6))


class Look(NamedTuple):
    """All that the templates show of an order, but for what is its alone."""

    variant_id: int
    revision: int  # of the sale, which rises with any change to it or its products
    quantity: int
    price: Decimal | None
    status: str
    reason: str
    was_entered: bool
    minute: datetime  # in which it was received


class OwnOrder(NamedTuple):
    id: str
    buyer: str
    draw_rank: int | None
    look: Look


def read_orders(ids: list[str]) -> dict[str, OwnOrder]:
    rows = Order.objects.decided().filter(id__among=ids).values_list(
        "id", "buyer", "draw_rank", "received_at",
        "variant_id", "sale__revision", "quantity", "price", "status", "reason",
    )  # fmt: skip
    found = {}
    for pk, buyer, rank, received_at, *shown in rows:
        minute = received_at.replace(second=0, microsecond=0)
        found[pk] = OwnOrder(pk, buyer, rank, Look._make([*shown, rank is not None, minute]))
    return found


def list_page(
    language: str, name: str | None, orders: list[OwnOrder], page_number: int, count: int
) -> str:
    rows = "".join(_row(language, order.look).replace(_ID, order.id) for order in orders)
    page = _list(language, name is not None, page_number, count)
    return page.replace(_ROWS, rows).replace(_NAME, escape(name))


def order_page(language: str, order: OwnOrder, document: OrderDocument) -> str:
    page = _order(language, order.look).replace(_ID, order.id)
    if order.draw_rank is not None:
        page = page.replace(_BUYER, escape(order.buyer)).replace(_RANK, f"{order.draw_rank:015x}")
    return page.replace(_DOCUMENT, json_script(msgspec.to_builtins(document), "document"))


@lru_cache(maxsize=256)
def _list(language: str, is_signed_in: bool, page_number: int, count: int) -> str:
    context = {
        "account": {"name": _NAME} if is_signed_in else None,
        "page": Paginator(range(count), ORDERS_PER_PAGE).get_page(page_number),
        "rows": _ROWS,
    }
    return _render(language, "storefront/orders.html", context)


@lru_cache(maxsize=4096)
def _row(language: str, look: Look) -> str:
    return _render(language, "storefront/_order_row.html", {"order": _marked_order(look)})


@lru_cache(maxsize=1024)
def _order(language: str, look: Look) -> str:
    order = _marked_order(look)
    context = {
        "order": order,
        "sale": order.sale,
        "terms": terms_of(order.sale),
        "document_script": _DOCUMENT,
        # Before the draw, a rank would let its owner try accounts until one is sure to win.
        "rank": _RANK if look.was_entered and order.sale.drawn_at else None,
    }
    return _render(language, "storefront/order.html", context)


def _marked_order(look: Look) -> Order:
    variant = _variant(look.variant_id, look.revision)
    return Order(
        id=_ID,
        buyer=_BUYER,
        sale=variant.sale,
        variant=variant,
        quantity=look.quantity,
        price=look.price,
        status=look.status,
        reason=look.reason,
        draw_rank=0 if look.was_entered else None,
        received_at=look.minute,
    )


@lru_cache(maxsize=1024)
def _variant(variant_id: int, revision: int) -> Variant:
    return Variant.objects.select_related("sale", "product").get(pk=variant_id)


def _render(language: str, template: str, context: dict[str, Any]) -> str:
    with translation.override(language):
        return render_to_string(template, context)
