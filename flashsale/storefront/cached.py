"""The public pages on the fast lane: rendered once, off the event loop, and then only copied."""

import asyncio
import hashlib
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import NamedTuple

from csp.utils import build_policy
from django.template.loader import render_to_string

from flashsale.db import clock
from flashsale.storefront.rendering import page_and_search, phase_of, render_sale, render_sales
from flashsale.web.fast import FastRequest, Reply, encode_headers
from flashsale.web.problems import Problem
from inventory.catalogue import catalogue

PUBLIC_FOR_SECONDS = 5
MAX_KEPT_PAGES = 50  # of one sale


class Page(NamedTuple):
    etag: bytes
    reply: Reply


Renderings = dict[Hashable, asyncio.Task[Page]]

_front_page: Renderings = {}


async def sales(request: FastRequest) -> Reply | None:
    if not catalogue.is_fresh():
        return None
    listings, now = list(catalogue.listings.values()), clock.now()
    key = tuple((each.sale.pk, each.sale.revision, phase_of(each.sale, now)) for each in listings)
    if key not in _front_page:
        _front_page.clear()
    page = await _rendered_once(_front_page, key, partial(render_sales, listings, now))
    return _unless_known(request, page)


async def sale(request: FastRequest, slug: str) -> Reply | None:
    """Leaves searches, far pages, staff previews and errors to the whole stack."""
    number, search = page_and_search(request.full) if request.scope["query_string"] else (1, "")
    try:
        listing = await catalogue.find(slug)
    except Problem:
        return None
    if listing is None or listing.sale.rehearsal or search or number > MAX_KEPT_PAGES:
        return None
    pages = listing.rendered.setdefault("pages", {})
    page = await _rendered_once(pages, number, partial(render_sale, listing, number))
    return _unless_known(request, page)


async def theme(request: FastRequest) -> Reply:
    """The shop's colour. It is a file of its own because the policy allows no inline style."""
    return _unless_known(request, _theme())


async def _rendered_once(kept: Renderings, key: Hashable, render: Callable[[], str]) -> Page:
    """Requests that miss together share one rendering."""
    if key not in kept or (kept[key].done() and kept[key].exception()):
        kept[key] = asyncio.create_task(asyncio.to_thread(lambda: _public(render(), "text/html")))
    return await asyncio.shield(kept[key])


@cache
def _theme() -> Page:
    return _public(render_to_string("storefront/theme.css"), "text/css", seconds=300)


def _public(text: str, content_type: str, seconds: int = PUBLIC_FOR_SECONDS) -> Page:
    body = text.encode()
    headers = {
        "ETag": f'"{hashlib.sha256(body).hexdigest()[:32]}"',
        "Content-Type": f"{content_type}; charset=utf-8",
        "Cache-Control": f"public, max-age={seconds}, stale-if-error=300",
        "Content-Security-Policy": build_policy(),
    }
    return Page(headers["ETag"].encode(), Reply(200, body, encode_headers(headers.items())))


def _unless_known(request: FastRequest, page: Page) -> Reply:
    known = page.etag in request.headers.get(b"if-none-match", b"")
    return Reply(304, b"", page.reply.headers) if known else page.reply
