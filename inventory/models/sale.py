import hashlib
import secrets
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import connection, models, transaction
from django.db.models import F, Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from timezone_field import TimeZoneField

from flashsale.accounts.buyers import BuyerKind
from flashsale.db import clock
from inventory.money import (
    DECIMAL_PLACES,
    MAX_DIGITS,
    exact_price,
    validate_currency,
    validate_price,
)

MAX_HOLD_SECONDS = int(timedelta(days=30).total_seconds())
MAX_WAITLIST_LIMIT = 100_000

_BOOKKEEPING = (
    "draw_seed",
    "drawn_at",
    "published_at",
    "limits_changed_at",
    "purged_at",
    "revision",
)
_a_limit = [MinValueValidator(1), MaxValueValidator(1_000_000)]
_a_hold = [MinValueValidator(1), MaxValueValidator(MAX_HOLD_SECONDS)]


def new_draw_seed() -> str:
    return secrets.token_hex(32)


def shop_time_zone() -> str:
    return str(settings.TIME_ZONE)


class SaleQuerySet(models.QuerySet["Sale"]):
    def public(self) -> "SaleQuerySet":
        return self.filter(published=True, archived=False)

    def raise_revision(self, sale_id: int) -> int:
        """Tells the sequencer and the workers to look again. Call it in the same transaction.

        The row stays locked until that commits, so revisions become visible in their order.
        """
        sale = self.filter(pk=sale_id)
        sale.update(revision=F("revision") + 1)
        return int(sale.values_list("revision", flat=True).get())


