"""An order's row, for the benchmarks that store orders without the sequencer."""

from functools import cache
from typing import Any

from orders.models import Order


def order_row(number: int, **fields: object) -> dict[str, Any]:
    """The fields that are not given have their defaults."""
    return {**_defaults(), "position": number, "change": number, **fields}


@cache
def _defaults() -> dict[str, Any]:
    return {field.attname: field.get_default() for field in Order._meta.concrete_fields}
