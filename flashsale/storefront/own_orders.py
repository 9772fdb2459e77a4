"""A visitor's own orders: their list, and each one's page. Requests share their queries."""

from collections import defaultdict
from functools import cache
from math import ceil
from typing import NamedTuple

from csp.utils import build_policy
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from flashsale.accounts import cookies
from flashsale.storefront import identity, order_pages
from flashsale.storefront.identity import Visitor, visitor_by_query, visitor_of
from flashsale.storefront.order_pages import ORDERS_PER_PAGE, read_orders
from flashsale.storefront.rendering import page_and_search
from flashsale.web.batching import Batcher
from flashsale.web.fast import FastRequest, HeaderBlock, Reply, encode_headers
from flashsale.web.languages import language_of
from flashsale.web.problems import not_found
from orders import ids
from orders.buyers import select_orders_of
from orders.documents import documents_by_id
from orders.links import order_key
from orders.worker.results import results

MAX_ORDERS_LISTED = 1000  # of one buyer, the latest

_LATEST = f"""
    SELECT REPLACE(CAST(id AS text), '-', ''), buyer FROM (
        SELECT id, buyer, received_at,
            ROW_NUMBER() OVER (PARTITION BY buyer ORDER BY received_at DESC) AS number
        FROM theirs WHERE status <> 'pending'
    ) AS ranked
    WHERE number <= {MAX_ORDERS_LISTED} ORDER BY received_at DESC
"""


class ListWanted(NamedTuple):
    visitor: Visitor
    language: str
    page_number: int


class OrderWanted(NamedTuple):
    visitor: Visitor
    language: str
    order_id: str
    key: str


async def orders(request: FastRequest) -> Reply:
    page_number, _ = page_and_search(request.query)
    wanted = ListWanted(await visitor_of(request), language_of(request), page_number)
    return Reply(200, await _lists.submit(wanted), _headers())


async def order(request: FastRequest, order_id: str) -> Reply | None:
    if not ids.is_order_id(order_id):
        return None
    key = request.query.get("key") or request.cookies.get(cookies.ORDER_KEY, "")
    wanted = OrderWanted(await visitor_of(request), language_of(request), order_id, key)
    page = await _order_pages.submit(wanted)
    if page is None:
        return None
    return Reply(200, page, _headers() + _keep_key(request, order_id))


@require_safe
@never_cache
def unknown_order(request: HttpRequest, order_id: str) -> HttpResponse:
    if not ids.is_order_id(order_id):
        raise Http404
    context = {"account": visitor_by_query(request).account}
    return render(request, "storefront/unknown_order.html", context, status=404)


async def order_shopper(request: FastRequest, order_id: str) -> Reply:
    """What `/shopper` is to the other pages: a token that is good for this order."""
    visitor = await visitor_of(request)
    found = await results.find(order_id) if ids.is_order_id(order_id) else None
    key = request.cookies.get(cookies.ORDER_KEY, "")
    if found is None or not _may_see(visitor, key, order_id, found.buyer_id):
        raise not_found("order")
    if visitor.account and found.buyer_id in visitor.buyers:
        return await identity.shopper(request)
    return identity.introduce(found.buyer_id, b"", sale=found.sale)


def render_lists(wanted: list[ListWanted]) -> list[bytes]:
    latest_first = defaultdict(list)
    if buyers := {buyer for each in wanted for buyer in each.visitor.buyers}:
        for turn, (order_id, buyer) in enumerate(select_orders_of(buyers, _LATEST)):
            latest_first[buyer].append((turn, order_id))
    pages = [_page_of(each, latest_first) for each in wanted]
    found = read_orders([order_id for page in pages for order_id in page.order_ids])
    return [
        order_pages.list_page(
            each.language,
            each.visitor.account.name if each.visitor.account else None,
            [found[order_id] for order_id in page.order_ids if order_id in found],
            page.number,
            page.orders_in_all,
        ).encode()
        for each, page in zip(wanted, pages, strict=True)
    ]


def render_order_pages(wanted: list[OrderWanted]) -> list[bytes | None]:
    order_ids = [each.order_id for each in wanted]
    found, documents = read_orders(order_ids), documents_by_id(order_ids)

    def page(visitor: Visitor, language: str, order_id: str, key: str) -> bytes | None:
        own = found.get(order_id)
        if own and order_id in documents and _may_see(visitor, key, order_id, own.buyer):
            return order_pages.order_page(language, own, documents[order_id]).encode()
        return None

    return [page(*each) for each in wanted]


class _Page(NamedTuple):
    order_ids: list[str]
    number: int
    orders_in_all: int


def _page_of(wanted: ListWanted, latest_first: dict[str, list[tuple[int, str]]]) -> _Page:
    theirs = sorted(each for buyer in wanted.visitor.buyers for each in latest_first[buyer])
    number = max(1, min(wanted.page_number, ceil(len(theirs) / ORDERS_PER_PAGE)))
    shown = theirs[(number - 1) * ORDERS_PER_PAGE : number * ORDERS_PER_PAGE]
    return _Page([order_id for _, order_id in shown], number, len(theirs))


def _may_see(visitor: Visitor, key: str, order_id: str, buyer: str) -> bool:
    return buyer in visitor.buyers or constant_time_compare(key, order_key(order_id, buyer))


def _keep_key(request: FastRequest, order_id: str) -> HeaderBlock:
    """For the page's scripts, and for the way back from paying."""
    key = request.query.get("key", "")
    if not cookies.is_secret(key):
        return b""
    path = reverse("storefront:order", args=[order_id])
    return cookies.set_cookie(cookies.ORDER_KEY, key, path=path)


@cache
def _headers() -> HeaderBlock:
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Cache-Control": "private, no-store",
        "Content-Security-Policy": build_policy(),
    }
    return encode_headers(headers.items())


_lists = Batcher(render_lists)
_order_pages = Batcher(render_order_pages)
