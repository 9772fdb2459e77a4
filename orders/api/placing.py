"""Placing an order: the hottest path there is."""

import os
from collections.abc import Awaitable
from datetime import datetime
from decimal import Decimal
from typing import Annotated

import msgspec

from flashsale.accounts.buyers import MAX_NAME_LENGTH, BuyerKind, PlainText, buyer_id, kind_of
from flashsale.accounts.callers import Caller, authenticate, recognise
from flashsale.db import clock
from flashsale.web.fast import PRIVATE_JSON, FastRequest, Reply, parse_json
from flashsale.web.problems import Problem, not_found
from inventory.catalogue import Item, Listing, catalogue
from inventory.money import DECIMAL_PLACES, MAX_DIGITS
from orders import ids
from orders.messages import OrderDocument, PendingDocument, PlaceOrder, Quantity, encode
from orders.worker.intake import intake
from orders.worker.results import results

MAX_KEY_BYTES = 255
_ORDER_HEADERS = PRIVATE_JSON + b"location: /api/v1/orders/%b\r\n"


class OrderRequest(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    sku: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
    quantity: Quantity = 1
    waitlist: bool = False
    buyer: PlainText | None = None
    max_price: Annotated[
        Decimal | None,
        msgspec.Meta(description="The unit price that the buyer saw. A higher one is refused."),
    ] = None

    def __post_init__(self) -> None:
        if self.max_price is not None and not _is_a_price(self.max_price):
            raise ValueError("`max_price` is from 0 to 999,999,999,999, with at most 3 decimals")


class Attempt(msgspec.Struct, gc=False):
    id: str
    slug: str
    buyer: str
    wanted: OrderRequest
    received_at: datetime
    wait_seconds: int


_decoder = msgspec.json.Decoder(OrderRequest)


def place_order(request: FastRequest, slug: str) -> Awaitable[Reply]:
    """No coroutine: most orders await nothing but their receipt, and are cheaper with no task."""
    caller = recognise(request.headers.get(b"authorization"))
    if caller and catalogue.is_fresh():
        attempt = _read_attempt(request, slug, caller, clock.now())
        try:
            return _submit(attempt)
        except Problem as problem:
            if problem.status == 503:
                raise
    return _place_after_recheck(request, slug, caller)


def order_reply(status: int, order: OrderDocument | PendingDocument) -> Reply:
    return Reply(status, encode(order), _ORDER_HEADERS % order.id.encode())


async def _place_after_recheck(request: FastRequest, slug: str, caller: Caller | None) -> Reply:
    """A miss in this worker's copies is believed only after asking the database."""
    with intake.receiving() as received_at:
        caller = caller or await authenticate(request.headers.get(b"authorization"))
        attempt = _read_attempt(request, slug, caller, received_at)
        listing = catalogue.listings.get(slug)
        if listing is None or attempt.wanted.sku not in listing.items or not catalogue.is_fresh():
            await catalogue.recheck()
    try:
        answer = _submit(attempt)
    except Problem as problem:
        # A retry finds its order even if the sale has since been hidden or changed.
        if problem.status == 503 or not (order := await results.find(attempt.id)):
            raise
        return _decided(attempt, order) if attempt.wait_seconds else _accepted(attempt)
    return await answer


def _read_attempt(
    request: FastRequest, slug: str, caller: Caller, received_at: datetime
) -> Attempt:
    wanted = parse_json(request.body, _decoder)
    buyer = _buyer(caller, wanted, slug)
    order_id = ids.order_id(slug, buyer, _idempotency_key(request))
    return Attempt(order_id, slug, buyer, wanted, received_at, request.wait_seconds())


def _submit(attempt: Attempt) -> Awaitable[Reply]:
    wanted = attempt.wanted
    item = _item_on_offer(catalogue.listings.get(attempt.slug), wanted.sku, attempt.buyer)
    # No shortcut for "sold out": it would tell a retrying winner that they lost.
    command = PlaceOrder(
        attempt.id,
        item.id,
        attempt.buyer,
        wanted.quantity,
        wanted.waitlist,
        attempt.received_at,
        wanted.max_price,
    )
    if attempt.wait_seconds:
        return _await_decision(attempt, intake.submit(command, None, is_awaited=True))
    return intake.submit(command, _accepted(attempt))


async def _await_decision(attempt: Attempt, queued: Awaitable[None]) -> Reply:
    await queued
    order = await results.wait(attempt.id, attempt.wait_seconds)
    return _decided(attempt, order) if order else _accepted(attempt)


def _decided(attempt: Attempt, order: OrderDocument) -> Reply:
    _check_same_body(order, attempt.wanted)
    return order_reply(200, order)


def _accepted(attempt: Attempt) -> Reply:
    return order_reply(202, PendingDocument(attempt.id, "pending"))


def _buyer(caller: Caller, wanted: OrderRequest, slug: str) -> str:
    if caller.buyer is None:
        if wanted.buyer is None:
            raise Problem(422, "invalid", "With an API key, say whose order it is in `buyer`.")
        return buyer_id(BuyerKind.SHOP, wanted.buyer)
    if wanted.buyer is not None and wanted.buyer != caller.buyer.partition(":")[2]:
        raise Problem(403, "permission_denied", "A token orders only for its own `buyer`.")
    if caller.sale not in (None, slug):
        raise Problem(403, "permission_denied", "This token is for another sale.")
    return caller.buyer


def _idempotency_key(request: FastRequest) -> bytes:
    key = request.headers.get(b"idempotency-key")
    if key is None:
        return os.urandom(16)
    if not 0 < len(key) <= MAX_KEY_BYTES:
        raise Problem(400, "invalid", f"An Idempotency-Key is 1 to {MAX_KEY_BYTES} bytes long.")
    return key


def _item_on_offer(listing: Listing | None, sku: str, buyer: str) -> Item:
    if listing is None:
        raise not_found("sale")
    if not listing.sale.admits(kind_of(buyer)):
        raise Problem(403, "no_access", "This sale cannot be bought from with this identity.")
    if sku not in listing.items:
        raise Problem(422, "unknown_sku", "The sale has no variant with this `sku`.")
    return listing.items[sku]


def _check_same_body(order: OrderDocument, wanted: OrderRequest) -> None:
    first = order.sku, order.quantity, order.waitlist
    if first != (wanted.sku, wanted.quantity, wanted.waitlist):
        raise Problem(
            422,
            "key_reused",
            "This Idempotency-Key was first used with another body, which stands.",
            order=order,
        )


def _is_a_price(amount: Decimal) -> bool:
    is_in_range = amount.is_finite() and 0 <= amount < 10 ** (MAX_DIGITS - DECIMAL_PLACES)
    return is_in_range and amount.as_tuple().exponent in range(-DECIMAL_PLACES, MAX_DIGITS)
