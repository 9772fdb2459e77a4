"""Becoming a guest. Anyone can make up a cookie, so a second one says that it has been paid for."""

import hashlib
import hmac
import secrets
from contextlib import suppress

from flashsale.accounts import challenges, cookies
from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.cookies import set_cookie
from flashsale.accounts.digests import keyed_digest
from flashsale.accounts.models import Guest
from flashsale.accounts.networks import network_of
from flashsale.db import clock
from flashsale.db.bulk import insert_unless_there
from flashsale.web.batching import Batcher
from flashsale.web.fast import FastRequest, HeaderBlock
from flashsale.web.problems import Problem
from orders.buyers import select_orders_of

REST_SECONDS = 0.05


def guest_named_by(secret: str) -> str:
    # Merchants and webhooks see the name, so it must not be the cookie itself.
    return buyer_id(BuyerKind.GUEST, hashlib.sha256(secret.encode()).hexdigest()[:24])


async def admit(request: FastRequest) -> tuple[str, HeaderBlock] | None:
    """The guest and their cookies, or None if a challenge is still to be solved."""
    secret = request.cookies.get(cookies.GUEST, "")
    is_new = not cookies.is_secret(secret)
    if is_new:
        secret = secrets.token_urlsafe(24)
    guest, stamp = guest_named_by(secret), keyed_digest("guest", secret)
    if not hmac.compare_digest(request.cookies.get(cookies.STAMP, "").encode(), stamp.encode()):
        proof = request.headers.get(b"proof", b"").decode("latin-1")
        has_paid = await challenges.spend(proof, request.client_address, on=guest)
        # A guest from before there were challenges is known by their orders.
        if not (has_paid or (not is_new and await order_checks.submit(guest))):
            return None
        network = network_of(request.client_address)
        with suppress(Problem):  # the guest matters more than where they came from
            await arrivals.submit(Guest(buyer=guest, network=network, created_at=clock.now()))
    return guest, set_cookie(cookies.GUEST, secret) + set_cookie(cookies.STAMP, stamp)


def _have_orders(guests: list[str]) -> list[bool]:
    found = {buyer for (buyer,) in select_orders_of(guests, "SELECT DISTINCT buyer FROM theirs")}
    return [guest in found for guest in guests]


def _note_arrivals(guests: list[Guest]) -> list[None]:
    insert_unless_there(Guest, sorted(guests, key=lambda guest: guest.buyer))
    return [None] * len(guests)


order_checks = Batcher(_have_orders, REST_SECONDS)
arrivals = Batcher(_note_arrivals, REST_SECONDS)
