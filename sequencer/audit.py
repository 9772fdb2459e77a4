"""Checking the stock, the ledger, the orders and the payments against each other.

The database does the counting, so memory follows the number of variants and not of orders.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from django.db.models import Count, F, Max, Min, Q, Sum

from flashsale.accounts.models import Block, BlockedBuyer
from flashsale.db.deadlines import long_read
from inventory.invitations import invited_among
from inventory.models import LedgerEntry, Sale
from orders.messages import PaymentStatus, Reason, Status
from orders.models import Adoption, Order, Payment, SaleTotals
from orders.totals import Recount, recount, totals_of
from sequencer.book.batch import COUNTED
from sequencer.models import Leader

# One fault can spoil a million orders, and nobody would read that far.
MAX_NAMED = 100
# An order received this long after a change of limits was surely decided under the new ones,
# even if the change was slow to commit and the workers' clocks differ.
LIMITS_SETTLE = timedelta(seconds=5)
# By then the sequencer has voided a blocked buyer's orders, even among very many.
BLOCKS_SETTLE = timedelta(minutes=1)

# Only an order that was called off before its turn came ends without a position.
UNNUMBERED = (Status.PENDING, Status.ENTERED, Status.CANCELLED, Status.REFUND_DUE, Status.REFUNDED)


def audit(sale: Sale | None = None) -> list[str]:
    """A sentence for each mismatch in one sale, or in all. Safe while they are selling."""
    sales = Sale.objects.filter(pk=sale.pk) if sale else Sale.objects.order_by("pk")
    with long_read():
        return [f"{each.slug}: {mismatch}" for each in sales for mismatch in _mismatches(each)]


def _mismatches(sale: Sale) -> Iterator[str]:
    counted, totals = recount(sale), totals_of(sale)
    for found in (
        _check_stock(sale, counted),
        _check_totals(sale, totals, counted),
        _check_positions(sale, totals, counted),
        _check_payments(sale),
        _check_limits(sale),
        _check_prices(sale),
        _check_draw(sale),
        _check_blocks(sale),
        _check_invitations(sale),
    ):
        yield from islice(found, MAX_NAMED)
        if next(found, None):
            yield f"there are more of this kind than these {MAX_NAMED}"


def _check_stock(sale: Sale, counted: Recount) -> Iterator[str]:
    entries = LedgerEntry.objects.filter(variant__sale=sale)
    ledger = dict(entries.values_list("variant_id").annotate(Sum("units")))
    strays = {variant_id for variant_id, _ in counted.units}
    for pk, sku, total, available, held, sold in sale.variants.order_by("pk").values_list(
        "pk", "sku", "stock__total", "stock__available", "stock__held", "stock__sold"
    ):
        strays.discard(pk)
        if total is None:
            yield f"SKU {sku!r} has no counts"
            continue
        stocked = ledger.get(pk, 0)
        on_hold, bought = counted.units[pk, Status.HELD], counted.units[pk, Status.CONFIRMED]
        for name, stored, source, recounted in (
            ("in total", total, "the ledger gives", stocked),
            ("held", held, "its orders give", on_hold),
            ("sold", sold, "its orders give", bought),
            ("available", available, "ledger and orders give", stocked - on_hold - bought),
        ):
            if stored != recounted:
                yield f"SKU {sku!r} has {stored} {name}, but {source} {recounted}"
    for pk in sorted(strays):
        yield f"there are orders for variant {pk}, which is not in this sale"


def _purged(sale: Sale, totals: SaleTotals, counted: Recount) -> Counter[str]:
    """The refusals that are gone because the merchant has purged them, by reason."""
    if not sale.purged_at:
        return Counter()
    tallied = Counter({reason.value: totals.outcomes.get(reason, 0) for reason in Reason})
    return tallied - counted.outcomes


def _check_totals(sale: Sale, totals: SaleTotals, counted: Recount) -> Iterator[str]:
    outcomes = counted.outcomes + _purged(sale, totals, counted)
    for outcome in sorted({*outcomes, *totals.outcomes}):
        if (tallied := totals.outcomes.get(outcome, 0)) != outcomes[outcome]:
            yield f"the tally has {tallied} orders as {outcome}, but there are {outcomes[outcome]}"
    if totals.revenue != counted.revenue:
        yield f"the tally's revenue is {totals.revenue}, but the orders give {counted.revenue}"


def _check_positions(sale: Sale, totals: SaleTotals, counted: Recount) -> Iterator[str]:
    """Positions run from 1 without a gap, so a gap is a lost order."""
    found = sale.orders.aggregate(
        numbered=Count("position"),
        distinct=Count("position", distinct=True),
        last=Max("position", default=0),
        missed=Count("pk", filter=Q(position=None) & ~Q(status__in=UNNUMBERED)),
    )
    expected = totals.last_position - _purged(sale, totals, counted).total()
    if found["distinct"] != expected:
        yield f"{expected} positions were given out, but orders have {found['distinct']}"
    if found["last"] > totals.last_position:
        yield f"an order has position {found['last']}, but the last was {totals.last_position}"
    if found["missed"]:
        unnumbered = sale.orders.filter(position=None).exclude(status__in=UNNUMBERED)
        for pk, status in unnumbered.values_list("pk", "status")[: MAX_NAMED + 1]:
            yield f"order {pk} is {status}, but has no position"
    if found["distinct"] != found["numbered"]:
        uses = sale.orders.exclude(position=None).values_list("position").annotate(n=Count("pk"))
        for position, orders in uses.filter(n__gt=1)[: MAX_NAMED + 1]:
            yield f"{orders} orders share position {position}"


def _check_payments(sale: Sale) -> Iterator[str]:
    kept = Payment.objects.filter(order__sale=sale, status=PaymentStatus.KEPT)
    unearned = kept.exclude(order__status=Status.CONFIRMED)
    for pk, status in unearned.values_list("order_id", "order__status")[: MAX_NAMED + 1]:
        yield f"order {pk} is {status}, but a payment for it was kept"
    paid_twice = kept.values_list("order_id").annotate(n=Count("pk")).filter(n__gt=1)
    for pk, payments in paid_twice[: MAX_NAMED + 1]:
        yield f"order {pk} has {payments} kept payments"

    owed = Q(payments__status=PaymentStatus.REFUND_DUE)
    given_back = Q(payments__status=PaymentStatus.REFUNDED)
    for status, wrong, complaint in (
        (Status.REFUND_DUE, ~owed, "no payment is owed back"),
        (Status.REFUNDED, ~given_back, "no payment was refunded"),
        (Status.REFUNDED, owed, "a payment is still owed back"),
        (Status.CANCELLED, owed, "a payment is still owed back"),
    ):
        orders = Order.objects.filter(wrong, sale=sale, status=status).distinct()
        for pk in orders.values_list("pk", flat=True)[: MAX_NAMED + 1]:
            yield f"order {pk} is {status}, but {complaint}"


def _check_limits(sale: Sale) -> Iterator[str]:
    for limit, per in (
        (sale.limit_per_buyer, ["variant__product__name"]),
        (sale.sale_limit_per_buyer, []),
    ):
        if limit is None:
            continue
        claims = sale.orders.filter(status__in=COUNTED).values_list("buyer", *per)
        # What a guest and an account each had by right may together be more.
        claims = claims.exclude(buyer__in=Adoption.objects.values("account"))
        over = claims.annotate(units=Sum("quantity")).filter(units__gt=limit)
        if changed_at := sale.limits_changed_at:
            # A lowered limit takes nothing away: it binds those who have ordered since.
            over = over.alias(last=Max("received_at")).filter(last__gt=changed_at + LIMITS_SETTLE)
        for buyer, *product, units in over[: MAX_NAMED + 1]:
            what = repr(product[0]) if product else "the whole sale"
            yield f"buyer {buyer!r} has {units} units of {what}, but the limit is {limit}"


def _check_prices(sale: Sale) -> Iterator[str]:
    dearer = sale.orders.filter(status__in=COUNTED, price__gt=F("max_price"))
    for pk, price, accepted in dearer.values_list("pk", "price", "max_price")[: MAX_NAMED + 1]:
        yield f"order {pk} costs {price}, but its buyer accepted {accepted}"


def _check_draw(sale: Sale) -> Iterator[str]:
    """Among entries that asked for the same unit and would not wait, none won behind a loser."""
    entries = sale.orders.filter(draw_rank__isnull=False, waitlist=False)
    alike = entries.values_list("variant__sku", "quantity").annotate(
        last_winner=Max("draw_rank", filter=Q(status__in=COUNTED)),
        first_loser=Min("draw_rank", filter=Q(reason=Reason.SOLD_OUT)),
    )
    for sku, *_ in alike.filter(last_winner__gt=F("first_loser"))[: MAX_NAMED + 1]:
        yield f"SKU {sku!r} went to an entry of the draw although a luckier one had lost"


def _check_blocks(sale: Sale) -> Iterator[str]:
    last_beat = Leader.objects.values_list("heartbeat_at", flat=True).first()
    if last_beat is None:
        return
    settled = Block.objects.filter(created_at__lt=last_beat - BLOCKS_SETTLE)
    named = settled.filter(kind=Block.Kind.BUYER).values("value")
    caught = BlockedBuyer.objects.filter(block__in=settled).values("buyer")
    hopeful = sale.orders.filter(status__in=[Status.ENTERED, Status.WAITING])
    for buyers in (named, caught):
        rows = hopeful.filter(buyer__in=buyers).values_list("pk", "status")
        for pk, status in rows[: MAX_NAMED + 1]:
            yield f"order {pk} is {status}, but its buyer is blocked"


def _check_invitations(sale: Sale) -> Iterator[str]:
    """Only for a draw that is to come: decided orders stand, whatever has changed since."""
    ahead = sale.orders.filter(status=Status.ENTERED, draw_rank__lt=0)
    remaining = ahead.values_list("buyer", flat=True).iterator()
    while buyers := list(islice(remaining, 5000)):
        for buyer in sorted(set(buyers) - invited_among(sale.pk, buyers)):
            yield f"buyer {buyer!r} is to be drawn first, but is not invited"
