from datetime import datetime
from typing import Any

from django.db import models
from django.dispatch import receiver

from flashsale.accounts.buyers import shopper_ids
from flashsale.db.retrying import Retried
from inventory.models import Sale
from orders.signals import erasing_buyer


class Reminder(Retried):
    """A shopper's wish to be told of an opening. It has a `due_at` until the mail is sent."""

    # No constraint: its check would wait for whoever has the sale's row locked.
    sale = models.ForeignKey(
        Sale, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    shopper_id = models.BigIntegerField()
    is_early = models.BooleanField(default=False)  # whether the shopper is invited to come early
    sent_for = models.DateTimeField(null=True)  # the opening that the mail named

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["shopper_id", "sale"], name="one_reminder_a_sale")
        ]
        indexes = [
            models.Index(fields=["sale", "is_early", "due_at"], name="reminders_due"),
            models.Index(fields=["sale", "is_early", "sent_for"], name="reminders_sent"),
        ]

    def __str__(self) -> str:
        return f"Reminder {self.pk} of sale {self.sale_id}"


def opening_of(sale: Sale, is_early: bool) -> datetime:
    return sale.early_opens_at if is_early and sale.early_opens_at else sale.opens_at


@receiver(erasing_buyer)
def _forget_reminders(buyer: str, **kwargs: Any) -> None:
    Reminder.objects.filter(shopper_id__in=shopper_ids([buyer])).delete()
