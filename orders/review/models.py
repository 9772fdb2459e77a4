"""Buyers who have something in common. `grouping` derives all of this from the orders."""

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from flashsale.accounts.buyers import MAX_BUYER_LENGTH
from inventory.models import Sale

ID_LENGTH = 32
# Nearly every group has one buyer, and is never shown.
IS_SHARED = Q(size__gt=1)


class Group(models.Model):
    """The buyers in one sale who share a trait, and have an entry, a waiting place or a win."""

    class Kind(models.TextChoices):
        DOMAIN = "domain", _("Mail domain")
        NETWORK = "network", _("Network")
        ADDRESS = "address", _("Postal address")
        CARD = "card", _("Card")

    id = models.CharField(primary_key=True, max_length=ID_LENGTH)  # a digest of sale and trait
    # No constraint, here or below: its check would wait for whoever has the sale's row locked.
    sale = models.ForeignKey(Sale, models.CASCADE, related_name="+", db_constraint=False)
    kind = models.CharField(max_length=10, choices=Kind)
    label = models.TextField()
    size = models.PositiveIntegerField()

    class Meta:
        verbose_name = _("group of buyers")
        verbose_name_plural = _("groups of buyers")
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["sale", "kind", "-size", "id"], condition=IS_SHARED, name="largest_groups"
            )
        ]

    def __str__(self) -> str:
        # Not the label, which the admin's history would keep beyond an erasure.
        return f"{self.get_kind_display()} {self.id[:8]}"


class Member(models.Model):
    id = models.BigAutoField(primary_key=True)
    group = models.ForeignKey(
        Group, models.DO_NOTHING, related_name="members", db_constraint=False, db_index=False
    )
    sale = models.ForeignKey(
        Sale, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    buyer = models.CharField(max_length=MAX_BUYER_LENGTH)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["buyer"], name="groups_of_buyer"),
            models.Index(fields=["group", "id"], name="members_of_group"),
        ]

    def __str__(self) -> str:
        return self.buyer


class Progress(models.Model):
    """One row. Whoever changes groups locks it first."""

    last_change = models.PositiveBigIntegerField(default=0)  # the last `Order.change` in them

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Grouped through change {self.last_change}"
