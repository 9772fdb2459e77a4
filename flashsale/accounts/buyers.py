"""Buyer ids. A buyer is `kind:name`, so a shop's "12" is never account 12."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

import msgspec

MAX_NAME_LENGTH = 128
MAX_BUYER_LENGTH = MAX_NAME_LENGTH + len("account:")

# One line of printable text: what a shop may use as a name or a reference.
PlainText = Annotated[
    str,
    msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f\x7f]*$(?!\n)"),
]


class BuyerKind(StrEnum):
    ACCOUNT = "account"  # signed in to the storefront; the name is the shopper's id
    GUEST = "guest"  # an anonymous visitor to the storefront; the name is random
    SHOP = "shop"  # named by a shop's own server


def buyer_id(kind: BuyerKind, name: object) -> str:
    return f"{kind!s}:{name}"


def kind_of(buyer: str) -> str:
    return buyer.partition(":")[0]


def shopper_ids(buyers: Iterable[str]) -> list[int]:
    """Of those among them who are accounts."""
    parts = (buyer.partition(":") for buyer in buyers)
    numbers = (
        int(name) for kind, _, name in parts if kind == BuyerKind.ACCOUNT and name.isdecimal()
    )
    return [number for number in numbers if number < 2**63]
