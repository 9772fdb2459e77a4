"""The list of orders, and each order's page. Nothing here writes an order's state."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from flashsale.accounts.shoppers import account_emails
from flashsale.web.admin import posted
from flashsale.web.exports import csv_response
from flashsale.web.links import badge, go_to, url_of
from inventory.admin.parts import PartOfSaleAdmin, SaleFilter, chosen_sale
from inventory.templatetags.backoffice import money, sale_time
from orders.admin.amending import PaymentForm, amend_and_report, cancel_and_report
from orders.admin.export import HEADER, export_rows
from orders.admin.finding import OrderList, matching
from orders.documents import STATUSES, documents
from orders.erasure import ERASED, WHAT_ERASING_DOES, check_erasable, erase_buyer
from orders.messages import Action, PaymentStatus, Status
from orders.models import Order, choices
from orders.totals import by_status, totals_of

CHANGE = "orders.change_order"
CANCELLABLE = {Status.HELD, Status.CONFIRMED, Status.WAITING, Status.ENTERED}
TONES = {
    "confirmed": "success", "held": "warning", "waiting": "info", "entered": "info",
    "refund_due": "danger",
}  # fmt: skip


class StatusFilter(admin.SimpleListFilter):
    title = gettext_lazy("status")
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
        return choices(Status)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Order]) -> QuerySet[Order]:
        if not self.value():
            return queryset
        if self.value() not in tuple(Status):
            raise IncorrectLookupParameters
        return queryset.filter(status=self.value())


@admin.register(Order)
class OrderAdmin(PartOfSaleAdmin):
    menu = ("Selling", "receipt_long")
    menu_position = 2
    list_display = ["number", "sale", "who", "what", "total", "outcome", "received"]
    list_filter = [SaleFilter, StatusFilter]
    list_before_template = "admin/orders/order/statuses.html"
    list_disable_select_all = True
    search_fields = ["id"]
    search_help_text = gettext_lazy("Order id, buyer, e-mail or payment reference")
    sortable_by = ()
    actions = ["cancel_selected"]

    def get_urls(self) -> list[URLPattern]:
        return [
            path("export/", self.admin_site.admin_view(self.export), name="orders_order_export"),
            self.page(self.change, methods=["GET"]),
            self.page(self.cancel, CHANGE),
            self.page(self.mark_paid, CHANGE),
            self.page(self.mark_refunded, CHANGE, methods=["POST"]),
            self.page(self.erase_buyer, "orders.delete_order"),
            *super().get_urls(),
        ]

    def has_add_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    has_delete_permission = has_add_permission

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        raise PermissionDenied  # Django's form, which would write the row

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        return lookup in ("sale", "status")  # any other would be ignored, or read every order

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[OrderList]:
        return OrderList

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Order], search_term: str
    ) -> tuple[QuerySet[Order], bool]:
        term = search_term.strip()
        return queryset.filter(matching(term)) if term else queryset, False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        sale = chosen_sale(request)
        counts = by_status(totals_of(sale)) if sale and not request.GET.get("q") else None
        if sale and counts and sale.purged_at:
            del counts[Status.REFUSED]
        statuses = [
            {"value": value, "title": title, "count": counts[value] if counts else None}
            for value, title in choices(Status)
            if counts is None or counts[value] or value == request.GET.get("status")
        ]
        return super().changelist_view(request, {"statuses": statuses})

    def for_display(self, orders: QuerySet[Order]) -> list[Any]:
        shown: list[Any] = list(orders.prefetch_related("sale", "variant__product"))
        emails = account_emails(order.buyer for order in shown)
        for order in shown:
            order.email = emails.get(order.buyer)
        return shown

    @admin.display(description=gettext_lazy("order"))
    def number(self, order: Order) -> str:
        return format_html('<span class="bo-code">{}…</span>', order.id[:12])

    @admin.display(description=gettext_lazy("buyer"))
    def who(self, order: Any) -> str:
        return _("Erased") if order.buyer.startswith(ERASED) else order.email or order.buyer

    @admin.display(description=gettext_lazy("item"))
    def what(self, order: Order) -> str:
        variant = order.variant
        name = ", ".join(filter(None, [variant.product.name, variant.label]))
        return f"{order.quantity} \N{MULTIPLICATION SIGN} {name}"

    @admin.display(description=gettext_lazy("total"))
    def total(self, order: Order) -> str:
        return money(order.total, order.sale)

    @admin.display(description=gettext_lazy("status"))
    def outcome(self, order: Order) -> str:
        text = ": ".join(filter(None, [order.get_status_display(), order.get_reason_display()]))
        return badge(text, TONES.get(order.status, ""))

    @admin.display(description=gettext_lazy("received"))
    def received(self, order: Order) -> str:
        return sale_time(order.received_at, order.sale)

    def export(self, request: HttpRequest) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            orders = self.get_changelist_instance(request).queryset
        except IncorrectLookupParameters:
            return go_to(Order, "changelist")
        sale = chosen_sale(request)
        return csv_response(
            f"orders-{sale.slug if sale else 'all'}.csv", HEADER, export_rows(orders)
        )

    def change(self, request: HttpRequest, order: Order) -> HttpResponse:
        [order] = self.for_display(Order.objects.filter(pk=order.pk))
        payments = list(order.payments.order_by("pk"))
        is_paid = any(payment.status == PaymentStatus.KEPT for payment in payments)
        payable = order.status in (Status.HELD, Status.EXPIRED, Status.CONFIRMED) and not is_paid
        waiting = documents(Order.objects.filter(pk=order.pk, status=Status.WAITING.value))
        return self.render(
            request,
            "admin/orders/order/detail.html",
            title=_("Order %(id)s") % {"id": order.id},
            original=order,
            order=order,
            sale=order.sale,
            shown={
                name: getattr(self, name)(order) for name in ("who", "what", "total", "outcome")
            },
            place=waiting[0].place if waiting else None,
            payments=payments,
            checkouts=order.checkouts.paid(),
            amendments=order.amendments.order_by("-received_at")[:50],
            may_mark_paid=payable,
            may_cancel=order.status in CANCELLABLE,
            is_erased=order.buyer.startswith(ERASED),
        )

    def cancel(self, request: HttpRequest, order: Order) -> HttpResponse:
        if not (seen := _statuses_seen(request, [order])):
            return self._ask_to_cancel(
                request, _("Cancel this order?"), [order], **self._about(order)
            )
        cancel_and_report(request, seen)
        return go_to(order)

    @admin.action(description=gettext_lazy("Cancel the selected orders"), permissions=["change"])
    def cancel_selected(self, request: HttpRequest, orders: QuerySet[Order]) -> HttpResponse | None:
        # Only those that were ticked: a forged "select all" must not reach millions.
        ticked = request.POST.getlist(ACTION_CHECKBOX_NAME)[: self.list_per_page]
        chosen = list(orders.filter(id__in=ticked).order_by())
        if seen := _statuses_seen(request, chosen):
            cancel_and_report(request, seen)
            return None
        hidden = [("action", "cancel_selected")]
        hidden += ((ACTION_CHECKBOX_NAME, order.id) for order in chosen)
        title = _("Cancel the selected orders (%(count)d)?") % {"count": len(chosen)}
        statuses = Counter(order.get_status_display() for order in chosen)
        subject = " · ".join(f"{status}: {count}" for status, count in statuses.items())
        back = request.get_full_path()
        return self._ask_to_cancel(request, title, chosen, hidden, subject=subject, back=back)

    def _ask_to_cancel(
        self,
        request: HttpRequest,
        title: str,
        orders: list[Order],
        hidden: Iterable[tuple[str, str]] = (),
        **context: Any,
    ) -> HttpResponse:
        text = _("Units go back on sale, and any payment is owed back. This cannot be undone.")
        hidden = [*hidden, *((f"status-{order.id}", order.status) for order in orders)]
        button = _("Yes, cancel")
        return self.ask(
            request, title, text=text, hidden=hidden, button=button, danger=True, **context
        )

    def mark_paid(self, request: HttpRequest, order: Order) -> HttpResponse:
        form = PaymentForm(posted(request))
        if form.is_valid():
            amend_and_report(request, order.id, Action.CONFIRM, form.cleaned_data["reference"])
            return go_to(order)
        text = _(
            "Do this once you have the money. If the hold has expired and the units are gone, "
            "the payment is recorded as owed back."
        )
        title, button = _("Mark this order paid"), _("Mark paid")
        return self.ask(request, title, text=text, form=form, button=button, **self._about(order))

    def mark_refunded(self, request: HttpRequest, order: Order) -> HttpResponse:
        form = PaymentForm(request.POST)
        if form.is_valid():
            amend_and_report(request, order.id, Action.REFUNDED, request.POST["reference"])
        return go_to(order)

    def erase_buyer(self, request: HttpRequest, order: Order) -> HttpResponse:
        try:
            (erase_buyer if request.method == "POST" else check_erasable)(order.buyer)
        except ValidationError as error:
            messages.error(request, error.messages[0])
            return go_to(Order, "changelist", q=order.buyer)
        if request.method == "POST":
            self.log_change(request, order, "Erased the buyer")
            messages.success(request, _("The buyer's personal data is erased."))
            return go_to(order)
        title, about = _("Erase this buyer's personal data?"), self._about(order)
        return self.ask(
            request, title, text=WHAT_ERASING_DOES, button=_("Erase"), danger=True, **about
        )

    def _about(self, order: Order) -> dict[str, Any]:
        [order] = self.for_display(Order.objects.filter(pk=order.pk))
        subject = " · ".join(
            [self.who(order), self.what(order), self.total(order), order.get_status_display()]
        )
        return {"subject": subject, "back": url_of(order)}


def _statuses_seen(request: HttpRequest, orders: list[Order]) -> dict[str, Status]:
    """What the question showed of each order. Empty if it has yet to be answered."""
    sent = {order.id: request.POST.get(f"status-{order.id}", "") for order in orders}
    return {pk: STATUSES[status] for pk, status in sent.items() if status in STATUSES}
