"""The sales that `demo` shows: one that is open to anyone, and a draw that is still to come."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from importlib.resources import files
from typing import NamedTuple

from django.core.files.base import ContentFile
from django.db import transaction

from flashsale.db import clock
from inventory.changes import request_change
from inventory.lines import Line
from inventory.models import Product, Sale


class Sample(NamedTuple):
    code: str  # of its SKUs and its picture
    name: str
    price: int
    description: str
    units_by_size: dict[str, int]


FIRST_LIGHT = [
    Sample(
        "runner",
        "Ridge Runner",
        149,
        "A 240-gram trail shoe in chalk and slate, with a sole that grips wet rock.",
        {"38": 12, "39": 18, "40": 30, "41": 40, "42": 40, "43": 24, "44": 6, "45": 1},
    ),
    Sample(
        "hoodie",
        "Treeline Hoodie",
        95,
        "Heavy organic cotton, dyed pine green and brushed inside for cold starts.",
        {"XS": 8, "S": 25, "M": 40, "L": 40, "XL": 15, "XXL": 3},
    ),
    Sample(
        "cap",
        "Daybreak Cap",
        35,
        "Quick-drying ripstop with an embroidered ridge line. Folds into a pocket.",
        {"S/M": 60, "L/XL": 45},
    ),
]
AFTER_DARK = [
    Sample(
        "watch",
        "Night Field Watch",
        420,
        "Brushed steel, a hand-wound movement and a dial that glows until dawn. Each is numbered.",
        {"36 mm": 40, "40 mm": 60},
    )
]


@transaction.atomic
def create_samples() -> None:
    """Leaves alone any that is there already. The stock arrives once a sequencer runs."""
    _create(
        FIRST_LIGHT,
        slug="demo",
        name="First Light",
        description="Three pieces for the hour before sunrise. One small run, and no second one.",
        access=Sale.Access.GUESTS,
    )
    _create(
        AFTER_DARK,
        slug="demo-draw",
        name="After Dark",
        description="One hundred watches, allotted by a fair draw. Enter whenever it suits you.",
        opens_at=clock.now().replace(minute=0, second=0, microsecond=0) + timedelta(days=2),
        draw=True,
        hold_seconds=3600,
    )


def _create(samples: Sequence[Sample], *, slug: str, **terms: object) -> None:
    defaults = {"published": True, "currency": "EUR", **terms}
    sale, created = Sale.objects.get_or_create(slug=slug, defaults=defaults)
    if not created:
        return
    lines = []
    for code, name, price, description, units_by_size in samples:
        picture = ContentFile((files(__name__) / f"{code}.svg").read_bytes(), f"{code}.svg")
        Product.objects.create(sale=sale, name=name, description=description, picture=picture)
        for size, units in units_by_size.items():
            sku = f"{code}-{''.join(filter(str.isalnum, size))}".upper()
            lines.append(Line(sku, units, product=name, label=size, price=Decimal(price)))
    request_change(sale, lines, by="demo")
