from collections.abc import Collection
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from flashsale.db.retrying import MAX_PROBLEM_LENGTH, Retried
from inventory.money import DECIMAL_PLACES
from orders.models import Order

ADDRESS_FIELDS = ("line1", "line2", "postal_code", "city", "region", "country")


class CheckoutQuerySet(models.QuerySet["Checkout"]):
    def paid(self) -> "CheckoutQuerySet":
        """Those through which money came in, whatever became of it."""
        return self.exclude(payment_reference="")

    def move(self, state: "Checkout.State", **fields: Any) -> int:
        """Filter by the states that they may leave: webhooks and `deliver` run side by side."""
        fresh = {"due_at": clock.now(), "attempts": 0, "problem": ""}
        return self.update(state=state, **fresh | fields)


class Checkout(Retried):
    """A Stripe Checkout page that was opened for an order, and who paid on it."""

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        ENDING = "ending", _("Being ended")
        ENDED = "ended", _("Ended, not charged")
        SETTLING = "settling", _("Waiting for the bank")
        PAID = "paid", _("Paid")
        REFUNDING = "refunding", _("Being refunded")
        REFUNDED = "refunded", _("Refunded")
        REFUND_FAILED = "refund_failed", _("Refund failed")

    id = models.CharField(_("Stripe's session"), primary_key=True, max_length=255)
    # No constraint: its check would lock the order against the sequencer.
    order = models.ForeignKey(Order, models.PROTECT, related_name="checkouts", db_constraint=False)
    state = models.CharField(_("state"), max_length=15, choices=State, default="open")
    url = models.TextField()
    amount = models.DecimalField(_("amount"), max_digits=30, decimal_places=DECIMAL_PLACES)
    currency = models.CharField(_("currency"), max_length=3)
    created_at = models.DateTimeField(_("opened"), default=clock.now, db_index=True)
    expires_at = models.DateTimeField()  # when Stripe ends it, if we have not
    payment_reference = models.CharField(_("payment reference"), blank=True, db_index=True)
    problem = models.CharField(_("problem"), max_length=MAX_PROBLEM_LENGTH, blank=True)

    email = models.CharField(_("e-mail"), blank=True, db_index=True)  # in lower case
    language = models.CharField(blank=True, db_default="")  # in which its page was asked for
    name = models.CharField(_("name"), blank=True)
    line1 = models.CharField(blank=True)
    line2 = models.CharField(blank=True)
    postal_code = models.CharField(blank=True)
    city = models.CharField(blank=True)
    region = models.CharField(blank=True)
    country = models.CharField(blank=True)
    card_fingerprint = models.CharField(blank=True, db_default="", default="")

    objects = CheckoutQuerySet.as_manager()

    class Meta:
        verbose_name = _("Stripe checkout")
        indexes = [
            models.Index(
                fields=["due_at"], condition=Q(due_at__isnull=False), name="checkouts_due"
            ),
            models.Index(fields=["id"], condition=Q(state="refund_failed"), name="refunds_failed"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["order"], condition=Q(state="open"), name="one_open_page_per_order"
            )
        ]

    def __str__(self) -> str:
        return self.payment_reference or self.id

    @property
    def address(self) -> str:
        return ", ".join(filter(None, (getattr(self, field) for field in ADDRESS_FIELDS)))


def erase_payers(order_ids: Collection[str], **kwargs: Any) -> None:
    blanks = dict.fromkeys(("email", "name", "card_fingerprint", *ADDRESS_FIELDS), "")
    Checkout.objects.filter(order__id__among=list(order_ids)).update(**blanks)
