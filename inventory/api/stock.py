"""Changing a sale's stock, and the record of those changes."""

from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flashsale.web.drf import MAX_ERRORS_NAMED
from flashsale.web.problems import Problem
from flashsale.web.schema import IDEMPOTENCY_KEY, MAX_KEY_LENGTH, array_of, problem
from flashsale.web.serializers import parse_query
from inventory.api.serializers import LedgerEntrySerializer, StockChangeSerializer
from inventory.api.views import SalePartView
from inventory.changes import request_change, wait_for
from inventory.lines import Line
from inventory.models import LedgerEntry, StockChange

WAIT_SECONDS = 30


class StockLine(Line, forbid_unknown_fields=True):
    """Creates or changes a variant: give its `total`, or `add` to it. What is left out stays."""


class StockNote(serializers.Serializer[Any]):
    note = serializers.CharField(max_length=500, required=False, help_text="Why, for the ledger.")


class LedgerFilter(serializers.Serializer[Any]):
    sku = serializers.CharField(required=False, trim_whitespace=False)
    change = serializers.IntegerField(required=False, min_value=1, max_value=2**63 - 1)


@extend_schema(tags=["stock"])
class StockChangeView(SalePartView[StockChange]):
    queryset = StockChange.objects.none()  # for its model
    serializer_class = StockChangeSerializer

    def get_queryset(self) -> QuerySet[StockChange]:
        return self.sale.stock_changes.all()


class SaleStock(StockChangeView):
    @extend_schema(
        operation_id="change_stock",
        summary="Create or change variants and their stock, all or none",
        parameters=[IDEMPOTENCY_KEY, StockNote],
        request=array_of(StockLine),
        responses={
            200: OpenApiResponse(StockChangeSerializer, "It is applied."),
            202: OpenApiResponse(StockChangeSerializer, "It is queued. Poll `Location`."),
            409: problem("A total would be less than is held or sold. `change` has the lines."),
        },
    )
    def post(self, request: Request, slug: str) -> Response:
        stock_change = self._request_change(request)
        finished = wait_for(stock_change, timeout_seconds=WAIT_SECONDS)
        document = StockChangeSerializer(stock_change).data
        if stock_change.status == StockChange.Status.REFUSED:
            errors = stock_change.errors[:MAX_ERRORS_NAMED]
            detail = " ".join(f"{error['sku']}: {error['detail']}" for error in errors)
            raise Problem(409, "stock_change_refused", detail, change=dict(document))
        location = reverse("api:stock-change", args=[slug, stock_change.pk])
        return Response(document, 200 if finished else 202, headers={"Location": location})

    def _request_change(self, request: Request) -> StockChange:
        note = parse_query(StockNote, request).get("note", "")
        key = request.headers.get("Idempotency-Key")
        if key is not None and not 0 < len(key) <= MAX_KEY_LENGTH:
            raise Problem(
                400, "invalid", f"An Idempotency-Key is 1 to {MAX_KEY_LENGTH} bytes long."
            )
        try:
            given = msgspec.convert(request.data, list[StockLine])
            lines = [Line(*msgspec.structs.astuple(line)) for line in given]
            return request_change(
                self.sale, lines, by=str(request.auth), note=note, idempotency_key=key or ""
            )
        except msgspec.ValidationError as error:
            raise Problem(422, "invalid", f"{error}.") from None
        except ValidationError as error:
            raise Problem(422, "invalid", " ".join(error.messages[:MAX_ERRORS_NAMED])) from None


@extend_schema_view(
    get=extend_schema(operation_id="list_stock_changes", summary="List a sale's stock changes")
)
class StockChangeList(StockChangeView, generics.ListAPIView[StockChange]):
    pass


@extend_schema_view(
    get=extend_schema(operation_id="read_stock_change", summary="Read a stock change")
)
class StockChangeDetail(StockChangeView, generics.RetrieveAPIView[StockChange]):
    pass


@extend_schema(tags=["stock"], parameters=[LedgerFilter])
@extend_schema_view(
    get=extend_schema(operation_id="read_ledger", summary="List the units added and withdrawn")
)
class Ledger(SalePartView[LedgerEntry], generics.ListAPIView[LedgerEntry]):
    """A variant's entries add up to its `total`."""

    queryset = LedgerEntry.objects.none()
    serializer_class = LedgerEntrySerializer

    def get_queryset(self) -> QuerySet[LedgerEntry]:
        wanted = parse_query(LedgerFilter, self.request, "cursor", "limit")
        entries = LedgerEntry.objects.filter(change__sale=self.sale).select_related("variant")
        if "sku" in wanted:
            entries = entries.filter(variant__sale=self.sale, variant__sku=wanted["sku"])
        return entries.filter(change=wanted["change"]) if "change" in wanted else entries
