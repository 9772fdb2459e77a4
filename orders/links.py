"""The address of an order's page, for mail."""

from django.conf import settings
from django.urls import reverse

from flashsale.accounts.buyers import BuyerKind, kind_of
from flashsale.accounts.digests import keyed_digest


def order_key(order_id: str, buyer: str) -> str:
    """Opens a guest's order in any browser, for as long as it is that guest's."""
    return keyed_digest("order", order_id, buyer)


def order_url(order_id: str, buyer: str) -> str:
    url = settings.SITE_URL + reverse("storefront:order", args=[order_id])
    is_guest = kind_of(buyer) == BuyerKind.GUEST
    return f"{url}?key={order_key(order_id, buyer)}" if is_guest else url
