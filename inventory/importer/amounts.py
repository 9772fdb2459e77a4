"""Quantities and prices, however the file writes its numbers."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

from babel import Locale, UnknownLocaleError
from babel.numbers import NumberFormatError, get_currency_symbol, parse_decimal
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from inventory.importer.choices import Choices, Remarks
from inventory.importer.files import text_of
from inventory.importer.workbook import Cell
from inventory.lines import MAX_UNITS
from inventory.money import exact_price, validate_price

_LOCALES = {"point": Locale("en"), "comma": Locale("de")}
# What shops write for "no value": Shopify, WooCommerce and Square in turn.
_BLANKS = {"", "not stocked", "parent", "variable"}
_NUMBER = re.compile(
    r"(?P<before>([^\d.,+-]|(?<=[a-z])\.)*+)\+?(?P<number>-?[\d.,]+(e[+-]?\d\d?)?)(?P<after>\D*)"
)
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NO_CENTS = re.compile(r"(?<=\d[.,])[-\N{EN DASH}\N{EM DASH}]+(?!\d)")  # 19,-
_LONGEST = 40


class BadAmount(Exception):
    pass


class Amounts:
    def __init__(
        self,
        quantities: Iterable[Cell],
        prices: Iterable[Cell],
        currency: str,
        choices: Choices,
        remarks: Remarks,
    ) -> None:
        """Given all the file's amounts, as `4,20` in one cell tells what `1.200` is in another."""
        self._currency = currency
        self._signs = signs_of(currency)
        self._prices: dict[Cell, Decimal | None] = {}
        self._decimal = _decimal_mark(quantities, prices, choices, remarks)

    def is_currency(self, text: str) -> bool:
        return _plain_sign(text) in self._signs

    def quantity(self, cell: Cell) -> int | None:
        if isinstance(cell, str) and len(cell) < 10 and cell.isdecimal():
            return int(cell)
        if isinstance(cell, float) and cell.is_integer() and 0 <= cell <= MAX_UNITS:
            return int(cell)
        if (number := self._number(cell, signs={""})) is None:
            return None
        if number < 0:
            raise BadAmount(_("A quantity cannot be negative."))
        if number > MAX_UNITS:
            raise BadAmount(_("A quantity is at most 1,000,000,000."))
        if number % 1:
            raise BadAmount(_("A quantity is a whole number."))
        return int(number)

    def price(self, cell: Cell) -> Decimal | None:
        if cell not in self._prices:
            if (number := self._number(cell, self._signs)) is not None:
                try:
                    validate_price(number, self._currency)
                except ValidationError as error:
                    raise BadAmount(error.messages[0]) from None
            self._prices[cell] = exact_price(number, self._currency)
        return self._prices[cell]

    def _number(self, cell: Cell, signs: set[str]) -> Decimal | None:
        text = text_of(cell)
        if not isinstance(cell, str):
            return Decimal(text)
        if text.lower() in _BLANKS:
            return None
        if parts := _split(text):
            number, sign = parts["number"], _plain_sign(parts["before"] + parts["after"])
            if sign not in signs and signs is self._signs:
                raise BadAmount(_("It is not an amount in %s.") % self._currency)
            unclear = _EITHER_WAY.fullmatch(number)
            if unclear and not self._decimal:
                return None  # it has been asked about
            mark = self._decimal if unclear else _mark_of(number) or "point"
            with suppress(NumberFormatError):
                if sign in signs:
                    return parse_decimal(number, _LOCALES[mark], strict=True)
        raise BadAmount(_("It is not a number."))


def _decimal_mark(
    quantities: Iterable[Cell], prices: Iterable[Cell], choices: Choices, remarks: Remarks
) -> str:
    """For numbers that can be read either way. Empty if the merchant has yet to say."""
    counts = _numbers_in(quantities)
    numbers = counts + _numbers_in(prices)
    unclear = next(filter(_EITHER_WAY.fullmatch, numbers), None)
    if unclear is None:
        return choices.decimal
    shown = _marks_shown(numbers)
    # A price of 19,90 is too little to make 1 of a quantity of 1,000.
    only_in_unclear_counts = set(map(_mark_of, counts)) - _marks_shown(counts)
    is_plain = len(shown) == 1 and shown.isdisjoint(only_in_unclear_counts)
    given = choices.decimal or (shown.pop() if is_plain else None)
    answers = {
        mark: f"{parse_decimal(unclear, locale).normalize():f}" for mark, locale in _LOCALES.items()
    }
    return remarks.ask("decimal", _("Which number is “%s”?") % unclear, answers, given) or ""


def _split(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    return _NUMBER.fullmatch(_NO_CENTS.sub("00", _SPACED_THOUSANDS.sub("", text)))


def _numbers_in(cells: Iterable[Cell]) -> list[str]:
    """Those that may have a mark in them."""
    texts = (
        cell for cell in dict.fromkeys(cells) if isinstance(cell, str) and not cell.isdecimal()
    )
    return [parts["number"] for text in texts if (parts := _split(text))]


def _marks_shown(numbers: list[str]) -> set[str]:
    return {_mark_of(number) for number in numbers if not _EITHER_WAY.fullmatch(number)} - {""}


def _mark_of(number: str) -> str:
    """The decimal mark that a number shows by itself, if any."""
    point, comma = number.rfind("."), number.rfind(",")
    if point == comma:
        return ""
    repeated = number.count(number[max(point, comma)]) > 1  # then it groups thousands
    return "point" if (point > comma) != repeated else "comma"


def signs_of(currency: str) -> set[str]:
    """What may stand beside an amount in this currency, in lower case."""
    signs = {"", currency, get_currency_symbol(currency, "en")}
    with suppress(UnknownLocaleError, ValueError):  # as it is written at home: $ for CAD, zł
        signs.add(get_currency_symbol(currency, Locale.parse(f"und_{currency[:2]}")))
    signs |= {sign + currency for sign in signs} | {currency[:2] + sign for sign in signs if sign}
    return {_plain_sign(sign) for sign in signs}


def _plain_sign(sign: str) -> str:
    return unicodedata.normalize("NFKC", sign).lower().replace(" ", "").strip(".")
