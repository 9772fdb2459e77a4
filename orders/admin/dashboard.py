"""A sale's live figures. None of them reads the orders, or takes a lock."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Sum
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from flashsale.db.heartbeat import sequencer_is_running
from inventory.models import Sale, Stock
from orders.messages import Reason
from orders.models import SaleTotals
from orders.reminders.models import Reminder
from orders.totals import by_status, orders_each_second, totals_of
from orders.worker.models import Worker

CHART_SECONDS = 120
VARIANTS_SHOWN = 30
REASONS = {
    Reason.SOLD_OUT: _("Sold out"),
    Reason.OVER_LIMIT: _("Over the buyer's limit"),
    Reason.NOT_OPEN: _("Before the opening"),
    Reason.CLOSED: _("After the close"),
    Reason.PAUSED: _("While paused"),
    Reason.WITHDRAWN: _("Not for sale"),
    Reason.PRICE_CHANGED: _("The price had risen"),
    Reason.BLOCKED: _("Blocked"),
    Reason.NOT_INVITED: _("Not invited"),
}


def figures(sale: Sale) -> dict[str, Any]:
    totals = totals_of(sale)
    statuses = by_status(totals)
    return {
        "sequencer_is_running": sequencer_is_running(),
        "backlog": Worker.objects.totals().backlog,
        "revenue": totals.revenue,
        "orders": statuses.total(),
        "statuses": statuses,
        "refusals": [
            (title, count) for why, title in REASONS.items() if (count := totals.outcomes.get(why))
        ],
        "coming": _coming(sale),
        "charts": _charts(totals),
        **_stock(sale),
    }


def _coming(sale: Sale) -> int:
    """How many have asked for a reminder. Nobody wants them counted in the rush."""
    return Reminder.objects.filter(sale=sale).count() if clock.now() < sale.opens_at else 0


def _stock(sale: Sale) -> dict[str, Any]:
    stock = Stock.objects.filter(variant__sale=sale)
    sums = {name: Sum(name, default=0) for name in ("total", "available", "held", "sold")}
    totals = stock.aggregate(variants=Count("pk"), **sums)
    order = ["pk"] if totals["variants"] <= VARIANTS_SHOWN else [F("available") - F("total"), "pk"]
    shown = list(stock.order_by(*order).values_list("pk", flat=True)[:VARIANTS_SHOWN])
    rows = Stock.objects.select_related("variant__product").in_bulk(shown)
    return {"stock": totals, "rows": [rows[pk] for pk in shown if pk in rows]}


def _charts(present: SaleTotals) -> list[dict[str, Any]]:
    """The last two minutes; and the opening, once it has left those."""
    window = timedelta(seconds=CHART_SECONDS)
    start = clock.now().replace(microsecond=0) + timedelta(seconds=1) - window
    recent = _chart(present, _("Orders a second, in the last two minutes"), start)
    opens_at = present.sale.opens_at.replace(microsecond=0)
    first = present.sale.tallies.filter(second__gte=opens_at).order_by("second").first() or present
    if not opens_at <= first.second < start:
        return [recent]
    opening = _chart(present, _("Orders a second, at the opening"), first.second)
    return [recent, opening] if present.second >= start else [opening]


def _chart(present: SaleTotals, title: object, start: datetime) -> dict[str, Any]:
    rates = orders_each_second(present, start, CHART_SECONDS)
    end = start + timedelta(seconds=CHART_SECONDS)
    peak = max(rates)
    bars = [(rate, max(1, 100 * rate // peak) if rate else 0) for rate in rates]
    return {"title": title, "bars": bars, "peak": peak, "start": start, "end": end}
