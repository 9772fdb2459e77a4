"""Orders and what belongs to them. Only the sequencer writes their states."""

from collections.abc import Collection
from decimal import Decimal
from enum import StrEnum
from functools import reduce
from operator import or_
from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast
from django.utils.translation import gettext_lazy as _

from flashsale.accounts.buyers import MAX_BUYER_LENGTH, MAX_NAME_LENGTH, BuyerKind, kind_of
from flashsale.db.bulk import BulkQuerySet
from flashsale.db.lookups import Among
from inventory.models import Sale, Variant
from inventory.money import DECIMAL_PLACES, MAX_DIGITS
from orders.fields import HexIdField
from orders.ids import id_range
from orders.messages import Action, PaymentStatus, Reason, Status


def choices(members: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.value.replace("_", " ").capitalize()) for member in members]


def total_of(price: Decimal | None, quantity: int) -> Decimal | None:
    """What an order's goods cost, if it has a price."""
    return None if price is None else price * quantity


def claim_key(sale_id: int, buyer: str) -> str:
    return f"{sale_id} {buyer}"


# The same in SQL. As one value, it finds each buyer in one sale with a single step into the index,
# and gives a planner with stale statistics no way to read all of the sale's orders instead.
CLAIM_KEY = models.Func(
    Cast("sale", models.TextField()),
    "buyer",
    arg_joiner=" || ' ' || ",
    output_field=models.TextField(),
    template="(%(expressions)s)",
)
# These can pile up without limit. Not as one IN, which SQLite could not match to a partial index.
MAY_CLAIM = ~Q(status="refused") & ~Q(status="cancelled") & ~Q(status="expired")


class OrderQuerySet(BulkQuerySet["Order"]):
    def decided(self) -> "OrderQuerySet":
        """Leaves out those stored only to keep their turn while their sale is busy."""
        return self.exclude(status=Status.PENDING.value)

    def claiming(self, claim_keys: Collection[str]) -> "OrderQuerySet":
        """Those that may count towards these buyers' limits in these sales."""
        return self.filter(MAY_CLAIM).filter(Among(CLAIM_KEY, claim_keys))

    def of_buyer(self, buyer: str) -> "OrderQuerySet":
        """For one. `orders.buyers` finds those of many."""
        return self.filter(is_of_buyer(buyer))


class Order(models.Model):
    id = HexIdField(primary_key=True, editable=False)
    # No constraints: checking them costs PostgreSQL more than the insert does, and what was once
    # published cannot be deleted anyway.
    sale = models.ForeignKey(
        Sale, models.PROTECT, related_name="orders", db_constraint=False, db_index=False
    )
    variant = models.ForeignKey(
        Variant, models.DO_NOTHING, related_name="orders", db_constraint=False, db_index=False
    )
    buyer = models.CharField(_("buyer"), max_length=MAX_BUYER_LENGTH)
    quantity = models.PositiveIntegerField(_("quantity"))
    waitlist = models.BooleanField(_("would wait"), default=False)
    received_at = models.DateTimeField(_("received"))
    max_price = models.DecimalField(max_digits=MAX_DIGITS, decimal_places=DECIMAL_PLACES, null=True)

    status = models.CharField(_("status"), max_length=10, choices=choices(Status))
    reason = models.CharField(_("reason"), max_length=20, choices=choices(Reason), blank=True)
    position = models.PositiveBigIntegerField(_("position"), null=True)
    version = models.PositiveIntegerField(default=1)
    # The number of its latest change among all orders' changes, which commit in this order.
    change = models.PositiveBigIntegerField(unique=True)
    price = models.DecimalField(
        _("unit price"), max_digits=MAX_DIGITS, decimal_places=DECIMAL_PLACES, null=True
    )
    expires_at = models.DateTimeField(_("pay by"), null=True)
    extendable_until = models.DateTimeField(null=True)
    draw_rank = models.BigIntegerField(null=True)  # as secret as the sale's seed

    objects = OrderQuerySet.as_manager()

    class Meta:
        verbose_name = _("order")
        indexes = [
            models.Index(fields=["sale", "status", "change"], name="order_by_status"),
            models.Index(CLAIM_KEY, condition=MAY_CLAIM, name="order_claims"),
            models.Index(
                fields=["sale", "expires_at"], condition=Q(status="held"), name="order_holds"
            ),
            models.Index(
                fields=["variant", "position"], condition=Q(status="waiting"), name="order_waiting"
            ),
            models.Index(
                fields=["sale", "draw_rank", "id"], condition=Q(status="entered"), name="order_draw"
            ),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(quantity__gte=1), name="order_has_units"),
            models.CheckConstraint(
                condition=~Q(status="held") | Q(expires_at__isnull=False), name="hold_has_deadline"
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def total(self) -> Decimal | None:
        return total_of(self.price, self.quantity)

    @property
    def total_with_postage(self) -> Decimal | None:
        return None if self.total is None else self.total + self.sale.postage


class Adoption(models.Model):
    """An account that took over a guest's orders, whose ids still begin with the guest's tag."""

    account = models.CharField(max_length=MAX_BUYER_LENGTH)
    guest = models.CharField(max_length=MAX_BUYER_LENGTH)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["account", "guest"], name="adopted_once")]

    def __str__(self) -> str:
        return f"{self.guest} became {self.account}"


