"""What a file would change in a sale, worked out without changing anything."""

import hashlib
from dataclasses import dataclass, field
from decimal import Decimal
from typing import BinaryIO, NamedTuple

import msgspec
from django.utils.translation import gettext as _
from msgspec.structs import astuple

from inventory.changes import line_errors, request_change
from inventory.importer.choices import ALL_LOCATIONS, Choices, Remarks
from inventory.importer.columns import Columns, find_columns
from inventory.importer.entries import Entry, EntryReader, Fault, Skip
from inventory.importer.files import read_table
from inventory.importer.merging import choose_location, merge_repeats
from inventory.lines import Line
from inventory.models import Sale, StockChange
from inventory.money import exact_price

_ROLE_OF_FIELD = {"product": "name", "total": "quantity", "add": "quantity"}


class State(msgspec.Struct, gc=False):
    """As much of a variant as a file can change."""

    product: str
    label: str
    price: Decimal | None
    total: int


class Outcome(msgspec.Struct, gc=False):
    row: int
    line: Line
    before: State | None
    after: State

    def moves_to_another_product(self) -> bool:
        return self.before is not None and self.before.product != self.after.product

    def cells(self) -> list[str]:
        """Row, SKU, product, label, price and total, with an arrow in what changes."""
        before, after = astuple(self.before or self.after), astuple(self.after)
        return [str(self.row), self.line.sku, *map(_show_difference, before, after)]


class StoredVariant(NamedTuple):
    product: str
    label: str
    price: Decimal | None
    total: int
    available: int
    archived: bool


@dataclass
class Plan:
    sale: Sale
    remarks: Remarks = field(default_factory=Remarks)
    columns: Columns | None = None  # None until the file could be read
    faults: list[Fault] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    new: list[Outcome] = field(default_factory=list)
    changed: list[Outcome] = field(default_factory=list)
    unchanged: list[Outcome] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)  # to be sent to the sequencer

    @property
    def is_sound(self) -> bool:
        return not (self.faults or self.remarks.unanswered)

    @property
    def outcomes(self) -> list[Outcome]:
        return [*self.new, *self.changed, *self.unchanged]

    @property
    def units(self) -> int:
        """That the file's variants have afterwards."""
        return sum(outcome.after.total for outcome in self.outcomes)

    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.lines)).hexdigest()

    def apply(self, *, by: str, note: str, idempotency_key: str = "") -> StockChange:
        assert self.is_sound
        return request_change(
            self.sale, self.lines, by=by, note=note, idempotency_key=idempotency_key
        )


def make_plan(sale: Sale, file: BinaryIO, choices: Choices) -> Plan:
    """Raises `UnreadableFile`. All else that is wrong or unclear is in the plan."""
    plan = Plan(sale)
    remarks = plan.remarks
    if (table := read_table(file, choices, remarks)) is None:
        return plan
    plan.columns = columns = find_columns(table, sale.currency, choices, remarks)
    if remarks.unanswered:
        return plan
    reader = EntryReader(table, columns, sale.currency, choices, remarks)
    entries, conflicts = merge_repeats(reader.read(), columns, choices, remarks)
    plan.faults, plan.skipped = reader.faults + conflicts, reader.skipped
    location = choose_location(entries, choices, remarks)
    if not remarks.unanswered:
        _Comparison(plan, columns, choices.add, location).compare(entries)
        if reader.made_skus:
            remarks.notes.append(
                _("Rows without a SKU get one made from the product and its options.")
            )
    plan.faults.sort(key=lambda fault: fault.row)
    plan.skipped.sort()
    return plan


