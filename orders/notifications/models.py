"""Messages that wait to be sent, and where webhooks go."""

import secrets
from base64 import b64encode

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock
from flashsale.db.retrying import MAX_PROBLEM_LENGTH, Retried
from orders.fields import HexIdField
from orders.messages import Status
from orders.notifications.addresses import validate_endpoint_url

MAX_ENDPOINTS = 20
EVENTS: dict[Status, str] = {
    status: f"order.{status}" for status in Status if status is not Status.PENDING
}


def default_events() -> list[str]:
    # In a rush nearly every order is a refusal.
    return [event for status, event in EVENTS.items() if status is not Status.REFUSED]


def new_secret() -> str:
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()


class Endpoint(models.Model):
    # Not a URLField, whose own validator would repeat the complaints of ours.
    url = models.CharField(_("address"), max_length=500, validators=[validate_endpoint_url])
    events = models.JSONField(_("events"), default=default_events)
    active = models.BooleanField(
        _("active"), default=True, help_text=_("While it is off, no new events are kept for it.")
    )
    secret = models.CharField(_("signing secret"), default=new_secret, editable=False)
    created_at = models.DateTimeField(_("created"), default=clock.now, editable=False)

    class Meta:
        verbose_name = _("webhook endpoint")

    def __str__(self) -> str:
        return self.url

    def clean(self) -> None:
        if self._state.adding and Endpoint.objects.count() >= MAX_ENDPOINTS:
            raise ValidationError(_("There can be at most %d endpoints.") % MAX_ENDPOINTS)


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def resend(self) -> int:
        return self.update(status=Delivery.Status.PENDING, due_at=clock.now(), attempts=0)


class Delivery(Retried):
    """One webhook for one endpoint, and how its latest attempt went."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Failed")

    # No constraint: a batch must not fail because an endpoint was deleted meanwhile.
    endpoint = models.ForeignKey(
        Endpoint, models.CASCADE, related_name="deliveries", db_constraint=False
    )
    order_id = HexIdField(_("order"), db_index=True)
    version = models.PositiveIntegerField(_("version"))
    event = models.CharField(_("event"), max_length=20)
    body = models.TextField(_("body"))
    created_at = models.DateTimeField(_("created"))
    status = models.CharField(_("status"), max_length=10, choices=Status, default="pending")
    attempted_at = models.DateTimeField(_("last attempt"), null=True)
    answer = models.CharField(_("last answer"), max_length=MAX_PROBLEM_LENGTH, blank=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook deliveries")
        indexes = [
            models.Index(
                fields=["endpoint", "due_at"],
                condition=Q(due_at__isnull=False),
                name="deliveries_due",
            )
        ]

    def __str__(self) -> str:
        return f"{self.event} for {self.order_id}"

    @property
    def message_id(self) -> str:
        return f"msg_{self.order_id}_{self.version}"


class Mail(Retried):
    """A message that a shopper is yet to get. Address and words are found when it is sent."""

    class Kind(models.IntegerChoices):
        """In the order of sending: those who have a deadline to meet come first."""

        WON = 1
        PROMOTED = 2
        PAID = 3
        REFUNDED = 4
        EXPIRED = 5
        NOT_DRAWN = 6
        CALLED_OFF = 7

    order_id = HexIdField()
    kind = models.PositiveSmallIntegerField(choices=Kind)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["kind", "due_at"], name="mail_by_urgency")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} for {self.order_id}"


class MailPace(models.Model):
    """One row, through which all `deliver` processes keep to one rate."""

    free_at = models.DateTimeField(default=clock.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"No mail before {self.free_at}"
