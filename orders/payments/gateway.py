"""Stripe's client, its amounts, and the parts of a Checkout Session that we read."""

from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
import stripe
from django.conf import settings

# With one retry, a few calls still fit in the lease on a row.
TIMEOUT_SECONDS = 8

# Stripe's own lists, which are not ISO's: it counts ISK and UGX in hundredths.
ZERO_DECIMALS = {
    "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF",
    "XOF", "XPF",
}  # fmt: skip
THREE_DECIMALS = {"BHD", "JOD", "KWD", "OMR", "TND"}

stripe.enable_telemetry = False


def minor_units(amount: Decimal, currency: str) -> int:
    decimals = 0 if currency in ZERO_DECIMALS else 3 if currency in THREE_DECIMALS else 2
    units = amount.scaleb(decimals)
    if units != int(units):
        raise ValueError(f"Stripe cannot charge exactly {amount} {currency}")
    return int(units)


def client() -> stripe.StripeClient:
    return _client(settings.STRIPE_SECRET_KEY, settings.STRIPE_API_URL)


@lru_cache(maxsize=1)
def _client(key: str, url: str) -> stripe.StripeClient:
    return stripe.StripeClient(
        key,
        base_addresses={"api": url},
        http_client=stripe.RequestsClient(timeout=TIMEOUT_SECONDS),
        max_network_retries=1,  # under an idempotency key that the library makes
    )


class Address(msgspec.Struct, frozen=True):
    line1: str | None = None
    line2: str | None = None
    postal_code: str | None = None
    city: str | None = None
    region: str | None = msgspec.field(default=None, name="state")
    country: str | None = None


class Person(msgspec.Struct):
    name: str | None = None
    email: str | None = None
    address: Address | None = None


class Collected(msgspec.Struct):
    shipping_details: Person | None = None


class CheckoutSession(msgspec.Struct):
    id: str
    status: str | None
    payment_status: str
    amount_total: int | None
    currency: str | None
    payment_intent: str | None = None
    customer_details: Person | None = None
    collected_information: Collected | None = None
    # Events come in the API version of the merchant's account, and older ones have it here.
    shipping_details: Person | None = None

    @classmethod
    def of(cls, session: stripe.StripeObject) -> "CheckoutSession":
        return msgspec.convert(session.to_dict(), cls)

    def payer(self) -> dict[str, str]:
        """As fields of a `Checkout`."""
        customer = self.customer_details or Person()
        collected = self.collected_information or Collected()
        recipient = collected.shipping_details or self.shipping_details or Person()
        fields = {
            "email": (customer.email or "").lower(),
            "name": recipient.name or customer.name,
            **msgspec.structs.asdict(recipient.address or Address()),
        }
        return {name: (text or "").replace("\x00", "") for name, text in fields.items()}


def card_fingerprint(payment_intent: str) -> str:
    """Empty for other means of payment, and if our key may not read charges."""
    try:
        charges = client().v1.charges.list({"payment_intent": payment_intent}).data
    except (stripe.PermissionError, stripe.InvalidRequestError):
        return ""
    for charge in charges:  # declined ones too
        if charge.paid:
            card = (charge.to_dict().get("payment_method_details") or {}).get("card") or {}
            return card.get("fingerprint") or ""
    return ""


def locale_of(language: str) -> Any:
    """Stripe's name for one of the shop's languages. For another, it goes by the browser."""
    return {"en": "en", "de": "de", "fr": "fr", "es": "es", "zh-hans": "zh"}.get(language, "auto")
