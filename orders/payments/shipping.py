"""The list that a merchant packs from: one row for each order that is paid and still stands."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from flashsale.accounts.shoppers import account_emails
from inventory.models import Sale
from inventory.money import exact_price
from orders.messages import PaymentStatus, Status
from orders.models import Payment
from orders.payments.models import ADDRESS_FIELDS, Checkout

HEADER = (
    "order", "name", "address line 1", "address line 2", "postal code", "city", "region",
    "country", "e-mail", "product", "SKU", "size", "quantity", "amount", "currency",
    "payment reference", "paid at",
)  # fmt: skip
ROWS_AT_ONCE = 1000


def rows_to_ship(sale: Sale) -> Iterator[list[object]]:
    """An order that was not paid through Stripe has no address, and its amount has no postage."""
    kept = Payment.objects.filter(
        order__sale=sale, order__status=Status.CONFIRMED.value, status=PaymentStatus.KEPT.value
    )
    payments = kept.select_related("order__variant__product").order_by("pk").iterator(ROWS_AT_ONCE)
    while page := list(islice(payments, ROWS_AT_ONCE)):
        found = Checkout.objects.filter(payment_reference__among=[p.reference for p in page])
        checkouts = {(row.order_id, row.payment_reference): row for row in found.defer("url")}
        emails = account_emails([payment.order.buyer for payment in page])
        for payment in page:
            order, variant = payment.order, payment.order.variant
            payer = checkouts.get((order.id, payment.reference)) or Checkout(
                amount=(order.total or Decimal())
            )
            yield [
                order.id, payer.name, *(getattr(payer, field) for field in ADDRESS_FIELDS),
                payer.email or emails.get(order.buyer, ""), variant.product.name, variant.sku,
                variant.label, order.quantity, exact_price(payer.amount, sale.currency),
                sale.currency, payment.reference,
                payment.recorded_at.astimezone(sale.time_zone).isoformat(timespec="seconds"),
            ]  # fmt: skip
