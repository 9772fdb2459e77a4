from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from orders.messages import encode


class Leader(models.Model):
    """The one row that says which sequencer may write, and how far it has come.

    Packages that may not import this read it through `flashsale.db.heartbeat`.
    """

    epoch = models.PositiveBigIntegerField(default=0)
    name = models.CharField(max_length=200, blank=True)
    heartbeat_at = models.DateTimeField(null=True)  # null once it has left
    last_change = models.PositiveBigIntegerField(default=0)  # see `Order.change`
    statistics = models.JSONField(default=dict)  # what the workers serve as the leader's metrics

    class Meta:
        db_table = "inventory_leader"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_leader")]

    def __str__(self) -> str:
        return f"{self.name}, epoch {self.epoch}"


class DeferredCommand(models.Model):
    """Taken off the queue while its sale was in trouble, and decided in its turn afterwards."""

    sale_id = models.BigIntegerField()  # 0 for one that concerns no known sale
    order_id = models.TextField(db_index=True)  # of a new order, by which to find its sale
    body = models.TextField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["sale_id", "id"], name="deferred_in_turn")]

    def __str__(self) -> str:
        return self.body


class ParkedCommandQuerySet(models.QuerySet["ParkedCommand"]):
    def replay(self) -> int:
        """Asks the sequencer to queue these again. Those that fail again are parked again."""
        return self.update(replaying=True)


class ParkedCommand(models.Model):
    """A frame that could not be read, or a command that could not be stored."""

    digest = models.CharField(max_length=64, unique=True)  # so that a redelivery parks it once
    body = models.BinaryField()
    is_frame = models.BooleanField(_("whole frame"), default=False)
    error = models.TextField(_("error"))
    parked_at = models.DateTimeField(_("parked"), default=clock.now)
    replaying = models.BooleanField(_("to be replayed"), default=False)

    objects = ParkedCommandQuerySet.as_manager()

    class Meta:
        verbose_name = _("parked command")
        indexes = [
            models.Index(fields=["id"], condition=models.Q(replaying=True), name="parked_to_replay")
        ]

    def __str__(self) -> str:
        return self.error[:80]

    @property
    def text(self) -> str:
        """The body on one line, with all but printable ASCII escaped."""
        return bytes(self.body).decode("latin-1").encode("unicode_escape").decode()


def discard_parked_orders(buyer: str, **kwargs: Any) -> None:
    # A whole frame holds other buyers' orders too, so it is left to the operator.
    bodies = ParkedCommand.objects.filter(is_frame=False).values_list("pk", "body")
    quoted = encode(buyer)
    theirs = [pk for pk, body in bodies.iterator() if quoted in bytes(body)]
    ParkedCommand.objects.filter(pk__in=theirs).delete()
