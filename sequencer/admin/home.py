"""The admin's first page: what needs attention, and the current sales."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from flashsale.db.heartbeat import sequencer_is_running
from inventory.models import Sale
from orders.admin.refunds import owed_back
from orders.totals import by_status, totals_of
from sequencer.models import ParkedCommand

SALES_SHOWN = 12


def home_page(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    may_see_sales = any(
        map(request.user.has_perm, ["inventory.view_sale", "inventory.change_sale"])
    )
    current = Sale.objects.filter(archived=False).order_by("-opens_at")
    totals_by_sale = {
        sale: totals_of(sale) for sale in current[: SALES_SHOWN if may_see_sales else 0]
    }
    return context | {
        "title": _("Home"),
        "may_see_sales": may_see_sales,
        "sales": [
            {"sale": sale, "revenue": totals.revenue, "statuses": by_status(totals)}
            for sale, totals in totals_by_sale.items()
        ],
        "sequencer_is_running": sequencer_is_running(),
        "mail_is_set_up": settings.MAIL_IS_SET_UP,
        "refunds_due": owed_back().count(),
        "parked": ParkedCommand.objects.count(),
    }
