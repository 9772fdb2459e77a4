"""The public pages. They are rendered without a request, so they can tell nobody from another."""

from collections.abc import Container, Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from django.core.paginator import Paginator
from django.template.loader import render_to_string
from django.urls import reverse

from flashsale.db import clock
from flashsale.storefront.cards import CARDS_PER_PAGE, cards_of
from inventory.catalogue import Listing
from inventory.models import Sale

MAX_ENDED_SALES = 6
MAX_SEARCH_LENGTH = 100


def page_and_search(query: Mapping[str, str]) -> tuple[int, str]:
    number, search = query.get("page", "")[:6], query.get("q", "")
    return int(number) if number.isdecimal() else 1, search[:MAX_SEARCH_LENGTH].strip()


def phase_of(sale: Sale, now: datetime) -> str:
    if sale.closes_at and sale.closes_at <= now:
        return "ended"
    return "upcoming" if now < sale.opens_at else "open"


def terms_of(sale: Sale) -> dict[str, Any]:
    """What the scripts need to know of a sale."""
    return {
        "slug": sale.slug,
        "revision": sale.revision,
        "access": sale.access,
        "opens_at": sale.opens_at,
        "early_opens_at": sale.early_opens_at,
        "closes_at": sale.closes_at,
        "paused": sale.paused,
        "draw": sale.draw,
        "drawn_at": sale.drawn_at,
        "postage": sale.postage,
        "currency": sale.currency,
        "limit_per_buyer": sale.limit_per_buyer,
        "sale_limit_per_buyer": sale.sale_limit_per_buyer,
        "has_waitlist": sale.waitlist_limit > 0,
        "has_checkout": sale.takes_payment or bool(sale.checkout_url),
        "url": sale.get_absolute_url(),
        "sign_in_url": reverse("account_request_login_code"),
        "orders_url": reverse("storefront:orders"),
    }


def render_sale(listing: Listing, page_number: int, search: str = "") -> str:
    sale, all_cards = listing.sale, cards_of(listing)
    pictures = _pictures(listing)
    limits = {sale.limit_per_buyer, sale.sale_limit_per_buyer}
    context = {
        "sale": sale,
        "terms": terms_of(sale) | {"preview": sale.archived or not sale.published},
        "phase": phase_of(sale, clock.now()),
        "page": Paginator(cards_of(listing, search), CARDS_PER_PAGE).get_page(page_number),
        "search": search,
        "searchable": len(all_cards) > CARDS_PER_PAGE or any(not c.has_buttons for c in all_cards),
        "single": len(all_cards) == 1,
        "pictures": pictures,
        # Link previews show no SVG.
        "photograph": next((url for url in pictures if not url.endswith(".svg")), None),
        "max_quantity": min((limit for limit in limits if limit), default=None),
    }
    return render_to_string("storefront/sale.html", context)


def render_sales(listings: Iterable[Listing], sold_out: Container[int], now: datetime) -> str:
    """What is open, latest first; what is to come, soonest first; the last few that ended."""
    teasers: dict[str, list[dict[str, Any]]] = {"open": [], "upcoming": [], "ended": []}
    for listing in sorted(listings, key=lambda listing: listing.sale.opens_at, reverse=True):
        if not listing.sale.rehearsal and listing.sale.access != Sale.Access.INVITED:
            phase = phase_of(listing.sale, now)
            badge = "gone" if phase == "open" and listing.sale.pk in sold_out else phase
            teaser = {"sale": listing.sale, "phase": badge, "pictures": _pictures(listing)}
            teasers[phase].append(teaser)
    shown = [*teasers["open"], *reversed(teasers["upcoming"]), *teasers["ended"][:MAX_ENDED_SALES]]
    return render_to_string("storefront/sales.html", {"teasers": shown})


def _pictures(listing: Listing) -> list[str]:
    """The first three."""
    return list(islice((card.picture_url for card in cards_of(listing) if card.first.picture), 3))
