"""The Pay button: where the buyer of a held order goes to pay."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

import msgspec
import stripe
from django.conf import settings
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from rest_framework.utils.urls import replace_query_param

from flashsale.accounts.buyers import BuyerKind
from flashsale.accounts.callers import authenticate
from flashsale.db import clock
from flashsale.db.retrying import describe
from flashsale.web.database import in_database
from flashsale.web.fast import FastRequest, Reply
from flashsale.web.languages import language_of
from flashsale.web.problems import Problem, not_found
from inventory.models import Sale
from orders.ids import is_order_id
from orders.messages import Status, encode
from orders.models import Order
from orders.notifications.letters import email_of
from orders.payments.gateway import client, locale_of, minor_units
from orders.payments.models import Checkout

if TYPE_CHECKING:
    from stripe.params.checkout import SessionCreateParams

logger = logging.getLogger(__name__)

# Stripe takes from 30 minutes to 24 hours. The margins are for our clock and its clock.
SHORTEST_PAGE = timedelta(minutes=35)
LONGEST_PAGE = timedelta(hours=23)
# This long before a hold ends, `deliver` asks Stripe about the page, in case a webhook is late.
LAST_LOOK = timedelta(seconds=15)
WAIT_SECONDS = 20

# Not the pool of the admin and of sign-in, which a slow Stripe would fill.
_threads = ThreadPoolExecutor(32, thread_name_prefix="stripe")


class CheckoutDocument(msgspec.Struct):
    """Where to send the buyer."""

    url: str


async def start_checkout(request: FastRequest, order_id: str) -> Reply:
    caller = await authenticate(request.headers.get(b"authorization"))
    order = await in_database(_find_order, order_id) if is_order_id(order_id) else None
    if order is None or not caller.may_see(order.buyer, order.sale.slug):
        raise not_found("decided order")
    sale = order.sale
    if order.status != Status.HELD:
        raise Problem(409, "not_payable", _("This order is not waiting for a payment."))
    if sale.checkout_url:
        url = replace_query_param(sale.checkout_url, "order", order.id)
    elif sale.takes_payment and settings.STRIPE_IS_SET_UP and not sale.rehearsal:
        back_url = request.full.build_absolute_uri(reverse("storefront:order", args=[order.id]))
        page = await in_database(_open_page, order)
        url = page or await _new_page(order, back_url, language_of(request))
    else:
        raise Problem(409, "not_payable", _("This sale cannot be paid for here."))
    return Reply(200, encode(CheckoutDocument(url)))


def _find_order(order_id: str) -> Order | None:
    orders = Order.objects.decided().select_related("sale", "variant__product")
    return orders.filter(pk=order_id).first()


def _open_page(order: Order) -> str | None:
    if order.checkouts.filter(state__in=[Checkout.State.SETTLING, Checkout.State.PAID]).exists():
        raise Problem(409, "already_paid", _("Your payment is being confirmed."))
    pages = order.checkouts.filter(state=Checkout.State.OPEN)
    pages.filter(expires_at__lte=clock.now()).move(Checkout.State.ENDING)
    return pages.values_list("url", flat=True).first()


async def _new_page(order: Order, back_url: str, language: str) -> str:
    email = await in_database(email_of, order) if order.buyer.startswith(BuyerKind.ACCOUNT) else ""
    try:
        with translation.override(language):
            terms = _terms(order, back_url, email)
        terms["locale"] = locale_of(language)
        async with asyncio.timeout(WAIT_SECONDS):
            session = await asyncio.wrap_future(_threads.submit(_create_session, terms))
    except (
        TimeoutError,
        stripe.APIConnectionError,
        stripe.APIError,
        stripe.RateLimitError,
    ) as error:
        logger.warning("Stripe opened no page for order %s: %s", order.id, describe(error))
        raise Problem(503, "unavailable", _("The payment page is busy. Try again.")) from None
    except (stripe.StripeError, ValueError) as error:
        logger.error("Stripe refused a page for order %s: %s", order.id, describe(error))
        detail = _("The payment page could not be opened. Please tell the shop.")
        raise Problem(502, "payment_provider", detail) from None
    return await in_database(_keep_page, order, session, language)


def _create_session(terms: "SessionCreateParams") -> stripe.checkout.Session:
    return client().v1.checkout.sessions.create(terms)


def _keep_page(order: Order, session: stripe.checkout.Session, language: str) -> str:
    """Of two clicks, one page is kept. Nobody learns the other's address, so nobody pays there."""
    assert order.expires_at is not None
    assert order.total_with_postage is not None
    expires_at = datetime.fromtimestamp(session.expires_at, UTC)
    checkout, _created = order.checkouts.get_or_create(
        state=Checkout.State.OPEN,
        defaults={
            "id": session.id,
            "url": str(session.url),
            "amount": order.total_with_postage,
            "language": language,
            "currency": order.sale.currency,
            "expires_at": expires_at,
            "due_at": min(order.expires_at - LAST_LOOK, expires_at),
        },
    )
    return checkout.url


def _terms(order: Order, back_url: str, email: str | None) -> "SessionCreateParams":
    assert order.price is not None
    assert order.expires_at is not None
    sale, variant, now = order.sale, order.variant, clock.now()
    expires_at = min(max(order.expires_at, now + SHORTEST_PAGE), now + LONGEST_PAGE)
    name = ", ".join(filter(None, [variant.product.name, variant.label]))
    terms: SessionCreateParams = {
        "mode": "payment",
        "client_reference_id": order.id,
        "line_items": [
            {
                "quantity": order.quantity,
                "price_data": {
                    "currency": sale.currency.lower(),
                    "unit_amount": minor_units(order.price, sale.currency),
                    "product_data": {"name": name[:250]},
                },
            }
        ],
        "payment_intent_data": {"metadata": {"order": order.id, "sale": sale.slug}},
        "allowed_payment_method_types": settings.STRIPE_PAYMENT_METHODS,
        "adaptive_pricing": {"enabled": False},  # the amount is checked in the sale's currency
        "expires_at": int(expires_at.timestamp()),
        "success_url": f"{back_url}?paid=1",
        "cancel_url": back_url,
        **_shipping(sale),
    }
    if email:
        terms["customer_email"] = email
    return terms


def _shipping(sale: Sale) -> "SessionCreateParams":
    terms: SessionCreateParams = {}
    if sale.shipping_countries:
        countries = [code.strip() for code in sale.shipping_countries.split(",")]
        terms["shipping_address_collection"] = {"allowed_countries": list(countries)}
    if sale.postage:
        terms["shipping_options"] = [
            {
                "shipping_rate_data": {
                    "type": "fixed_amount",
                    "display_name": _("Postage"),
                    "fixed_amount": {
                        "amount": minor_units(Decimal(sale.postage), sale.currency),
                        "currency": sale.currency.lower(),
                    },
                }
            }
        ]
    return terms
