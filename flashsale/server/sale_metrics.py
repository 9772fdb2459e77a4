"""Metrics by sale. Only a few sales have them, since each adds its series to Prometheus."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import OuterRef, Subquery, Sum, Value
from django.db.models.functions import Coalesce, Least
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from flashsale.db import clock
from inventory.models import Sale, Stock
from orders.models import SaleTotals

MAX_SALES = 20
RECENTLY = timedelta(hours=1)
UNIT_STATES = ("available", "held", "sold")


def read_sale_metrics() -> Iterator[Metric]:
    sales = _liveliest_sales()
    yield _units(sales)

    orders = _family("orders", "A sale's orders by status; refusals by reason.", "outcome")
    revenue = _family("revenue", "The price of a sale's confirmed orders.", "currency")
    for totals in SaleTotals.objects.filter(sale__in=sales):
        sale = sales[totals.sale_id]
        revenue.add_metric([sale.slug, sale.currency], float(totals.revenue))
        for outcome, count in totals.outcomes.items():
            orders.add_metric([sale.slug, outcome], count)
    yield orders
    yield revenue


def _liveliest_sales() -> dict[int, Sale]:
    """The public sales in which an order changed last. One with none counts by its opening."""
    last_change = Subquery(SaleTotals.objects.filter(sale=OuterRef("pk")).values("second"))
    # An opening that is still to come must not push out a sale that is selling now.
    opening = Least("opens_at", Value(clock.now() - RECENTLY))
    sales = Sale.objects.public().order_by(Coalesce(last_change, opening).desc(), "opens_at")
    return {sale.pk: sale for sale in sales[:MAX_SALES]}


def _units(sales: dict[int, Sale]) -> Metric:
    units = _family("units", "A sale's units, over all its variants.", "state")
    stock = Stock.objects.filter(variant__sale__in=sales).values_list("variant__sale")
    for sale_id, *counts in stock.annotate(*(Sum(state) for state in UNIT_STATES)):
        for state, count in zip(UNIT_STATES, counts, strict=True):
            units.add_metric([sales[sale_id].slug, state], count)
    return units


def _family(name: str, meaning: str, label: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"flashsale_sale_{name}", meaning, labels=["sale", label])
