from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from inventory.models.sale import Sale


class Stock(models.Model):
    """A variant's counts. Only the sequencer writes them."""

    variant = models.OneToOneField("inventory.Variant", models.CASCADE, primary_key=True)
    total = models.PositiveIntegerField(_("total"), default=0, editable=False)
    available = models.PositiveIntegerField(_("available"), default=0, editable=False)
    held = models.PositiveIntegerField(_("held"), default=0, editable=False)
    sold = models.PositiveIntegerField(_("sold"), default=0, editable=False)
    # Workers hear of counts from both broker and database, and keep the later.
    version = models.PositiveBigIntegerField(default=0, editable=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(total=F("available") + F("held") + F("sold")), name="stock_adds_up"
            )
        ]

    def __str__(self) -> str:
        return f"{self.available} of {self.total}"


class StockChange(models.Model):
    """A request to change stock, and what came of it. Make one with `changes.request_change`."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        APPLYING = "applying", _("Being applied")
        APPLIED = "applied", _("Applied")
        REFUSED = "refused", _("Refused")

    sale = models.ForeignKey(Sale, models.CASCADE, related_name="stock_changes")
    requested_by = models.CharField(_("who"), max_length=200)
    note = models.CharField(_("why"), max_length=500, blank=True)
    requested_at = models.DateTimeField(_("when"), default=clock.now)
    idempotency_key = models.CharField(max_length=255, blank=True)
    line_count = models.PositiveIntegerField(_("lines"))

    status = models.CharField(_("outcome"), max_length=8, choices=Status, default=Status.QUEUED)
    lines_applied = models.PositiveIntegerField(default=0)
    errors = models.JSONField(default=list)  # [{"sku": ..., "detail": ...}] for a refused one
    finished_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("stock change")
        indexes = [
            models.Index(fields=["sale"], condition=Q(finished_at=None), name="unfinished_changes")
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["sale", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="one_change_per_key",
            )
        ]

    def __str__(self) -> str:
        return _("Stock change %(number)s") % {"number": self.pk}


class StockChangeChunk(models.Model):
    """As many of a change's lines as the sequencer takes in one turn."""

    change = models.ForeignKey(StockChange, models.CASCADE, related_name="chunks", db_index=False)
    first_line = models.PositiveIntegerField()
    lines = models.TextField()  # `inventory.lines.Line`s, as JSON

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["change", "first_line"], name="chunks_in_order")
        ]

    def __str__(self) -> str:
        return f"Lines from {self.first_line}"


class LedgerEntry(models.Model):
    """Units that a change added to a variant, or withdrew. A variant's entries sum to its total."""

    change = models.ForeignKey(StockChange, models.CASCADE, related_name="entries")
    variant = models.ForeignKey("inventory.Variant", models.CASCADE, related_name="ledger")
    units = models.IntegerField(_("units"))
    total_after = models.PositiveIntegerField(_("total afterwards"))

    class Meta:
        verbose_name = _("ledger entry")
        verbose_name_plural = _("ledger entries")

    def __str__(self) -> str:
        return f"{self.units:+}"
