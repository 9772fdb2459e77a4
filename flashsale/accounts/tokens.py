"""Buyer tokens: signed, short-lived, and checked with no query."""

import hmac
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2s
from typing import Annotated

import msgspec
from django.conf import settings
from django.core import signing
from django.utils.crypto import salted_hmac

from flashsale.accounts.revoked import revoked
from flashsale.db import clock
from flashsale.web.problems import Problem


class IssuedToken(msgspec.Struct):
    token: str
    expires_at: Annotated[datetime, msgspec.Meta(tz=True)]


class Claims(msgspec.Struct, array_like=True, gc=False):
    buyer: str
    sale: str | None  # the only sale that it is good for
    expires: int  # in seconds since 1970
    sign_in: str | None = None  # the id of the sign-in that it ends with


_decoder = msgspec.json.Decoder(Claims)


def issue_token(buyer: str, sale: str | None = None, sign_in: str | None = None) -> IssuedToken:
    expires = int(clock.timestamp()) + settings.BUYER_TOKEN_SECONDS
    payload = signing.b64_encode(msgspec.json.encode(Claims(buyer, sale, expires, sign_in)))
    token = payload + b"." + _signature(payload)
    return IssuedToken(token.decode(), datetime.fromtimestamp(expires, UTC))


def read_token(token: bytes) -> Claims:
    payload, _, signature = token.partition(b".")
    if not hmac.compare_digest(signature, _signature(payload)):
        raise Problem(401, "invalid_credentials", "The token is not one that this shop issued.")
    claims = _decoder.decode(signing.b64_decode(payload))
    if claims.expires < clock.timestamp():
        raise Problem(401, "token_expired", "The token has expired.")
    if (claims.sign_in or claims.buyer) in revoked:
        raise token_revoked()
    return claims


def token_revoked() -> Problem:
    return Problem(401, "token_revoked", "The shopper has signed out, or their account is closed.")


def _signature(payload: bytes) -> bytes:
    # Keyed BLAKE2 is a MAC by design, at a fraction of HMAC's cost.
    return blake2s(payload, key=_signing_key()).hexdigest().encode()


@cache
def _signing_key() -> bytes:
    # Derived once: `signing.Signer` does it for every token, which costs more than an order does.
    return salted_hmac(__name__, "buyer tokens", algorithm="sha256").digest()
