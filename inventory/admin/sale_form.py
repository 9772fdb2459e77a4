"""A sale's settings, in a merchant's own terms: the sale's local time, minutes and hours."""

from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    INPUT_CLASSES,
    UnfoldAdminDecimalFieldWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from flashsale.db import clock
from flashsale.web.admin import OnlyChangesForm
from inventory.models import Sale
from inventory.models.sale import MAX_HOLD_SECONDS
from inventory.money import exact_price

MINUTE, HOUR = 60, 3600
TIMES = ("opens_at", "early_opens_at", "closes_at")


class ClockField(forms.DateTimeField):
    """What the clock on a wall shows. Its form knows which wall."""

    def __init__(self, **kwargs: Any) -> None:
        attributes = {"type": "datetime-local", "class": " ".join(INPUT_CLASSES)}
        super().__init__(widget=forms.DateTimeInput(attributes, "%Y-%m-%dT%H:%M"), **kwargs)

    def to_python(self, value: Any) -> datetime | None:
        with timezone.override(UTC):  # where no time is skipped or repeated
            parsed: datetime | None = super().to_python(value)
        if parsed and not 2000 <= parsed.year < 3000:
            raise ValidationError(_("Check the year."))
        return parsed and parsed.replace(tzinfo=None)


class SpanField(forms.DecimalField):
    """Typed in minutes or hours, and stored in seconds."""

    widget = UnfoldAdminDecimalFieldWidget

    def __init__(self, unit_seconds: int, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_HOLD_SECONDS // unit_seconds, **kwargs)
        self.unit_seconds = unit_seconds

    def in_units(self, seconds: int) -> str:
        return f"{round(Decimal(seconds) / self.unit_seconds, 4).normalize():f}"

    def clean(self, value: Any) -> int | None:
        units = super().clean(value)
        return None if units is None else round(units * self.unit_seconds)


class TimeZoneSelect(forms.Select):
    template_name = "inventory/time_zones.html"


def moment_at(clock: datetime, zone: tzinfo) -> datetime:
    """Refuses a time that a clock change skips or repeats."""
    first, second = clock.replace(tzinfo=zone, fold=0), clock.replace(tzinfo=zone, fold=1)
    if (shift := second.timestamp() - first.timestamp()) == 0:
        return first.astimezone(UTC)
    raise ValidationError(
        _("%(time)s does not exist in %(zone)s on that day: the clocks go forward and skip it.")
        if shift < 0
        else _("%(time)s comes twice in %(zone)s on that day: the clocks go back. Pick another."),
        params={"time": f"{clock:%H:%M}", "zone": zone},
    )


def clock_in(zone: tzinfo, moment: datetime | None) -> datetime | None:
    return moment and moment.astimezone(zone).replace(tzinfo=None, second=0, microsecond=0)


class SaleForm(OnlyChangesForm):
    opens_at = ClockField(label=_("Opens"), help_text=_("In the sale's time zone."))
    early_opens_at = ClockField(
        label=_("Opens for the invited"),
        required=False,
        help_text=_("Empty: no early access. With a draw, any earlier time has them drawn first."),
    )
    closes_at = ClockField(
        label=_("Closes"), required=False, help_text=_("Empty: it stays open until you end it.")
    )
    hold_seconds = SpanField(
        MINUTE,
        label=_("Minutes to pay"),
        required=False,
        help_text=_("A win that is not paid in time goes back on sale. Empty: wins are final."),
    )
    promoted_hold_seconds = SpanField(
        HOUR,
        label=_("Hours to pay, from the waiting list"),
        help_text=_("Longer, since the buyer may be asleep. Never less than the usual time."),
    )
    max_extension_seconds = SpanField(
        MINUTE,
        label=_("Extra minutes while paying"),
        help_text=_("The most that your own checkout can extend a hold by. Stripe's cannot."),
    )

    class Meta:
        labels = {"slug": _("Web address")}
        help_texts = {
            "slug": _("Its last part, after /sales/. Fixed once the sale is published."),
            "currency": _("Three letters, such as EUR. Fixed once the sale is published."),
            "time_zone": _("The times below are in this zone, wherever you are yourself."),
            "sale_limit_per_buyer": _("Units of all products together. Empty for no limit."),
            "draw": _(
                "Orders placed between publication and the opening are decided by lot, not by "
                "speed. Only shoppers who have signed in can enter."
            ),
            "postage": _("Added to each order that is paid with Stripe."),
        }
        field_classes = {"checkout_url": partial(forms.URLField, assume_scheme="https")}
        widgets = {
            "description": UnfoldAdminTextareaWidget({"rows": 3}),
            "time_zone": TimeZoneSelect({"class": " ".join(INPUT_CLASSES)}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        sale = self.instance
        if not sale.pk:
            sale.opens_at = (sale.opens_at + timedelta(days=1)).replace(minute=0)
        self.initial["postage"] = exact_price(Decimal(sale.postage), sale.currency)
        for name, field in self.fields.items():
            value = getattr(sale, name)
            if isinstance(field, ClockField):
                self.initial[name] = clock_in(sale.time_zone, value)
            elif isinstance(field, SpanField) and value is not None:
                self.initial[name] = field.in_units(value)
        if sale.drawn_at and "opens_at" in self.fields:
            self.fields["opens_at"].help_text = _("Fixed, since the draw has taken place.")

    @property
    def changed_data(self) -> list[str]:
        changed = super().changed_data
        if "time_zone" in changed:  # the same clock time is now another moment
            return list(dict.fromkeys([*changed, *TIMES]))
        return changed

    def clean_currency(self) -> str:
        return str(self.cleaned_data["currency"]).upper()

    def clean(self) -> dict[str, Any]:
        zone = self.cleaned_data.get("time_zone") or self.instance.time_zone
        for name in TIMES:
            clock = self.cleaned_data.get(name)
            if clock and (name in self.changed_data or not self.instance.pk):
                try:
                    self.cleaned_data[name] = moment_at(clock, zone)
                except ValidationError as error:
                    self.add_error(name, error)
        return super().clean()


class DuplicateForm(forms.ModelForm[Sale]):
    starts = ClockField(label=_("Opens"))

    class Meta:
        model = Sale
        fields = ["name", "slug"]
        labels = SaleForm.Meta.labels
        widgets = dict.fromkeys(fields, UnfoldAdminTextInputWidget)

    def __init__(self, data: Any, original: Sale) -> None:
        self.zone = original.time_zone
        opens_at = max(original.opens_at, clock.now() + timedelta(days=1))
        initial = {
            "name": _("%(name)s (copy)") % {"name": original.name},
            "slug": f"{original.slug}-copy",
            "starts": clock_in(self.zone, opens_at),
        }
        super().__init__(data, initial=initial)
        self.fields["starts"].help_text = _("In %(zone)s.") % {"zone": self.zone}

    def clean_starts(self) -> datetime:
        return moment_at(self.cleaned_data["starts"], self.zone)
