"""The admin of sales, with what only the running system knows: orders, revenue, backlog."""

import time

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import URLPattern
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from flashsale.web.links import go_to, link, url_of
from inventory.admin.sales import SaleAdmin
from inventory.models import Sale
from inventory.templatetags.backoffice import money
from orders.admin.dashboard import figures
from orders.erasure import order_purge
from orders.totals import totals_of

REFRESH_SECONDS = 2
# However large the sale, an open dashboard takes at most a twentieth of one thread's time.
REST_AFTER_REFRESH = 20


@admin.register(Sale)
class LiveSaleAdmin(SaleAdmin):
    list_display = ["title", "state", "opens", "revenue"]
    list_display_links = None

    def get_urls(self) -> list[URLPattern]:
        return [
            self.page(self.dashboard, methods=["GET"]),
            self.page(self.figures, methods=["GET"]),
            self.page(self.purge, "orders.delete_order"),
            *super().get_urls(),
        ]

    @admin.display(description=gettext_lazy("name"), ordering="name")
    def title(self, sale: Sale) -> str:
        return link(url_of(sale, "dashboard"), sale.name)

    @admin.display(description=gettext_lazy("revenue"))
    def revenue(self, sale: Sale) -> str:
        return money(totals_of(sale).revenue, sale)

    def dashboard(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        return self.render(
            request, "admin/sequencer/dashboard.html", title=sale, sale=sale, **figures(sale)
        )

    def figures(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        started = time.monotonic()
        response = render(request, "admin/sequencer/figures.html", figures(sale) | {"sale": sale})
        rest = (time.monotonic() - started) * REST_AFTER_REFRESH
        response["Refresh-After"] = f"{max(REFRESH_SECONDS, rest):.1f}"
        return response

    def purge(self, request: HttpRequest, sale: Sale) -> HttpResponse:
        title = _("Purge refused orders")
        if request.method == "GET":
            text = _(
                "This deletes the sale's refused orders for good, to free space and to forget "
                "who tried. All other orders stay, and so do the dashboard's figures."
            )
            return self.ask(request, title, sale=sale, text=text, button=_("Purge"), danger=True)
        try:
            order_purge(sale)
        except ValidationError as error:
            messages.error(request, error.messages[0])
            return go_to(sale, "dashboard")
        self.log_change(request, sale, "Purged the refused orders")
        messages.success(
            request, _("The refused orders are being purged. You can close this page.")
        )
        return go_to(sale, "dashboard")
