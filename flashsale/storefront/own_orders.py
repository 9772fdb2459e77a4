"""A visitor's own orders: their list, and each one's page."""

import msgspec
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from flashsale.storefront.identity import Visitor, visitor_by_query
from flashsale.storefront.rendering import terms_of
from orders import ids
from orders.documents import documents_by_id
from orders.models import Order, OrderQuerySet

ORDERS_PER_PAGE = 25


@require_safe
@never_cache
def orders(request: HttpRequest) -> HttpResponse:
    visitor = visitor_by_query(request)
    latest_first = _own_orders(visitor).order_by("-received_at")
    page = Paginator(latest_first, ORDERS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "storefront/orders.html", {"page": page, "account": visitor.account})


@require_safe
@never_cache
def order(request: HttpRequest, order_id: str) -> HttpResponse:
    if not ids.is_order_id(order_id):
        raise Http404
    visitor = visitor_by_query(request)
    found = _own_orders(visitor).filter(pk=order_id).first()
    if found is None:
        return render(
            request, "storefront/unknown_order.html", {"account": visitor.account}, status=404
        )
    is_drawn = found.sale.drawn_at and found.draw_rank is not None
    context = {
        "order": found,
        "sale": found.sale,
        "terms": terms_of(found.sale),
        "document": msgspec.to_builtins(documents_by_id([order_id])[order_id]),
        # Before the draw, a rank would let its owner try accounts until one is sure to win.
        "rank": f"{found.draw_rank:015x}" if is_drawn else None,
    }
    return render(request, "storefront/order.html", context)


def _own_orders(visitor: Visitor) -> OrderQuerySet:
    """Those of the account, and those placed in this browser as a guest."""
    own = Order.objects.none()
    for buyer in visitor.buyers:
        own |= Order.objects.of_buyer(buyer)
    return own.decided().select_related("sale", "variant__product")
