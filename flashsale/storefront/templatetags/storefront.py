from datetime import datetime, timedelta
from functools import cache

from babel import Locale, dates
from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext as _

from flashsale.storefront.searching import SIZE
from inventory.models import Sale
from inventory.money import format_money

register = template.Library()

_parse_locale = cache(Locale.parse)


@register.simple_tag
def shop() -> dict[str, object]:
    """A tag and not a context processor, since the cached pages are rendered with no request."""
    return {
        "name": settings.SHOP_NAME,
        "url": settings.SITE_URL,
        "sends_mail": settings.MAIL_IS_SET_UP,
        "logo_url": settings.SHOP_LOGO_URL,
        "terms_url": settings.SHOP_TERMS_URL,
        "privacy_url": settings.SHOP_PRIVACY_URL,
        "accent": settings.SHOP_ACCENT,
        "on_accent": _legible_on(settings.SHOP_ACCENT),
        "language": get_language(),
    }


@register.simple_tag
def languages() -> list[tuple[str, str]]:
    """Each one's code, and what it calls itself."""
    return [(code, _own_name(code)) for code, _ in settings.LANGUAGES]


register.filter("money", format_money)


@register.filter
def duration(seconds: int) -> str:
    """Never rounded up: 90 minutes to pay are not "2 hours"."""
    units = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
    unit = next(name for name, length in units if seconds % length == 0)
    length = timedelta(seconds=seconds)
    return dates.format_timedelta(length, unit, float("inf"), locale=_locale())  # type: ignore[arg-type]


@register.filter
def moment(when: datetime, sale: Sale) -> str:
    """In the sale's time zone, until a script puts it in the visitor's."""
    local = when.astimezone(sale.time_zone)
    day = dates.format_date(local, "medium", _locale())
    text = f"{day}, {dates.format_datetime(local, 'HH:mm z', locale=_locale())}"
    return format_html('<time datetime="{}">{}</time>', when.isoformat(), text)


@register.filter
def variant_name(label: str) -> str:
    """A label as it reads in a sentence: "Size 42", but plain "Moss green"."""
    return _("Size %(label)s") % {"label": label} if SIZE.fullmatch(label) else label


def _locale() -> Locale:
    return _parse_locale(to_locale(get_language() or settings.LANGUAGE_CODE))


def _own_name(language: str) -> str:
    name = _parse_locale(to_locale(language)).language_name or language
    return name[0].upper() + name[1:]


def _legible_on(colour: str) -> str:
    """Black or white, whichever has the higher contrast with it."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(colour[1:]))
    return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else "#fff"
