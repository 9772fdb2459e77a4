"""Orders as rows of a table, with whom to write to."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.db.models import QuerySet

from flashsale.accounts.shoppers import account_emails
from inventory.models import Sale, Variant
from inventory.money import exact_price
from orders.documents import payments_of
from orders.models import Order, total_of
from orders.payments.models import Checkout

PIECE = 2000
HEADER = [
    "order", "sale", "position", "received", "status", "reason", "sku", "product", "label",
    "quantity", "unit_price", "total", "currency", "buyer_kind", "buyer", "email",
    "payment_references",
]  # fmt: skip


def export_rows(orders: QuerySet[Order]) -> Iterator[list[object]]:
    """From one query, so that an order that changes meanwhile is neither missed nor repeated."""
    rows = (
        orders.order_by("sale_id", "position")
        .values_list(
            "id", "sale_id", "variant_id", "position", "received_at", "status", "reason",
            "quantity", "price", "buyer",
            named=True,
        )
        .iterator(PIECE)
    )  # fmt: skip
    while piece := list(islice(rows, PIECE)):
        yield from _render(piece)


def _render(rows: list[Any]) -> Iterator[list[object]]:
    sales = Sale.objects.in_bulk({row.sale_id for row in rows})
    variants = Variant.objects.filter(id__among={row.variant_id for row in rows})
    names = {
        pk: (sku, product, label)
        for pk, sku, product, label in variants.values_list("pk", "sku", "product__name", "label")
    }
    emails = account_emails(row.buyer for row in rows)
    payments = payments_of([row.id for row in rows])
    paid = Checkout.objects.paid().filter(order__id__among=list(payments))
    payers = dict(paid.values_list("order_id", "email"))
    for row in rows:
        sale = sales[row.sale_id]
        price = exact_price(row.price, sale.currency)
        received = row.received_at.astimezone(sale.time_zone).isoformat(" ", "seconds")
        sku, product, label = names[row.variant_id]
        buyer_kind, buyer = row.buyer.split(":", 1)
        email = emails.get(row.buyer) or payers.get(row.id)
        references = " ".join(payments.get(row.id, ()))
        yield [
            row.id, sale.slug, row.position, received, row.status, row.reason, sku, product, label,
            row.quantity, price, total_of(price, row.quantity), sale.currency, buyer_kind, buyer,
            email, references,
        ]  # fmt: skip
