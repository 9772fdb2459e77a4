"""The pages that need the whole stack: searches and staff previews."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from flashsale.db import clock
from flashsale.storefront.rendering import page_and_search, render_sale, render_sales
from inventory.catalogue import Listing, catalogue, load_listing
from inventory.models import Sale


@require_safe
def sales(request: HttpRequest) -> HttpResponse:
    return HttpResponse(render_sales(map(_listing_of, Sale.objects.public()), clock.now()))


@require_safe
@never_cache
def sale(request: HttpRequest, slug: str) -> HttpResponse:
    is_staff = request.user.is_staff and request.user.has_perm("inventory.view_sale")
    visible = Sale.objects.all() if is_staff else Sale.objects.public().filter(rehearsal=False)
    listing = _listing_of(get_object_or_404(visible, slug=slug))
    return HttpResponse(render_sale(listing, *page_and_search(request)))


def _listing_of(sale: Sale) -> Listing:
    known = catalogue.listings.get(sale.slug)
    return known if known and known.sale.revision == sale.revision else load_listing(sale)[0]