def sales_stamp() -> tuple[Any, ...]:
    """A value that differs after any change to any sale. Polled often, so it skips the ORM."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT COUNT(*), MAX(id), SUM(revision) FROM inventory_sale")
        return tuple(cursor.fetchone())


class Sale(models.Model):
    """Change one with `save()`, never `update()`: saving is what tells the running system."""

    class Access(models.TextChoices):
        ACCOUNTS = "accounts", _("Shoppers who have signed in")
        GUESTS = "guests", _("Anyone, without signing in")
        INVITED = "invited", _("Only those who are invited")
        API = "api", _("Only through the shop's own server")

    name = models.CharField(_("name"), max_length=200)
    slug = models.SlugField(_("address"), max_length=80, unique=True)
    description = models.TextField(_("description"), max_length=5000, blank=True)
    currency = models.CharField(
        _("currency"), max_length=3, default="USD", validators=[validate_currency]
    )
    time_zone = TimeZoneField(_("time zone"), default=shop_time_zone)
    opens_at = models.DateTimeField(_("opens"), default=clock.now)
    early_opens_at = models.DateTimeField(_("opens for the invited"), null=True, blank=True)
    closes_at = models.DateTimeField(_("closes"), null=True, blank=True)
    published = models.BooleanField(_("published"), default=False)
    paused = models.BooleanField(_("paused"), default=False)
    archived = models.BooleanField(_("archived"), default=False)
    access = models.CharField(_("who may buy"), max_length=8, choices=Access, default="accounts")

    limit_per_buyer = models.PositiveIntegerField(
        _("limit per buyer and product"),
        default=1,
        null=True,
        blank=True,
        validators=_a_limit,
        help_text=_("Units of one product, over all its sizes. Empty for no limit."),
    )
    sale_limit_per_buyer = models.PositiveIntegerField(
        _("limit per buyer in the whole sale"), null=True, blank=True, validators=_a_limit
    )
    hold_seconds = models.PositiveIntegerField(
        _("seconds to pay"),
        null=True,
        blank=True,
        validators=_a_hold,
        help_text=_(
            "A win that is not paid in this time goes back on sale. Empty: wins are final."
        ),
    )
    promoted_hold_seconds = models.PositiveIntegerField(
        _("seconds to pay, from the waiting list"),
        default=12 * 3600,
        validators=_a_hold,
        help_text=_("Longer, since the buyer may be asleep. Never less than the usual time."),
    )
    max_extension_seconds = models.PositiveIntegerField(
        _("longest extension of a hold, in seconds"),
        default=1800,
        validators=[MaxValueValidator(MAX_HOLD_SECONDS)],
        help_text=_("How far past its first deadline the shop's server may extend a hold."),
    )
    waitlist_limit = models.PositiveIntegerField(
        _("places on each waiting list"),
        default=10_000,
        validators=[MaxValueValidator(MAX_WAITLIST_LIMIT)],
        help_text=_("For each variant. 0 for no waiting list."),
    )
    draw = models.BooleanField(
        _("open with a draw"),
        default=False,
        help_text=_("Orders placed before the opening are decided by lot, not by speed."),
    )

    takes_payment = models.BooleanField(_("take payment with Stripe"), default=False)
    shipping_countries = models.CharField(
        _("ships to"),
        max_length=1000,
        blank=True,
        validators=[
            RegexValidator(
                r"\A[A-Z]{2}(, ?[A-Z]{2})*\Z", _("Use country codes with commas, such as DE, AT.")
            )
        ],
        help_text=_("Country codes with commas, such as DE, AT. Empty if nothing is shipped."),
    )
    postage = models.DecimalField(
        _("postage"), max_digits=MAX_DIGITS, decimal_places=DECIMAL_PLACES, default=0
    )
    checkout_url = models.URLField(
        _("the shop's own checkout"),
        max_length=500,
        blank=True,
        validators=[RegexValidator(r"\Ahttps?://", _("Use an http or https address."))],
        help_text=_("Winners are sent here, with ?order= and their order's id."),
    )

    # A copy that a made-up crowd buys from. It is never listed, and tells nobody of its orders.
    rehearsal = models.BooleanField(default=False, editable=False)
    draw_seed = models.CharField(max_length=64, default=new_draw_seed, editable=False)
    drawn_at = models.DateTimeField(null=True, editable=False)
    published_at = models.DateTimeField(null=True, editable=False)
    limits_changed_at = models.DateTimeField(null=True, editable=False)
    purged_at = models.DateTimeField(null=True, editable=False)  # when its refusals were deleted
    revision = models.PositiveBigIntegerField(default=0, editable=False)

    objects = SaleQuerySet.as_manager()

    class Meta:
        verbose_name = _("sale")
        constraints = [
            models.CheckConstraint(
                condition=Q(closes_at=None) | Q(closes_at__gt=F("opens_at")),
                name="sale_closes_after_it_opens",
                violation_error_message=_("A sale must close after it opens."),
            ),
            models.CheckConstraint(
                condition=Q(early_opens_at=None) | Q(early_opens_at__lt=F("opens_at")),
                name="early_access_comes_first",
                violation_error_message=_("Early access must begin before the sale opens."),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @transaction.atomic
    def save(self, **kwargs: Any) -> None:
        stored = Sale.objects.select_for_update().filter(pk=self.pk).first() if self.pk else None
        now = clock.now()
        if stored:
            self._check_frozen_fields(stored)
            self._keep_bookkeeping(stored)
            if self._limits() != stored._limits():
                self.limits_changed_at = now
        else:
            self.draw_seed, self.drawn_at, self.published_at = new_draw_seed(), None, None
        if self.published and not self.published_at:
            self.published_at = now
        self.revision += 1
        if (fields := kwargs.get("update_fields")) is not None:
            kwargs["update_fields"] = {*fields, "published_at", "limits_changed_at", "revision"}
        super().save(**kwargs)
        if fields is None or "paused" in fields:
            if self.paused:
                self.pauses.get_or_create(ended_at=None, defaults={"started_at": now})
            else:
                self.pauses.filter(ended_at=None).update(ended_at=now)

    def get_absolute_url(self) -> str:
        return reverse("storefront:sale", args=[self.slug])

    def clean(self) -> None:
        if self.pk and (stored := Sale.objects.filter(pk=self.pk).first()):
            self._check_frozen_fields(stored)
            if self.currency != stored.currency:
                self._check_prices_fit_currency()
        if self.published and self.takes_payment and not self.hold_seconds:
            raise ValidationError(
                {"hold_seconds": _("A sale that takes payment needs a time to pay in.")}
            )
        if self.postage is not None:
            try:
                validate_price(Decimal(self.postage), self.currency)
            except ValidationError as error:
                raise ValidationError({"postage": error}) from None

    @property
    def draw_seed_hash(self) -> str:
        return hashlib.sha256(self.draw_seed.encode()).hexdigest()

    def admits(self, buyer_kind: str) -> bool:
        """Whether they may send an order. The sequencer then asks whether they are invited."""
        return (
            buyer_kind == BuyerKind.SHOP
            or self.access == Sale.Access.GUESTS
            or (self.access != Sale.Access.API and buyer_kind == BuyerKind.ACCOUNT)
        )

    @property
    def has_invitations(self) -> bool:
        """Whether being invited makes any difference."""
        return self.access == Sale.Access.INVITED or self.early_opens_at is not None

    def _limits(self) -> tuple[int | None, int | None]:
        return self.limit_per_buyer, self.sale_limit_per_buyer

    def _keep_bookkeeping(self, stored: "Sale") -> None:
        # This object may have been read before the sequencer or another merchant wrote these.
        for field in _BOOKKEEPING:
            setattr(self, field, getattr(stored, field))

    def _check_prices_fit_currency(self) -> None:
        for price in self.variants.values_list("price", flat=True).distinct():
            if exact_price(price, self.currency) != price:
                reason = _("Some prices have more decimals than this currency. Change them first.")
                raise ValidationError({"currency": reason})

    def _check_frozen_fields(self, stored: "Sale") -> None:
        frozen: dict[str, Any] = {}
        if stored.published_at:
            # Order ids are made from the slug, and orders' prices are in the currency.
            reason = _("This cannot change once the sale has been published.")
            frozen |= {"slug": reason, "currency": reason}
        if stored.drawn_at:
            reason = _("This cannot change once the draw has taken place.")
            frozen |= {"opens_at": reason, "early_opens_at": reason, "draw": reason}
        errors = {
            field: reason
            for field, reason in frozen.items()
            if getattr(self, field) != getattr(stored, field)
        }
        if errors:
            raise ValidationError(errors)


class Pause(models.Model):
    """When a sale was paused. An order is judged by when it came in, however late it is decided."""

    sale = models.ForeignKey(Sale, models.CASCADE, related_name="pauses")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Paused at {self.started_at}"
