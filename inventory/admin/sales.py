"""Setting a sale up, and the steps of its life: publish, pause, resume, archive, duplicate."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from flashsale.web.admin import ModelAdmin, posted
from flashsale.web.links import go_to
from inventory import readiness
from inventory.admin.invitations import InviteForm
from inventory.admin.ledger import report_change
from inventory.admin.sale_form import DuplicateForm, SaleForm
from inventory.copying import duplicate
from inventory.drafts import delete_draft
from inventory.importer.admin import LoadStockMixin
from inventory.invitations import invite
from inventory.models import Invitation, Sale
from inventory.templatetags.backoffice import sale_state, sale_time

CHANGE = "inventory.change_sale"
# Published, paused and archived are no fields, so that no form can undo them.
SECTIONS: dict[Any, Any] = {
    gettext_lazy("The sale"): ["name", "slug", "description", "currency"],
    gettext_lazy("When"): ["time_zone", "opens_at", "early_opens_at", "closes_at", "draw"],
    gettext_lazy("Who, and how many"): ["access", "limit_per_buyer", "sale_limit_per_buyer"],
    gettext_lazy("Paying"): [
        "hold_seconds", "max_extension_seconds", "takes_payment", "shipping_countries", "postage",
        "checkout_url",
    ],
    gettext_lazy("Waiting list"): ["waitlist_limit", "promoted_hold_seconds"],
}  # fmt: skip


class SaleAdmin(LoadStockMixin, ModelAdmin):
    menu = ("Selling", "sell")
    menu_position = 1
    form = SaleForm
    fieldsets = [(title, {"fields": fields}) for title, fields in SECTIONS.items()]
    change_form_outer_before_template = "admin/inventory/sale/heading.html"
    warn_unsaved_form = True
    list_filter = ["published", "archived"]
    search_fields = ["name", "slug"]
    ordering = ["archived", "-opens_at"]
    actions = None

    def get_urls(self) -> list[URLPattern]:
        one_click = (self.pause, self.resume, self.unpublish, self.restore)
        return [
            *(self.page(view, CHANGE, methods=["POST"]) for view in one_click),
            self.page(self.publish, CHANGE),
            self.page(self.archive, CHANGE),
            self.page(self.duplicate, "inventory.add_sale", "inventory.add_stockchange"),
            self.page(self.invite, "inventory.add_invitation"),
            self.page(self.discard, "inventory.delete_sale"),
            *super().get_urls(),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Sale | None = None) -> list[str]:
        return ["slug", "currency"] if obj and obj.published_at else []

    def get_prepopulated_fields(self, request: HttpRequest, obj: object = None) -> Any:
        return {} if obj else {"slug": ["name"]}

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False  # Django's page lists every variant; `discard` deletes a draft

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        context |= {"sale": context["original"], "show_save_and_add_another": False}
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Sale, form: SaleForm, change: bool) -> None:
        form.store()

    def response_post_save_change(self, request: HttpRequest, obj: Sale) -> HttpResponseRedirect:
        return go_to(obj, "dashboard")

    response_post_save_add = response_post_save_change

    def history_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        page = super().history_view(request, *args, **kwargs)
        if isinstance(page, TemplateResponse) and page.context_data:
            with timezone.override(page.context_data["object"].time_zone):
                page.render()
        return page

    @admin.display(description=gettext_lazy("state"))
    def state(self, sale: Sale) -> str:
        return sale_state(sale)

    @admin.display(description=gettext_lazy("opens"), ordering="opens_at")
    def opens(self, sale: Sale) -> str:
        return sale_time(sale.opens_at, sale)

    def publish(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        sale.published = True
        try:
            sale.clean()
        except ValidationError as error:
            messages.error(request, " ".join([_("It cannot be published yet."), *error.messages]))
            return go_to(sale)
        if request.method == "POST":
            return self._set(request, sale, _("The sale is published."), published=True)
        sale.refresh_from_db()
        offer = sale.variants.filter(archived=False, price__isnull=False)
        return self.render(
            request,
            "admin/inventory/sale/publish.html",
            title=_("Publish this sale?"),
            sale=sale,
            offer=offer.aggregate(variants=Count("pk"), units=Sum("stock__available", default=0)),
            warnings=(warnings := readiness.warnings(sale)),
            button=_("Publish anyway") if warnings else _("Publish"),
        )

    def unpublish(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        return self._set(request, sale, _("The sale is hidden from shoppers."), published=False)

    def pause(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        return self._set(request, sale, _("The sale is paused."), paused=True)

    def resume(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        return self._set(request, sale, _("The sale goes on."), paused=False)

    def archive(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        if request.method == "POST":
            return self._set(request, sale, _("The sale is archived."), archived=True)
        text = _("It leaves the shop and sells no more. Its orders stay, and you can restore it.")
        return self.ask(request, _("Archive this sale?"), sale=sale, text=text, button=_("Archive"))

    def restore(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        done = _("The sale is back, as a draft. Publish it to sell again.")
        return self._set(request, sale, done, archived=False, published=False)

    def duplicate(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        form = DuplicateForm(posted(request), sale)
        if not form.is_valid():
            text = _("The copy is a draft with the same settings, products and stock totals.")
            title = _("Duplicate this sale")
            return self.ask(request, title, sale=sale, text=text, form=form, button=_("Duplicate"))
        opens_at = form.cleaned_data["starts"]
        later = opens_at - sale.opens_at
        copy = duplicate(
            sale,
            slug=form.cleaned_data["slug"],
            by=request.user.get_username(),
            name=form.cleaned_data["name"],
            opens_at=opens_at,
            early_opens_at=sale.early_opens_at and sale.early_opens_at + later,
            closes_at=sale.closes_at and sale.closes_at + later,
        )
        self.log_addition(request, copy, f"Copied from {sale}")
        messages.success(request, _("This is the copy."))
        if stock_change := copy.stock_changes.first():
            report_change(request, stock_change)
        return go_to(copy, "dashboard")

    def invite(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        form = InviteForm(posted(request), request.FILES or None)
        if not form.is_valid():
            text = _("Nobody is mailed: tell them yourself. Sending a list again does no harm.")
            return self.ask(
                request, _("Invite"), sale=sale, text=text, form=form, button=_("Invite")
            )
        added = invite(sale.pk, form.invitees)
        counts = {"added": f"{added:,}", "known": f"{len(form.invitees) - added:,}"}
        done = _("Invitations added: %(added)s. Already there: %(known)s.") % counts
        self.log_change(request, sale, done)
        messages.success(request, done)
        return go_to(Invitation, "changelist", sale=sale.pk)

    def discard(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        if sale.published_at:
            messages.error(request, _("What was once published is archived, not deleted."))
            return go_to(sale, "dashboard")
        if request.method == "GET":
            text = _("Its products, stock and ledger go with it. This cannot be undone.")
            title = _("Delete this draft?")
            return self.ask(request, title, sale=sale, text=text, button=_("Delete"), danger=True)
        self.log_deletions(request, Sale.objects.filter(pk=sale.pk))
        delete_draft(sale)
        messages.success(request, _("The draft is deleted."))
        return go_to(Sale, "changelist")

    def _set(self, request: HttpRequest, sale: Sale, done: str, **fields: bool) -> HttpResponse:
        for name, value in fields.items():
            setattr(sale, name, value)
        sale.save(update_fields=fields)
        self.log_change(request, sale, done)
        messages.success(request, done)
        return go_to(sale, "dashboard")
