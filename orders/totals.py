"""A sale's running totals, which spare us counting its orders, and the count that they spare."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, Max, Sum

from inventory.models import Sale
from orders.messages import LONG_AGO, Reason, Status
from orders.models import SaleTotals, Totals, total_of


@dataclass
class Recount:
    units: Counter[tuple[int, str]] = field(default_factory=Counter)  # by variant and status
    outcomes: Counter[str] = field(default_factory=Counter)
    revenue: Decimal = Decimal()
    last_position: int = 0


def totals_of(sale: Sale) -> SaleTotals:
    """A sale has no row until its first order. Should it lose the row, counting mends that."""
    if stored := SaleTotals.objects.filter(sale=sale).first():
        return stored
    counted = recount(sale)
    return SaleTotals(
        sale=sale,
        second=LONG_AGO,
        outcomes=dict(counted.outcomes),
        revenue=counted.revenue,
        last_position=counted.last_position,
    )


def recount(sale: Sale) -> Recount:
    counted = Recount()
    # Grouped by price too, since SQLite would multiply money as floating point.
    groups = sale.orders.values_list("variant_id", "status", "reason", "price")
    sums = groups.annotate(Count("pk"), Sum("quantity"), Max("position"))
    for variant_id, status, reason, price, orders, units, last_position in sums:
        counted.units[variant_id, status] += units
        counted.outcomes[reason or status] += orders
        counted.last_position = max(counted.last_position, last_position or 0)
        if status == Status.CONFIRMED:
            counted.revenue += total_of(price, units) or 0
    return counted


def by_status(totals: Totals) -> Counter[str]:
    counts = Counter[str]()
    for outcome, count in totals.outcomes.items():
        counts[Status.REFUSED if outcome in tuple(Reason) else outcome] += count
    return counts


def orders_each_second(present: SaleTotals, start: datetime, seconds: int) -> list[int]:
    end, tallies = start + timedelta(seconds=seconds), present.sale.tallies.order_by("second")
    before = tallies.filter(second__lt=start).last()
    within: list[Totals] = list(tallies.filter(second__gte=start, second__lt=end))
    if start <= present.second < end:
        within.append(present)
    rates, so_far = [0] * seconds, before.order_count if before else 0
    for totals in within:
        rates[int((totals.second - start).total_seconds())] = totals.order_count - so_far
        so_far = totals.order_count
    return rates
