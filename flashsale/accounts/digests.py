"""What is stored in place of a secret. A new SECRET_KEY makes all of it useless."""

from functools import cache
from hashlib import blake2s

import msgspec
from django.utils.crypto import salted_hmac

LENGTH = 32


def keyed_digest(purpose: str, *parts: str) -> str:
    """Stored sign-ins are found again by this recipe, so it can never change."""
    message = msgspec.json.encode([purpose, *parts])
    return blake2s(message, key=_key(), digest_size=LENGTH // 2).hexdigest()


@cache
def _key() -> bytes:
    return salted_hmac("flashsale.accounts", "digests", algorithm="sha256").digest()
