"""Order ids: 32 hex digits that any worker can compute, and check, without a row or a secret.

    8 for the buyer, so that a buyer's orders lie together and a pending one has an owner
    18 for sale, buyer and Idempotency-Key
    6 of checksum, which tells a pending order from a made-up id

Stored orders are found again by this recipe, so it can never change.
"""

from hashlib import blake2s
from zlib import crc32

TAG_DIGITS = 8
LENGTH = 32


def buyer_tag(buyer: str) -> str:
    return blake2s(buyer.encode()).hexdigest()[:TAG_DIGITS]


def order_id(sale: str, buyer: str, key: bytes) -> str:
    # Neither a slug nor a buyer can contain a newline, so no two triples give the same text.
    stem = buyer_tag(buyer) + blake2s(f"{sale}\n{buyer}\n".encode() + key).hexdigest()[:18]
    return stem + _checksum(stem)


def is_hex_id(text: str) -> bool:
    return len(text) == LENGTH and not text.strip("0123456789abcdef")


def is_order_id(text: str) -> bool:
    return is_hex_id(text) and text[-6:] == _checksum(text[:-6])


def id_range(buyer: str) -> tuple[str, str]:
    """The bounds within which all of a buyer's order ids lie."""
    tag = buyer_tag(buyer)
    return tag.ljust(LENGTH, "0"), tag.ljust(LENGTH, "f")


def _checksum(stem: str) -> str:
    return f"{crc32(stem.encode()) & 0xFFFFFF:06x}"
