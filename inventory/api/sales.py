"""Sales: the public view on the fast lane, and the rest through DRF."""

import time
from collections.abc import Callable
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response

from flashsale.accounts.callers import authenticate
from flashsale.accounts.drf import CanManageOrOnlyReads, has_key
from flashsale.web.fast import FastRequest, Reply, encode_headers
from flashsale.web.problems import Problem, not_found
from flashsale.web.schema import problem
from inventory.api.serializers import SaleSerializer, SaleWithVariantsSerializer
from inventory.api.views import visible_sales
from inventory.catalogue import Listing, catalogue, load_listing
from inventory.models import Sale, Stock

ANYONE: Any = [{}, {"bearer": []}]
PUBLIC_JSON = encode_headers(
    {
        "Content-Type": "application/json",
        "Cache-Control": "public, max-age=1",
        "Vary": "authorization",
    }.items()
)
# However many variants a sale has, keeping its JSON fresh takes at most a tenth of a worker's time.
REST_AFTER_RENDERING = 9


def variant_documents(listing: Listing, counts: Callable[[int], dict[str, int]]) -> list[object]:
    return [
        {"sku": item.sku, "product": item.product, "label": item.label, "price": item.price}
        | counts(item.id)
        for item in listing.on_show()
    ]


async def public_sale(request: FastRequest, slug: str) -> Reply | None:
    authorization = request.headers.get(b"authorization")
    if authorization and not (await authenticate(authorization)).buyer:
        return None  # an API key sees more
    if (listing := await catalogue.find(slug)) is None:
        raise not_found("sale")
    update, good_until, reply = listing.rendered.get("json", (None, 0.0, None))
    if update != catalogue.updates[slug] and (started := time.monotonic()) > good_until:
        reply = Reply(200, _render_public(listing), PUBLIC_JSON)
        good_until = time.monotonic() + (time.monotonic() - started) * REST_AFTER_RENDERING
        listing.rendered["json"] = catalogue.updates[slug], good_until, reply
    assert isinstance(reply, Reply)
    return reply


def _render_public(listing: Listing) -> bytes:
    if "terms" not in listing.rendered:
        listing.rendered["terms"] = dict(SaleSerializer(listing.sale).data)
    variants = variant_documents(listing, lambda pk: {"available": catalogue.available(pk)})
    return msgspec.json.encode(listing.rendered["terms"] | {"variants": variants})


@extend_schema(tags=["sales"])
class SaleView(generics.GenericAPIView[Sale]):
    serializer_class = SaleSerializer
    permission_classes = [CanManageOrOnlyReads]
    lookup_field = "slug"

    def get_queryset(self) -> QuerySet[Sale]:
        return visible_sales(self.request)

    def sale_response(self, sale: Sale, status: int = 200) -> Response:
        listing, _ = load_listing(sale)
        shown = ["available", "total", "held", "sold"] if has_key(self.request) else ["available"]
        stock = Stock.objects.filter(variant__sale=sale).values("pk", *shown)
        counts = {row.pop("pk"): row for row in stock}
        variants = variant_documents(listing, counts.__getitem__)
        return Response({**SaleSerializer(sale).data, "variants": variants}, status)

    def save(self, sale: Sale | None) -> Sale:
        serializer = SaleSerializer(sale, data=self.request.data, partial=sale is not None)
        serializer.is_valid(raise_exception=True)
        return serializer.save()


@extend_schema_view(get=extend_schema(operation_id="list_sales", summary="List sales", auth=ANYONE))
class SaleList(SaleView, generics.ListAPIView[Sale]):
    def get_queryset(self) -> QuerySet[Sale]:
        return super().get_queryset().filter(rehearsal=False)

    @extend_schema(
        operation_id="create_sale",
        summary="Create a sale",
        responses={201: SaleWithVariantsSerializer},
    )
    def post(self, request: Request) -> Response:
        return self.sale_response(self.save(None), 201)


class SaleDetail(SaleView):
    @extend_schema(
        operation_id="read_sale",
        summary="Read a sale, with its variants and their stock",
        auth=ANYONE,
        responses=SaleWithVariantsSerializer,
    )
    def get(self, request: Request, **kwargs: Any) -> Response:
        return self.sale_response(self.get_object())

    @extend_schema(
        operation_id="change_sale",
        summary="Change, publish, pause or archive a sale",
        responses=SaleWithVariantsSerializer,
    )
    def patch(self, request: Request, **kwargs: Any) -> Response:
        return self.sale_response(self.save(self.get_object()))

    @extend_schema(
        operation_id="delete_sale",
        summary="Delete a sale that was never published",
        responses={204: None, 409: problem("It was published once. Archive it.")},
    )
    def delete(self, request: Request, slug: str) -> Response:
        with transaction.atomic():
            # Locked, so that it cannot be published or restocked in between.
            sale = get_object_or_404(Sale.objects.select_for_update(), slug=slug)
            if sale.published_at:
                raise Problem(409, "was_published", "A sale that was published is only archived.")
            sale.delete()
        return Response(status=204)
