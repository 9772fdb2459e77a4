"""Money is exact, and has its currency's own number of decimals."""

from decimal import Decimal
from functools import lru_cache

from babel import numbers
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import get_language, to_locale
from django.utils.translation import gettext as _

# Fifteen digits in all are what SQLite keeps exactly.
MAX_DIGITS = 15
DECIMAL_PLACES = 3

_format_currency = lru_cache(maxsize=4096)(numbers.format_currency)


def decimals_of(currency: str) -> int:
    return numbers.get_currency_precision(currency)


@lru_cache(maxsize=4096)
def exact_price(amount: Decimal | None, currency: str) -> Decimal | None:
    """The amount as it is written in JSON: 19.90 for euros, 1990 for yen."""
    return None if amount is None else amount.quantize(Decimal(1).scaleb(-decimals_of(currency)))


def format_money(amount: Decimal, currency: str) -> str:
    """The amount as people read it, in the active language."""
    return _format_currency(
        amount, currency, locale=to_locale(get_language() or settings.LANGUAGE_CODE)
    )


def validate_currency(code: str) -> None:
    if not numbers.is_currency(code) or decimals_of(code) > DECIMAL_PLACES:
        raise ValidationError(_("Use a currency's three capital letters, such as EUR or USD."))


def validate_price(amount: Decimal, currency: str) -> None:
    if not amount.is_finite() or not 0 <= amount < 10 ** (MAX_DIGITS - DECIMAL_PLACES):
        raise ValidationError(_("A price is from 0 to 999,999,999,999."))
    if exact_price(amount, currency) != amount:
        raise ValidationError(
            _("A price in %(currency)s has at most %(decimals)d decimals."),
            params={"currency": currency, "decimals": decimals_of(currency)},
        )
