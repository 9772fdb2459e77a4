"""Stripe's checkouts, and the "paid, to ship" export."""

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from flashsale.web.admin import ModelAdmin
from flashsale.web.exports import csv_response
from flashsale.web.links import badge
from inventory.models import Sale
from inventory.money import exact_price
from orders.ids import is_order_id
from orders.payments.models import Checkout
from orders.payments.settling import STEPS
from orders.payments.shipping import HEADER, rows_to_ship

State = Checkout.State
TONES = {
    State.PAID.value: "success",
    State.SETTLING.value: "info",
    State.REFUNDING.value: "warning",
    State.REFUND_FAILED.value: "danger",
}


@admin.register(Checkout)
class CheckoutAdmin(ModelAdmin):
    menu = ("Connections", "credit_card")
    list_display = ["created_at", "name", "email", "total", "outcome", "problem"]
    list_filter = ["state"]
    search_fields = ["email"]  # shows the box; see `get_search_results`
    search_help_text = _("An e-mail address, a payment reference or an order's id")
    ordering = ["-created_at"]
    fields = [
        "order", "outcome", "problem", "total", "payment_reference", "name", "email", "address",
        "created_at", "id",
    ]  # fmt: skip
    actions = ["try_again", "mark_given_back"]

    def get_urls(self) -> list[URLPattern]:
        export = self.admin_site.admin_view(self.to_ship)
        name = "payments_checkout_to_ship"
        return [path("to-ship/<int:sale_id>/", export, name=name), *super().get_urls()]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return obj is None and super().has_change_permission(request)  # actions, but no form

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def needing_attention(self) -> int:
        return Checkout.objects.filter(state=State.REFUND_FAILED).count()

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Checkout], search_term: str
    ) -> tuple[QuerySet[Checkout], bool]:
        term = search_term.strip()
        if is_order_id(term):
            return queryset.filter(order=term), False
        matches = Q(email=term.lower()) | Q(payment_reference=term) | Q(pk=term)
        return queryset.filter(matches) if term else queryset, False

    @admin.display(description=_("amount"))
    def total(self, checkout: Checkout) -> str:
        return f"{exact_price(checkout.amount, checkout.currency)} {checkout.currency}"

    @admin.display(description=_("state"))
    def outcome(self, checkout: Checkout) -> str:
        return badge(checkout.get_state_display(), TONES.get(checkout.state, ""))

    @admin.action(description=_("Ask Stripe again now"), permissions=["change"])
    def try_again(self, request: HttpRequest, checkouts: QuerySet[Checkout]) -> None:
        count = checkouts.filter(state__in=STEPS).update(due_at=clock.now(), attempts=0)
        messages.success(request, _("Checkouts to be looked at again: %d.") % count)

    @admin.action(description=_("Mark as given back another way"), permissions=["change"])
    def mark_given_back(self, request: HttpRequest, checkouts: QuerySet[Checkout]) -> None:
        failed = Checkout.objects.filter(pk__in=checkouts, state=State.REFUND_FAILED)
        count = failed.move(State.REFUNDED, due_at=None)
        messages.success(request, _("Failed refunds marked as given back: %d.") % count)

    def to_ship(self, request: HttpRequest, sale_id: int) -> HttpResponseBase:
        if not (self.has_view_permission(request) and request.user.has_perm("orders.view_order")):
            raise PermissionDenied
        sale = get_object_or_404(Sale, pk=sale_id)
        return csv_response(f"{sale.slug}-to-ship.csv", HEADER, rows_to_ship(sale))