class _Comparison:
    def __init__(self, plan: Plan, columns: Columns, add: bool, location: str) -> None:
        self._plan, self._columns, self._add, self._location = plan, columns, add, location
        self._currency = plan.sale.currency
        # Before the variants: a stock change that finishes in between must not be missed.
        self._others_wait = plan.sale.stock_changes.filter(finished_at=None).exists()
        rows = plan.sale.variants.values_list(
            "sku", "product__name", "label", "price", "stock__total", "stock__available", "archived"
        )
        self._stored = {row[0]: StoredVariant(*row[1:]) for row in rows.iterator(2000)}
        self._archived = 0

    def compare(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._compare(entry)
        self._note_surprises()

    def _compare(self, entry: Entry) -> None:
        plan, line = self._plan, self._line(entry)
        before, taken = None, 0
        if stored := self._stored.get(entry.sku):
            price = exact_price(stored.price, self._currency)
            before = State(stored.product, stored.label, price, stored.total)
            taken = stored.total - stored.available
            self._archived += stored.archived
        elif line == Line(line.sku):
            plan.skipped.append(Skip(entry.row, entry.sku, _("It has nothing but an unknown SKU.")))
            return
        else:
            line.product = line.product or entry.group or None
        start = before or State(line.sku, "", None, 0)
        if not self._is_sound(entry.row, line, start.total, taken):
            return
        after = State(
            line.product or start.product,
            line.label or start.label,
            start.price if line.price is None else line.price,
            line.new_total(start.total),
        )
        outcome = Outcome(entry.row, line, before, after)
        if before is None:
            plan.new.append(outcome)
        elif after == before:
            plan.unchanged.append(outcome)
        else:
            plan.changed.append(outcome)
        if after != before or self._others_wait:
            plan.lines.append(line)

    def _line(self, entry: Entry) -> Line:
        quantity = entry.quantities.get(self._location)
        if self._location == ALL_LOCATIONS and entry.quantities:
            quantity = sum(entry.quantities.values())
        total, add = (None, quantity) if self._add else (quantity, None)
        return Line(entry.sku, total, add, entry.product, entry.label, entry.price)

    def _is_sound(self, row: int, line: Line, total: int, taken: int) -> bool:
        errors = list(line_errors(line, self._currency))
        if not errors and (objection := line.objection(total, taken)):
            errors.append(("add" if self._add else "total", objection))
        for name, reason in errors:
            column = ", ".join(self._columns.taken_for(_ROLE_OF_FIELD.get(name, name))) or name
            self._plan.faults.append(Fault(row, column, str(getattr(line, name)), reason))
        return not errors

    def _note_surprises(self) -> None:
        notes = self._plan.remarks.notes
        if not self._columns.taken_for("quantity"):
            notes.append(_("There is no quantity column, so no stock changes."))
        notes += (note % count for note, count in self._count_surprises().items() if count)
        if self._others_wait:
            notes.append(_("An earlier stock change is not finished. This one comes after it."))
        self._note_lookalikes()

    def _count_surprises(self) -> dict[str, int]:
        """By the note that tells of them."""
        plan = self._plan
        new_lines = [outcome.line for outcome in plan.new]
        prices = [outcome.after.price for outcome in plan.outcomes]
        blank = nameless = 0
        if self._columns.taken_for("quantity"):
            blank = sum(line.total is None and line.add is None for line in new_lines)
        if "name" in self._columns.roles:
            nameless = sum(line.product is None for line in new_lines)
        unpriced, free = prices.count(None), prices.count(Decimal(0))
        moved = sum(outcome.moves_to_another_product() for outcome in plan.changed)
        return {
            _("New variants with a blank quantity, which get no stock: %d."): blank,
            _(
                "Variants without a price, which are not for sale until they have one: %d."
            ): unpriced,
            _("New variants with a blank name, each a product of its own: %d."): nameless,
            _("Variants with a price of 0, which are given away: %d."): free,
            _("Variants that move to another product, without their picture: %d."): moved,
            _("Variants that are archived, and stay off sale: %d."): self._archived,
        }

    def _note_lookalikes(self) -> None:
        new = {_loosely(outcome.line.sku): outcome.line.sku for outcome in self._plan.new}
        if old := next((sku for sku in self._stored if _loosely(sku) in new), None):
            note = _("%(new)s becomes a new variant, though the sale already has %(old)s.")
            self._plan.remarks.notes.append(note % {"new": new[_loosely(old)], "old": old})


def _loosely(sku: str) -> str:
    return sku.lstrip("0").casefold()


def _show_difference(old: object, new: object) -> str:
    return _show(new) if old == new else f"{_show(old)} → {_show(new)}"


def _show(value: object) -> str:
    return "\N{EN DASH}" if value in (None, "") else str(value)
