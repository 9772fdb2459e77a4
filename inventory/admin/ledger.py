"""Adding and withdrawing stock, and the ledger that remembers it."""

import secrets
from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminTextInputWidget

from flashsale.web.admin import ModelAdmin, posted
from flashsale.web.exports import csv_response
from flashsale.web.links import badge, go_to, url_of
from flashsale.web.problems import Problem
from inventory.admin.parts import PartOfSaleAdmin
from inventory.changes import request_change, wait_for
from inventory.lines import MAX_UNITS, Line
from inventory.models import LedgerEntry, Sale, StockChange, Variant
from inventory.templatetags.backoffice import sale_time

WAIT_SECONDS = 5
ENTRIES_SHOWN = 100
TONES = {"applied": "success", "refused": "danger", "queued": "warning", "applying": "info"}


class AdjustmentForm(forms.Form):
    note = forms.CharField(
        label=_("Why"),
        max_length=500,
        widget=UnfoldAdminTextInputWidget,
        help_text=_("For the ledger, such as “Second delivery” or “Two were damaged”."),
    )
    # So that a double click or a reload adds only once.
    key = forms.CharField(max_length=64, widget=forms.HiddenInput, initial=secrets.token_hex)

    def __init__(self, data: Any, variants: Sequence[Variant]) -> None:
        super().__init__(data)
        self.variants = {f"add-{variant.pk}": variant for variant in variants}
        for name, variant in self.variants.items():
            self.fields[name] = forms.IntegerField(
                required=False,
                min_value=-MAX_UNITS,
                max_value=MAX_UNITS,
                widget=UnfoldAdminIntegerFieldWidget({"aria-label": variant.sku}),
            )

    def rows(self) -> list[tuple[Variant, forms.BoundField]]:
        return [(variant, self[name]) for name, variant in self.variants.items()]

    def clean(self) -> None:
        self.lines = [
            Line(variant.sku, add=units)
            for name, variant in self.variants.items()
            if (units := self.cleaned_data.get(name))
        ]
        if not self.lines and not self.errors.keys() & self.variants:
            raise ValidationError(_("Type how many units to add or withdraw."))


def adjust_stock(
    page: ModelAdmin, request: HttpRequest, sale: Sale, variants: QuerySet[Variant]
) -> HttpResponse:
    """The page on which units are added to these variants, or withdrawn."""
    form = AdjustmentForm(posted(request), list(variants.select_related("stock", "product")))
    if not form.is_valid():
        return page.render(
            request,
            "admin/inventory/variant/adjust.html",
            title=_("Add or withdraw stock"),
            sale=sale,
            form=form,
            button=_("Change stock"),
            back=url_of(Variant, "changelist", sale=sale.pk),
        )
    by, given = request.user.get_username(), form.cleaned_data
    try:
        stock_change = request_change(
            sale, form.lines, by=by, note=given["note"], idempotency_key=given["key"]
        )
    except Problem:
        messages.error(request, _("That form had been sent before. Please open it afresh."))
    else:
        report_change(request, stock_change)
    return go_to(Variant, "changelist", sale=sale.pk)


def report_change(request: HttpRequest, stock_change: StockChange) -> None:
    """Waits a little for the sequencer, and tells the merchant how things stand."""
    if not wait_for(stock_change, timeout_seconds=WAIT_SECONDS):
        messages.warning(request, _("The stock change is queued. The ledger shows how far it is."))
    elif stock_change.status == StockChange.Status.REFUSED:
        reasons = (f"{error['sku']}: {error['detail']}" for error in stock_change.errors[:5])
        messages.error(request, " ".join([str(_("Nothing was changed.")), *reasons]))
    else:
        messages.success(request, _("The stock is updated."))


@admin.register(StockChange)
class StockChangeAdmin(PartOfSaleAdmin):
    menu = ("Catalogue", "history")
    menu_title = _("stock ledger")
    list_display = ["when", "sale", "requested_by", "note", "line_count", "units", "outcome"]
    list_select_related = ["sale"]
    ordering = ["-pk"]

    def get_urls(self) -> list[URLPattern]:
        return [
            self.page(self.change, methods=["GET"]),
            self.page(self.export, methods=["GET"]),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[StockChange]:
        entries = LedgerEntry.objects.filter(change=OuterRef("pk")).values("change")
        net = Subquery(entries.annotate(net=Sum("units")).values("net"))
        return StockChange.objects.annotate(net_units=net)

    def has_add_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    @admin.display(description=_("when"))
    def when(self, stock_change: StockChange) -> str:
        return sale_time(stock_change.requested_at, stock_change.sale)

    @admin.display(description=_("units"))
    def units(self, stock_change: Any) -> str:
        return f"{stock_change.net_units:+,}" if stock_change.net_units else "-"

    @admin.display(description=_("outcome"))
    def outcome(self, stock_change: StockChange) -> str:
        return badge(stock_change.get_status_display(), TONES[stock_change.status])

    def change(self, request: HttpRequest, stock_change: StockChange) -> HttpResponse:
        entries = stock_change.entries.select_related("variant").order_by("pk")[:ENTRIES_SHOWN]
        return self.render(
            request,
            "admin/inventory/stockchange/detail.html",
            title=stock_change,
            original=stock_change,
            sale=stock_change.sale,
            outcome=self.outcome(stock_change),
            entries=entries,
            more=stock_change.entries.count() - len(entries),
        )

    def export(self, request: HttpRequest, stock_change: StockChange) -> HttpResponseBase:
        rows = stock_change.entries.order_by("pk").values_list(
            "variant__sku", "units", "total_after"
        )
        header = ["sku", "units", "total afterwards"]
        return csv_response(f"stock-change-{stock_change.pk}.csv", header, rows.iterator())
