"""Making a new sale from an earlier one."""

from typing import Any

from django.forms.models import model_to_dict
from django.utils.translation import gettext as _

from flashsale.db.pacing import turns
from inventory.changes import CHUNK_LINES, request_change
from inventory.lines import Line
from inventory.models import Product, Sale
from inventory.money import exact_price


def duplicate(sale: Sale, *, slug: str, by: str, **changed_fields: Any) -> Sale:
    """A draft with the same terms and products, and a seed of its own.

    Its variants come with their whole totals once the sequencer has applied its one stock change,
    `copy.stock_changes.first()`. Call this outside any transaction: it writes in small pieces.
    """
    terms = model_to_dict(sale, exclude=["id", "published", "paused", "archived"])
    copy = Sale.objects.create(**terms | changed_fields | {"slug": slug})

    products = list(sale.products.order_by("pk").values("name", "description", "picture"))
    for start, _turn in zip(range(0, len(products), CHUNK_LINES), turns(), strict=False):
        piece = products[start : start + CHUNK_LINES]
        Product.objects.bulk_create(Product(sale=copy, **fields) for fields in piece)

    variants = sale.variants.filter(archived=False).order_by("pk")
    lines = [
        Line(sku, total, product=product, label=label, price=exact_price(price, sale.currency))
        for sku, total, product, label, price in variants.values_list(
            "sku", "stock__total", "product__name", "label", "price"
        )
    ]
    if lines:
        request_change(copy, lines, by=by, note=_("Copied from %(sale)s") % {"sale": sale})
    return copy