def id_ranges_of(buyers: Collection[str]) -> set[tuple[str, str, str]]:
    """Each buyer with the bounds within which ids of their orders lie. One may have several."""
    tagged_as = [(buyer, buyer) for buyer in buyers]
    if accounts := [buyer for buyer in buyers if kind_of(buyer) == BuyerKind.ACCOUNT]:
        adoptions = Adoption.objects.filter(account__among=accounts)
        tagged_as += adoptions.values_list("account", "guest")
    return {(buyer, *id_range(name)) for buyer, name in tagged_as}


def is_of_buyer(buyer: str) -> Q:
    ranges = [Q(id__range=(low, high)) for _, low, high in id_ranges_of([buyer])]
    return reduce(or_, ranges) & Q(buyer=buyer)


def forget_guests(buyer: str, order_ids: Collection[str], **kwargs: Any) -> None:
    # With the last of their orders, which could not be found without these.
    if not Order.objects.of_buyer(buyer).exclude(id__among=list(order_ids)).exists():
        Adoption.objects.filter(account=buyer).delete()


class Payment(models.Model):
    """Money that came in for an order, and whether it bought anything."""

    order = models.ForeignKey(Order, models.PROTECT, related_name="payments", db_index=False)
    reference = models.CharField(_("reference"), max_length=MAX_NAME_LENGTH, db_index=True)
    status = models.CharField(_("status"), max_length=10, choices=choices(PaymentStatus))
    recorded_at = models.DateTimeField(_("recorded"))

    class Meta:
        verbose_name = _("payment")
        indexes = [
            models.Index(fields=["id"], condition=Q(status="refund_due"), name="payments_owed_back")
        ]
        constraints = [
            models.UniqueConstraint(fields=["order", "reference"], name="payment_counts_once")
        ]

    def __str__(self) -> str:
        return self.reference


class AmendmentQuerySet(BulkQuerySet["Amendment"]):
    pass


class Amendment(models.Model):
    """A confirm, cancel, extension or refund that was asked for, and whether it was done."""

    id = HexIdField(primary_key=True, editable=False)
    # The order may never have been placed.
    order = models.ForeignKey(Order, models.CASCADE, related_name="amendments", db_constraint=False)
    action = models.CharField(_("action"), max_length=10, choices=choices(Action))
    by = models.CharField(_("who"), max_length=200)
    received_at = models.DateTimeField(_("when"))
    done = models.BooleanField(_("done"))

    objects = AmendmentQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.action} by {self.by}"


class Totals(models.Model):
    """What a sale's orders add up to at the end of a second, so that nobody counts millions."""

    second = models.DateTimeField()
    outcomes = models.JSONField()  # how many orders have each status; refusals by their reason
    revenue = models.DecimalField(max_digits=30, decimal_places=DECIMAL_PLACES)  # of the confirmed

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.order_count} orders by {self.second}"

    @property
    def order_count(self) -> int:
        return int(sum(self.outcomes.values()))


class SaleTotals(Totals):
    """The present."""

    # No constraint, here or below: its check would wait for whoever has the sale's row locked.
    sale = models.OneToOneField(
        Sale, models.CASCADE, primary_key=True, related_name="+", db_constraint=False
    )
    last_position = models.PositiveBigIntegerField()

    class Meta:
        default_permissions = ()


class Tally(Totals):
    """An earlier second in which an order changed. Only the dashboard's charts need these."""

    sale = models.ForeignKey(
        Sale, models.CASCADE, related_name="tallies", db_constraint=False, db_index=False
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["sale", "second"], name="one_tally_a_second")
        ]
