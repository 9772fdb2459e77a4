"""One entry for each SKU, from several locations and from rows that repeat it."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from inventory.importer.choices import ALL_LOCATIONS, Choices, Remarks
from inventory.importer.columns import Columns
from inventory.importer.entries import Entry, Fault


def merge_repeats(
    entries: Iterable[Entry], columns: Columns, choices: Choices, remarks: Remarks
) -> tuple[list[Entry], list[Fault]]:
    merged: dict[str, Entry] = {}
    faults = []
    for entry in entries:
        first = merged.setdefault(entry.sku, entry)
        if first is entry:
            continue
        for field, role in (("product", "name"), ("label", "label"), ("price", "price")):
            earlier, later = getattr(first, field), getattr(entry, field)
            if earlier is None:
                setattr(first, field, later)
            elif later not in (None, earlier):
                reason = _("Row %(row)d has the same SKU, %(sku)s, with “%(value)s”.")
                reason %= {"row": first.row, "sku": entry.sku[:80], "value": str(earlier)[:80]}
                column = ", ".join(columns.taken_for(role))
                faults.append(Fault(entry.row, column, str(later), reason))
                break
        for location, quantity in entry.quantities.items():
            if location in first.quantities and _sums_repeats(first, entry, choices, remarks):
                quantity += first.quantities[location]
            first.quantities[location] = quantity
    return list(merged.values()), faults


def choose_location(entries: list[Entry], choices: Choices, remarks: Remarks) -> str:
    locations = dict.fromkeys(name for entry in entries for name in entry.quantities if name)
    several = any(len(entry.quantities) > 1 for entry in entries)
    if len(locations) < 2 and not (several or choices.location):
        return ALL_LOCATIONS
    answers = {ALL_LOCATIONS: _("All locations, added up")} | {name: name for name in locations}
    given = choices.location or (None if several else ALL_LOCATIONS)
    question = _("The file has stock at several locations. Which is for this sale?")
    return remarks.ask("location", question, answers, given) or ALL_LOCATIONS


def _sums_repeats(first: Entry, entry: Entry, choices: Choices, remarks: Remarks) -> bool:
    if "repeats" not in remarks.questions:
        question = _("%(sku)s is in rows %(first)d and %(second)d. What holds for repeated SKUs?")
        question %= {"sku": entry.sku, "first": first.row, "second": entry.row}
        answers = {"sum": _("Their quantities are added up"), "last": _("The last row counts")}
        remarks.ask("repeats", question, answers, choices.repeats)
    return choices.repeats == "sum"
