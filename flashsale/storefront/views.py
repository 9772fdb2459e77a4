"""What is not cached: searches, staff previews, a variant's name and the language switch."""

import msgspec
from django.conf import settings
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import translation
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from rest_framework.utils.urls import replace_query_param

from flashsale.db import clock
from flashsale.storefront.rendering import page_and_search, render_sale, render_sales
from flashsale.storefront.templatetags.storefront import variant_name
from flashsale.web import languages
from flashsale.web.fast import FastRequest, Reply
from flashsale.web.problems import not_found
from inventory.catalogue import Listing, catalogue, load_listing
from inventory.models import Sale, Variant

LANGUAGE_KEPT_SECONDS = 365 * 24 * 3600


@require_safe
def sales(request: HttpRequest) -> HttpResponse:
    public, variants = Sale.objects.public(), Variant.objects.filter(sale=OuterRef("pk"))
    in_stock = variants.filter(archived=False, stock__available__gt=0)
    sold_out = set(public.filter(Exists(variants), ~Exists(in_stock)).values_list("pk", flat=True))
    return HttpResponse(render_sales(map(_listing_of, public), sold_out, clock.now()))


@require_safe
@never_cache
def sale(request: HttpRequest, slug: str) -> HttpResponse:
    is_staff = request.user.is_staff and request.user.has_perm("inventory.view_sale")
    visible = Sale.objects.all() if is_staff else Sale.objects.public()
    listing = _listing_of(get_object_or_404(visible, slug=slug))
    return HttpResponse(render_sale(listing, *page_and_search(request.GET.dict())))


async def variant(request: FastRequest, slug: str) -> Reply:
    """For a page that has an order for a variant which it does not show, as after a search."""
    listing = await catalogue.find(slug)
    if not (listing and (item := listing.items.get(request.query.get("sku", "")))):
        raise not_found("variant")
    with translation.override(languages.language_of(request)):
        name = variant_name(item.label) or item.product
    return Reply(200, msgspec.json.encode({"product": str(item.product_id), "name": name}))


@require_safe
@never_cache
def switch_language(request: HttpRequest, code: str) -> HttpResponse:
    """Leads back to the page that the visitor was on, at an address that names the language."""
    if not languages.offered(code):
        raise Http404
    back = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(back, request.get_host()):
        back = reverse("storefront:sales")
    response = redirect(replace_query_param(back, languages.PARAMETER, code))
    response.set_cookie(
        settings.LANGUAGE_COOKIE_NAME,
        code,
        max_age=LANGUAGE_KEPT_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        samesite="Lax",
    )
    return response


def _listing_of(sale: Sale) -> Listing:
    known = catalogue.listings.get(sale.slug)
    return known if known and known.sale.revision == sale.revision else load_listing(sale)[0]
