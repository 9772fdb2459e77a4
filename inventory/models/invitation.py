from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from flashsale.db.bulk import BulkQuerySet
from inventory.models.sale import Sale


class InvitationQuerySet(BulkQuerySet["Invitation"]):
    """Here so that mypy finds the manager when it reads `BulkQuerySet` from its cache."""


class Invitation(models.Model):
    """Lets somebody into a sale early, or at all. Make them with `inventory.invitations`."""

    class Kind(models.TextChoices):
        EMAIL = "email", _("E-mail address")
        BUYER = "buyer", _("Buyer")  # a shop's own, or anyone who has used a code
        CODE = "code", _("Code")

    # A digest of sale, kind and invitee, so that a whole batch is looked up by its keys.
    id = models.CharField(primary_key=True, max_length=32, editable=False)
    sale = models.ForeignKey(Sale, models.CASCADE, related_name="invitations", db_index=False)
    kind = models.CharField(_("kind"), max_length=5, choices=Kind)
    invitee = models.CharField(_("invitee"), max_length=254)  # a mailbox, a buyer id or a code
    # These two are a code's.
    max_buyers = models.PositiveIntegerField(_("most buyers"), default=0)
    buyers = models.PositiveIntegerField(_("buyers so far"), default=0)

    objects = InvitationQuerySet.as_manager()

    class Meta:
        verbose_name = _("invitation")
        indexes = [models.Index(fields=["sale", "id"], name="invitation_by_sale")]
        constraints = [
            models.CheckConstraint(
                condition=Q(buyers__lte=F("max_buyers")), name="code_not_overused"
            )
        ]

    def __str__(self) -> str:
        # Not the invitee, whom the admin's history would keep beyond an erasure.
        return str(_("Invitation %s") % self.pk[:8])
