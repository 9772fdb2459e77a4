"""The admin's pages for a stock file: upload, preview, progress."""

from io import BytesIO
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext as _

from flashsale.db.heartbeat import sequencer_is_running
from flashsale.web.problems import Problem
from inventory.files import stock_files
from inventory.importer.choices import UnreadableFile
from inventory.importer.files import MAX_FILE_BYTES, too_large
from inventory.importer.forms import PreviewForm, UploadForm, choices_from
from inventory.importer.plan import Outcome, Plan, make_plan
from inventory.models import Sale

ROWS_SHOWN = 100


class LoadStockMixin(admin.ModelAdmin[Sale]):
    def get_urls(self) -> list[URLPattern]:
        guard = permission_required("inventory.add_stockchange", raise_exception=True)
        pages = [
            path(
                f"<int:pk>/load-stock/{route}",
                self.admin_site.admin_view(guard(view)),
                name=f"inventory_sale_{name}",
            )
            for route, view, name in (
                ("", self.upload_view, "load_stock"),
                ("<uuid:upload>/", self.preview_file_view, "preview_stock"),
                ("<int:stock_change_id>/", self.progress_view, "stock_progress"),
            )
        ]
        return pages + super().get_urls()

    def upload_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        sale = get_object_or_404(Sale, pk=pk)
        form = UploadForm(request.POST or None, request.FILES or None)
        if form.is_valid():
            address = [pk, stock_files.keep(form.cleaned_data["file"])]
            mode = {"mode": form.cleaned_data["mode"]}
            return redirect(reverse("admin:inventory_sale_preview_stock", args=address, query=mode))
        context = {"form": form, "max_bytes": MAX_FILE_BYTES, "limit": too_large()}
        return self._importer_page(request, sale, "upload", context)

    def preview_file_view(self, request: HttpRequest, pk: int, upload: UUID) -> HttpResponse:
        sale = get_object_or_404(Sale, pk=pk)
        if stock_change := sale.stock_changes.filter(idempotency_key=str(upload)).first():
            return redirect("admin:inventory_sale_stock_progress", pk, stock_change.pk)
        data = request.POST or request.GET
        try:
            if (stored := stock_files.find(upload)) is None:
                raise UnreadableFile(_("That upload is no longer kept. Choose the file again."))
            plan = make_plan(sale, BytesIO(stored.content), choices_from(data))
        except UnreadableFile as error:
            messages.error(request, str(error))
            return redirect("admin:inventory_sale_load_stock", pk)
        if "apply" in request.POST:
            if plan.is_sound and plan.lines and plan.fingerprint() == request.POST["apply"]:
                return _apply(request, plan, upload, stored.name)
            messages.warning(
                request, _("Nothing was loaded, as the preview has changed. Look again.")
            )
        context = {"form": PreviewForm(plan, data), "file_name": stored.name, **_preview(plan)}
        return self._importer_page(request, sale, "preview", context)

    def progress_view(self, request: HttpRequest, pk: int, stock_change_id: int) -> HttpResponse:
        sale = get_object_or_404(Sale, pk=pk)
        stock_change = get_object_or_404(sale.stock_changes, pk=stock_change_id)
        errors = [[error["sku"], error["detail"]] for error in stock_change.errors]
        context = {
            "stock_change": stock_change,
            "percent": 100 * stock_change.lines_applied // stock_change.line_count,
            "running": sequencer_is_running(),
            "errors": _table([_("SKU"), _("Reason")], errors),
        }
        response = self._importer_page(request, sale, "progress", context)
        if stock_change.finished_at is None:
            response["Refresh"] = "1"
        return response

    def _importer_page(
        self, request: HttpRequest, sale: Sale, name: str, context: dict[str, Any]
    ) -> HttpResponse:
        shared = {"sale": sale, "title": _("Load a stock file")}
        context = self.admin_site.each_context(request) | shared | context
        return render(request, f"admin/importer/{name}.html", context)


def _apply(request: HttpRequest, plan: Plan, upload: UUID, file_name: str) -> HttpResponse:
    why = request.POST.get("note", "").replace("\0", "").strip()
    note = f"{why} ({file_name})" if why else file_name
    try:
        # The key makes a double click one stock change.
        stock_change = plan.apply(
            by=request.user.get_username(), note=note, idempotency_key=str(upload)
        )
    except Problem:
        stock_change = plan.sale.stock_changes.get(idempotency_key=str(upload))
    stock_files.discard(upload)
    return redirect("admin:inventory_sale_stock_progress", plan.sale.pk, stock_change.pk)


def _preview(plan: Plan) -> dict[str, Any]:
    skipped = [list(skip) for skip in plan.skipped[:ROWS_SHOWN]]
    faults = [
        [fault.row, fault.column, fault.value[:80], fault.reason]
        for fault in plan.faults[:ROWS_SHOWN]
    ]
    sections = [
        _section(_("New"), plan.new),
        _section(_("Changed"), plan.changed),
        _section(_("Unchanged"), plan.unchanged),
        (_("Skipped"), len(plan.skipped), _table([_("Row"), _("What"), _("Why")], skipped)),
    ]
    return {
        "plan": plan,
        "rows_shown": ROWS_SHOWN,
        "sections": sections,
        "faults": _table([_("Row"), _("Column"), _("Value"), _("What is wrong")], faults),
    }


def _section(title: str, outcomes: list[Outcome]) -> tuple[str, int, dict[str, Any]]:
    headers = [_("Row"), _("SKU"), _("Product"), _("Label"), _("Price"), _("Total")]
    rows = [outcome.cells() for outcome in outcomes[:ROWS_SHOWN]]
    return title, len(outcomes), _table(headers, rows)


def _table(headers: list[str], rows: list[list[Any]]) -> dict[str, Any]:
    return {"headers": headers, "rows": rows}
