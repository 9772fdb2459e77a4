"""Payments that bought nothing. They are listed until they are marked refunded."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from flashsale.web.admin import ModelAdmin
from flashsale.web.links import link, url_of
from inventory.templatetags.backoffice import money, sale_time
from orders.messages import PaymentStatus
from orders.models import Payment


def owed_back() -> QuerySet[Payment]:
    return Payment.objects.filter(status=PaymentStatus.REFUND_DUE.value)


@admin.register(Payment)
class RefundAdmin(ModelAdmin):
    menu = ("Selling", "currency_exchange")
    menu_title = _("refunds due")
    menu_position = 3
    list_display = ["reference", "sale", "amount", "paid", "order_link"]
    list_display_links = None
    list_before_template = "admin/orders/refunds.html"
    fields = ["reference"]
    ordering = ["pk"]
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Payment]:
        return owed_back().prefetch_related("order__sale")

    def needing_attention(self) -> int:
        return owed_back().count()

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return request.user.has_perm("orders.view_order") or super().has_view_permission(request)

    def has_add_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    @admin.display(description=_("sale"))
    def sale(self, payment: Payment) -> str:
        return payment.order.sale.name

    @admin.display(description=_("order total, without postage"))
    def amount(self, payment: Payment) -> str:
        order = payment.order
        return money(order.total, order.sale)

    @admin.display(description=_("paid"))
    def paid(self, payment: Payment) -> str:
        return sale_time(payment.recorded_at, payment.order.sale)

    @admin.display(description="")
    def order_link(self, payment: Payment) -> str:
        return link(url_of(payment.order), _("Open the order"))
