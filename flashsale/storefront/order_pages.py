"""Rendering the pages of a visitor's own orders.

Rendering one costs as much as dozens of orders, and in a rush thousands differ only in an id and a
name. So each is rendered once, as a stencil.
"""

from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import msgspec
from django.core.paginator import Paginator
from django.utils import translation
from django.utils.html import escape, json_script

from flashsale.storefront.rendering import terms_of
from flashsale.web.stencils import Stencil, blank
from inventory.models import Variant
from orders.messages import RANKS, OrderDocument
from orders.models import Order

ORDERS_PER_PAGE = 25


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
    rows = "".join(_row(language, order.look).fill(id=order.id) for order in orders)
    return _list(language, name is not None, page_number, count).fill(rows=rows, name=escape(name))


def order_page(language: str, order: OwnOrder, document: OrderDocument) -> str:
    return _order(language, order.look).fill(
        id=order.id,
        buyer=escape(order.buyer),
        rank=f"{(order.draw_rank or 0) % RANKS:015x}",
        document_script=json_script(msgspec.to_builtins(document), "document"),
    )


@lru_cache(maxsize=256)
def _list(language: str, is_signed_in: bool, page_number: int, count: int) -> Stencil:
    with translation.override(language):
        return Stencil(
            "storefront/orders.html",
            ["rows"],
            account={"name": blank("name")} if is_signed_in else None,
            page=Paginator(range(count), ORDERS_PER_PAGE).get_page(page_number),
        )


@lru_cache(maxsize=4096)
def _row(language: str, look: Look) -> Stencil:
    with translation.override(language):
        return Stencil("storefront/_order_row.html", order=_blank_order(look))


@lru_cache(maxsize=1024)
def _order(language: str, look: Look) -> Stencil:
    order = _blank_order(look)
    with translation.override(language):
        return Stencil(
            "storefront/order.html",
            ["document_script"],
            order=order,
            sale=order.sale,
            terms=terms_of(order.sale),
            # Before the draw, a rank would let its owner try accounts until one is sure to win.
            rank=blank("rank") if look.was_entered and order.sale.drawn_at else None,
        )


def _blank_order(look: Look) -> Order:
    variant = _variant(look.variant_id, look.revision)
    return Order(
        id=blank("id"),
        buyer=blank("buyer"),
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
