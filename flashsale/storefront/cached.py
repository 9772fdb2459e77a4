"""The public pages on the fast lane: rendered and compressed once, off the event loop.

A shared cache may keep a page whose language follows from its address or from Accept-Language.
One whose language a cookie chose is the same page, but marked private.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import NamedTuple

from csp.utils import build_policy
from django.utils import translation

from flashsale.db import clock
from flashsale.storefront.rendering import page_and_search, phase_of, render_sale, render_sales
from flashsale.web.content import Content
from flashsale.web.fast import FastRequest, Reply
from flashsale.web.languages import named_in_address, switched_to, wished_by_browser
from flashsale.web.problems import Problem
from inventory.catalogue import Listing, catalogue

SHARED = "public, max-age=5, stale-if-error=300"
PRIVATE = "private, no-cache"
MAX_KEPT_PAGES = 50  # of one sale, in one language


class Page(NamedTuple):
    shared: Content
    private: Content


Renderings = dict[Hashable, asyncio.Task[Page]]
Answer = Reply | Awaitable[Reply | None] | None

_front_pages: dict[Hashable, Renderings] = {}  # has one entry: the sales as they stand


def sales(request: FastRequest) -> Answer:
    if not catalogue.is_fresh():
        return None
    listings, now = list(catalogue.listings.values()), clock.now()
    sold_out = frozenset(each.sale.pk for each in listings if _is_sold_out(each))
    states = tuple(
        (each.sale.pk, each.sale.revision, phase_of(each.sale, now)) for each in listings
    )
    if (states, sold_out) not in _front_pages:
        _front_pages.clear()
    kept = _front_pages.setdefault((states, sold_out), {})
    return _page(request, kept, None, partial(render_sales, listings, sold_out, now))


def sale(request: FastRequest, slug: str) -> Answer:
    if catalogue.is_fresh() and (listing := catalogue.listings.get(slug)):
        return _sale_page(request, listing)
    return _look_up_sale(request, slug)


async def _look_up_sale(request: FastRequest, slug: str) -> Reply | None:
    try:
        listing = await catalogue.find(slug)
    except Problem:
        return None
    answer = _sale_page(request, listing) if listing else None
    return await answer if isinstance(answer, Awaitable) else answer


def _sale_page(request: FastRequest, listing: Listing) -> Answer:
    """Leaves searches and far pages to the whole stack."""
    number, search = page_and_search(request.query)
    if search or number > MAX_KEPT_PAGES:
        return None
    kept = listing.rendered.setdefault("pages", {})
    key = number, phase_of(listing.sale, clock.now())
    return _page(request, kept, key, partial(render_sale, listing, number))


def _is_sold_out(listing: Listing) -> bool:
    """Worked out again only when the sale's stock has changed."""
    update = catalogue.updates[listing.sale.slug]
    known: tuple[int, bool] | None = listing.rendered.get("sold_out")
    if known is None or known[0] != update:
        on_sale = (item for item in listing.items.values() if not item.archived)
        has_stock = any(catalogue.available(item.id) for item in on_sale)
        known = listing.rendered["sold_out"] = update, bool(listing.items) and not has_stock
    return known[1]


def _page(
    request: FastRequest, kept: Renderings, key: Hashable, render: Callable[[], str]
) -> Answer:
    named, wished = named_in_address(request), wished_by_browser(request)
    language = named or switched_to(request) or wished

    def reply(page: Page) -> Reply:
        return (page.shared if language in (named, wished) else page.private).reply(request)

    async def reply_later(rendering: asyncio.Task[Page]) -> Reply:
        return reply(await asyncio.shield(rendering))

    # Requests that miss together share one rendering.
    rendering = kept.get((key, language))
    if rendering is None or (rendering.done() and rendering.exception()):
        rendering = asyncio.create_task(asyncio.to_thread(_prepare, render, language))
        kept[key, language] = rendering
    return reply(rendering.result()) if rendering.done() else reply_later(rendering)


def _prepare(render: Callable[[], str], language: str) -> Page:
    with translation.override(language):
        body = render().encode()
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": build_policy(),
        "Vary": "Accept-Language",
    }
    return Page(
        shared=Content(body, headers | {"Cache-Control": SHARED}),
        private=Content(body, headers | {"Cache-Control": PRIVATE}),
    )
