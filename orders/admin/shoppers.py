"""Shoppers' accounts: finding one, closing it, and erasing it."""

from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from flashsale.accounts.buyers import BuyerKind, buyer_id, shopper_ids
from flashsale.accounts.mailboxes import readable
from flashsale.accounts.models import Block, Shopper
from flashsale.accounts.shoppers import deactivate, with_address
from flashsale.web.admin import ModelAdmin
from flashsale.web.links import badge, go_to, link, url_of
from orders.erasure import WHAT_ERASING_DOES, check_erasable, erase_buyer
from orders.models import Order


@admin.register(Shopper)
class ShopperAdmin(ModelAdmin):
    menu = ("People", "face")
    menu_position = 0
    list_display = ["address", "buyer", "state", "language", "created_at"]
    list_display_links = None
    fields = readonly_fields = list_display
    search_fields = ["email"]
    search_help_text = _("An e-mail address or part of one, or a buyer's id")
    list_filter = ["is_active"]
    ordering = ["-id"]
    sortable_by = ()

    def get_urls(self) -> list[URLPattern]:
        return [
            self.page(self.deactivate, "accounts.change_shopper"),
            self.page(self.reactivate, "accounts.change_shopper"),
            self.page(self.erase, "accounts.delete_shopper"),
            *super().get_urls(),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False  # Django's own deletion would leave their addresses on orders

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Shopper], search_term: str
    ) -> tuple[QuerySet[Shopper], bool]:
        term = search_term.strip()
        with suppress(ValidationError):  # it is no whole address
            if (found := queryset & with_address(term)).exists():
                return found, False
        ids = shopper_ids([term, buyer_id(BuyerKind.ACCOUNT, term)])
        if ids and (found := queryset.filter(pk__in=ids)).exists():
            return found, False
        return queryset.filter(email__icontains=term) if term else queryset, False

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description="")
        def links(shopper: Shopper) -> str:
            closing = ("deactivate", _("Deactivate"))
            page, text = closing if shopper.is_active else ("reactivate", _("Reactivate"))
            offered = {
                "orders.view_order": link(
                    url_of(Order, "changelist", q=shopper.buyer), _("Orders")
                ),
                "accounts.change_shopper": link(url_of(shopper, page), text),
                "accounts.add_block": link(url_of(Block, "add", who=shopper.buyer), _("Block")),
                "accounts.delete_shopper": link(url_of(shopper, "erase"), _("Erase")),
            }
            allowed = ([html] for needed, html in offered.items() if request.user.has_perm(needed))
            return format_html_join(" · ", "{}", allowed)

        return [*self.list_display, links]

    @admin.display(description=_("e-mail address"))
    def address(self, shopper: Shopper) -> str:
        return readable(shopper.email)

    @admin.display(description=_("state"))
    def state(self, shopper: Shopper) -> str:
        return badge(_("Active"), "success") if shopper.is_active else badge(_("Deactivated"))

    def deactivate(self, request: HttpRequest, shopper: Shopper) -> HttpResponse:
        if request.method == "GET":
            text = _(
                "They are signed out everywhere, and can neither sign in nor order. "
                "Their orders and draw entries stand until you cancel them."
            )
            return self._confirm(request, shopper, _("Deactivate"), text, danger=True)
        deactivate([shopper.buyer])
        self.log_change(request, shopper, "Deactivated")
        messages.success(request, _("The account is deactivated."))
        return go_to(Shopper, "changelist", q=shopper.buyer)

    def reactivate(self, request: HttpRequest, shopper: Shopper) -> HttpResponse:
        if request.method == "GET":
            return self._confirm(request, shopper, _("Reactivate"), _("They can sign in again."))
        Shopper.objects.filter(pk=shopper.pk).update(is_active=True)
        self.log_change(request, shopper, "Reactivated")
        messages.success(request, _("They can sign in again."))
        return go_to(Shopper, "changelist", q=shopper.buyer)

    def erase(self, request: HttpRequest, shopper: Shopper) -> HttpResponse:
        try:
            (erase_buyer if request.method == "POST" else check_erasable)(shopper.buyer)
        except ValidationError as error:
            messages.error(request, error.messages[0])
            return go_to(Shopper, "changelist", q=shopper.buyer)
        if request.method == "GET":
            return self._confirm(request, shopper, _("Erase"), WHAT_ERASING_DOES, danger=True)
        self.log_change(request, shopper, "Erased")
        messages.success(request, _("The buyer's personal data is erased."))
        return go_to(Shopper, "changelist")

    def _confirm(
        self,
        request: HttpRequest,
        shopper: Shopper,
        verb: object,
        text: object,
        danger: bool = False,
    ) -> HttpResponse:
        return self.ask(
            request,
            str(verb),
            subject=self.address(shopper),
            text=text,
            button=verb,
            danger=danger,
            back=url_of(Shopper, "changelist", q=shopper.buyer),
        )
