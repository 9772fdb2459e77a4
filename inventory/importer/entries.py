"""What each row says about a variant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import chain
from typing import NamedTuple, TypeVar

import msgspec
from django.utils.translation import gettext as _

from inventory.importer.amounts import Amounts, BadAmount
from inventory.importer.choices import Choices, Remarks
from inventory.importer.columns import Columns
from inventory.importer.files import Table, first_text, text_of
from inventory.importer.workbook import DATE_MARK, Cell, Row

T = TypeVar("T")

NOT_FOR_SALE = {"variable", "grouped", "external", "configurable", "bundle"}
NO_LABEL = {"default title", "default", "default variant"}
SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
_TOTAL = r"((grand |sub)?total[se]?|summe|gesamt)"
_TOTALS = re.compile(rf"(?i)({_TOTAL}|sum)( (units|items|pieces|stock|qty|quantity|count))?[: ]*")
_LIKE_TOTALS = re.compile(rf"(?i){_TOTAL}([: ]|$)")
# Ways to keep a spreadsheet from dropping leading zeros: '0017 and ="0017".
_GUARDED = re.compile(r"'(\d.*)|=\"(.*)\"")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")
_SPLIT_NUMBER = re.compile(r"\D{0,4}[\d. ]*\d,\d[\d.]*\D{0,4}")
_POSITION = re.compile(r":\d+\s*(,\s*|$)")  # PrestaShop's "Blue:0, M:1"
_CONTROLS = dict.fromkeys([*range(32), 127], " ")


class Fault(NamedTuple):
    row: int
    column: str
    value: str
    reason: str

    def __str__(self) -> str:
        message = _("Row %(row)d, column “%(column)s”, value “%(value)s”: %(reason)s")
        return message % (self._asdict() | {"value": tidy(self.value[:80])})


class Skip(NamedTuple):
    row: int
    what: str
    reason: str


class Entry(msgspec.Struct, gc=False):
    row: int
    sku: str
    product: str | None
    label: str | None
    price: Decimal | None
    quantities: dict[str, int]  # by location, which is "" in a file that names none
    group: str  # names a new variant's product if nothing else does


def tidy(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(_CONTROLS)
    return " ".join(text.split())


class EntryReader:
    def __init__(
        self, table: Table, columns: Columns, currency: str, choices: Choices, remarks: Remarks
    ) -> None:
        self.faults: list[Fault] = []
        self.skipped: list[Skip] = []
        self.made_skus = 0
        self._table, self._columns, self._currency = table, columns, currency
        self._roles = roles = columns.roles
        self._quantity_columns = columns.quantities()
        quantities = chain(*map(table.cells, self._quantity_columns))
        prices = chain(
            *(table.cells(roles[role]) for role in ("price", "sale_price") if role in roles)
        )
        self._amounts = Amounts(quantities, prices, currency, choices, remarks)
        self._units = 0  # in the rows so far
        naming = ("sku", "name", "label", "handle", "parent")
        self._naming = [roles[role] for role in naming if role in roles] + columns.options
        self._has_positions = "position" in "".join(columns.taken_for("label")).lower()
        self._titles = self._titles_by_handle() if "handle" in roles else {}
        self._parents = self._names_by_reference() if "parent" in roles else {}
        self._children = self._variations() if "variations" in roles else {}
        self._in_default_view = {
            self._sku(row)
            for row in (table.rows if "store_view" in roles else ())
            if not self._text(row, "store_view")
        }

    def read(self) -> Iterator[Entry]:
        for number, row in enumerate(self._table.rows, self._table.first_row):
            if not (first := first_text(row)):
                continue
            sku, name = self._sku(row), self._text(row, "name")
            if reason := self._reason_to_skip(row, first, sku, name):
                self.skipped.append(Skip(number, sku or tidy(first[:80]), reason))
            elif self._is_sound(number, row, sku):
                entry = self._entry(number, row, sku, name)
                if entry:
                    yield entry

    def _reason_to_skip(self, row: Row, first: str, sku: str, name: str) -> str | None:
        kind = self._text(row, "kind").partition(",")[0]
        if kind in NOT_FOR_SALE:
            return _("A product of type “%s” is not sold itself.") % kind
        if sku in self._in_default_view and self._text(row, "store_view"):
            return _("It repeats a product for another store view.")
        if _TOTALS.fullmatch(first) and {sku, name} <= {first, ""}:
            return _("It is a row of totals.")
        return None

    def _is_sound(self, number: int, row: Row, sku: str) -> bool:
        width, faults = len(self._table.headers), len(self.faults)
        if len(row) > width and (extra := first_text(row[width:])):
            reason = _("The row has more cells than the header. Is a comma not in quotes?")
            self.faults.append(Fault(number, f"#{width + 1}", extra, reason))
        elif self._has_split_number(row):
            reason = _("Is a comma not in quotes? If this is a column of its own, give it a name.")
            self._fault(number, row, self._table.unnamed, reason)
        for column in self._naming:
            if row[column] in SPREADSHEET_ERRORS:
                self._fault(number, row, column, _("A formula has failed. Type the value instead."))
        if sku and str(row[self._roles["sku"]]).startswith(DATE_MARK):
            reason = _("A spreadsheet has made a date of this SKU. Type it again as text.")
            self._fault(number, row, self._roles["sku"], reason)
        if _ROUNDED.fullmatch(sku):
            reason = _("A spreadsheet has rounded this SKU. Format the column as text.")
            self._fault(number, row, self._roles["sku"], reason)
        if (currency := self._text(row, "currency")) and not self._amounts.is_currency(currency):
            reason = _("The sale is in %s.") % self._currency
            self._fault(number, row, self._roles["currency"], reason)
        return len(self.faults) == faults

    def _has_split_number(self, row: Row) -> bool:
        """As a bare 19,90 in the last named column is, by a comma that separates cells."""
        column = self._table.unnamed
        return bool(column and _SPLIT_NUMBER.fullmatch(f"{row[column - 1]},{row[column]}"))

    def _entry(self, number: int, row: Row, sku: str, name: str) -> Entry | None:
        faults = len(self.faults)
        quantities, price = self._quantities(number, row), self._price(number, row)
        if len(self.faults) > faults or self._is_totals(number, row, sku, name, quantities):
            return None
        options = self._options(row)
        handle, parent = self._text(row, "handle"), self._text(row, "parent")
        product, label = self._product_and_label(row, sku, name, options)
        if not sku:
            if not (quantities or price is not None or (options and handle)):
                reason = _("It has no SKU, quantity or price.")
                self.skipped.append(Skip(number, name or handle, reason))
                return None
            # In a list that somebody typed, a missing SKU is a slip. A shop's export may have none.
            exported = "sku" not in self._roles or self._text(row, "id") or parent
            if not (stem := handle or (_slug(product) if exported else "")):
                column = self._roles.get("sku", self._roles.get("name", 0))
                self._fault(number, row, column, _("A SKU is needed."))
                return None
            parts = [option for option in options if option.lower() not in NO_LABEL] or [label]
            sku = "-".join(filter(None, [stem, *map(_slug, parts)]))
            self.made_skus += 1
        return Entry(
            number, sku, product or None, label or None, price, quantities, handle or parent
        )

    def _is_totals(
        self, number: int, row: Row, sku: str, name: str, quantities: dict[str, int]
    ) -> bool:
        """For a row whose words leave it open, the sum decides."""
        units, like_totals = sum(quantities.values()), _LIKE_TOTALS.match(sku)
        adds_up = quantities and units == self._units
        if adds_up and (like_totals or _TOTALS.fullmatch(name) or self._is_nameless(row)):
            self.skipped.append(
                Skip(number, sku or name or str(units), _("It is a row of totals."))
            )
        elif like_totals:
            reason = _("It looks like totals, but does not add up. Delete it, or change the SKU.")
            self._fault(number, row, self._roles["sku"], reason)
        else:
            self._units += units
            return False
        return True

    def _is_nameless(self, row: Row) -> bool:
        return not any(text_of(row[column]) for column in self._naming)

    def _product_and_label(
        self, row: Row, sku: str, name: str, options: list[str]
    ) -> tuple[str, str]:
        if sku in self._children:
            return self._children[sku]
        label = self._text(row, "label")
        if self._has_positions:
            label = _POSITION.sub(" / ", label).removesuffix(" / ")
        label = label or " / ".join(options)
        if label.lower() in NO_LABEL or (label == "Regular" and "id" in self._roles):  # Square's
            label = ""
        if parent := self._text(row, "parent"):
            # WooCommerce calls a variation "Hoodie - Blue".
            return self._parents.get(parent) or name.rpartition(" - ")[0] or name, label
        return self._titles.get(self._text(row, "handle"), name), label

    def _options(self, row: Row) -> list[str]:
        if "kind" in self._roles and "parent" in self._roles and not self._text(row, "parent"):
            return []  # a simple product's attributes describe it, and are nothing to choose from
        return [text for column in self._columns.options if (text := tidy(text_of(row[column])))]

    def _quantities(self, number: int, row: Row) -> dict[str, int]:
        locations = self._columns.locations
        if "quantity" in self._roles:
            locations = {self._text(row, "location"): self._quantity_columns}
        return {
            location: quantity
            for location, columns in locations.items()
            for column in columns
            if (quantity := self._amount(number, row, column, self._amounts.quantity)) is not None
        }

    def _price(self, number: int, row: Row) -> Decimal | None:
        price = None
        if (column := self._roles.get("price")) is not None:
            price = self._amount(number, row, column, self._amounts.price)
        if (column := self._roles.get("sale_price")) is not None:
            # Some shops write 0 for "not reduced".
            price = self._amount(number, row, column, self._amounts.price) or price
        return price

    def _amount(
        self, number: int, row: Row, column: int, parse: Callable[[Cell], T | None]
    ) -> T | None:
        try:
            return parse(row[column])
        except BadAmount as error:
            self._fault(number, row, column, str(error))
            return None

    def _fault(self, number: int, row: Row, column: int, reason: str) -> None:
        self.faults.append(Fault(number, self._table.headers[column], text_of(row[column]), reason))

    def _text(self, row: Row, role: str) -> str:
        return tidy(text_of(row[self._roles[role]])) if role in self._roles else ""

    def _sku(self, row: Row) -> str:
        sku = self._text(row, "sku")
        if guarded := _GUARDED.fullmatch(sku):
            return guarded[1] or guarded[2]
        return sku

    def _titles_by_handle(self) -> dict[str, str]:
        titles: dict[str, str] = {}
        for row in self._table.rows:
            if (handle := self._text(row, "handle")) and (title := self._text(row, "name")):
                titles.setdefault(handle, title)
        # Here a name is what makes variants one product, with one limit for each buyer.
        uses = Counter(titles.values())
        return {
            handle: title if uses[title] == 1 else f"{title} ({handle})"
            for handle, title in titles.items()
        }

    def _names_by_reference(self) -> dict[str, str]:
        return {
            reference: self._text(row, "name")
            for row in self._table.rows
            for reference in (self._sku(row), f"id:{self._text(row, 'id')}")
        }

    def _variations(self) -> dict[str, tuple[str, str]]:
        """Product and label by SKU, from Magento's `sku=A-S,size=S|sku=A-M,size=M`."""
        children = {}
        for row in self._table.rows:
            for variation in filter(None, self._text(row, "variations").split("|")):
                values = dict(pair.partition("=")[::2] for pair in variation.split(","))
                sku = values.pop("sku", "")
                children[sku] = self._text(row, "name"), " / ".join(values.values())
        children.pop("", None)
        return children


def _slug(text: str) -> str:
    # Django's slugify would make one SKU of the sizes 10.5 and 105.
    return text.lower().replace(" / ", "-").replace(" ", "-")
