"""Which of a table's columns is taken for what."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from inventory.importer import names
from inventory.importer.amounts import signs_of
from inventory.importer.choices import Choices, Remarks, UnreadableFile
from inventory.importer.files import Table, first_text, text_of

# The roles that the merchant can give to another column.
ROLES = {
    "sku": gettext_lazy("SKU"),
    "name": gettext_lazy("Product name"),
    "label": gettext_lazy("Variant label"),
    "quantity": gettext_lazy("Quantity"),
    "price": gettext_lazy("Price"),
    "sale_price": gettext_lazy("Reduced price"),
}
NUMERIC = ("quantity", "price", "sale_price")
LONGEST_DESCRIPTION_AS_NAME = 80
SHOP_KINDS = {"simple", "variation", "variable", "configurable"}
_NUMBER_LIKE = re.compile(r"\D{0,4}\d[\d\W]{0,30}(e[+-]?\d+)?\D{0,6}", re.IGNORECASE)


@dataclass
class Columns:
    headers: list[str]
    chosen: set[str]  # the roles that the merchant has settled
    roles: dict[str, int] = field(default_factory=dict)
    options: list[int] = field(default_factory=list)  # together they make the label
    corrected: list[int] = field(default_factory=list)  # counts where the quantity is blank
    # In place of one quantity: each location's columns, of which the last that is filled counts.
    locations: dict[str, list[int]] = field(default_factory=dict)

    def taken_for(self, role: str) -> list[str]:
        if role in self.roles and role != "quantity":
            return [self.headers[self.roles[role]]]
        several = {"label": self.options, "quantity": self.quantities()}
        return [self.headers[column] for column in several.get(role, [])]

    def quantities(self) -> list[int]:
        if "quantity" in self.roles:
            return [*self.corrected, self.roles["quantity"]]
        return [column for columns in self.locations.values() for column in columns]


def find_columns(table: Table, currency: str, choices: Choices, remarks: Remarks) -> Columns:
    return _Finder(table, currency, choices.columns, remarks).find()


class _Finder:
    def __init__(self, table: Table, currency: str, chosen: dict[str, str], remarks: Remarks):
        self.table, self.currency, self.chosen, self.remarks = table, currency, chosen, remarks
        self.headers = table.headers
        self.columns = Columns(table.headers, set(chosen))
        self.roles = self.columns.roles

    def find(self) -> Columns:
        self.roles |= {role: self._named(name) for role, name in self.chosen.items() if name}
        for role, groups in self._candidates().items():
            self._take_best(role, groups)
        if "kind" in self.roles and not self._has_shop_kinds():
            del self.roles["kind"]  # elsewhere a type is whatever the merchant calls it
        if "label" not in self.chosen:
            self.columns.options = self._options()
        if "quantity" not in self.roles | self.chosen:
            self.columns.locations = self._locations()
        if names.CORRECTION in map(names.plain, self.columns.taken_for("quantity")):
            self.columns.corrected = self._unused_named(names.CORRECTED)
        if not self.roles.keys() & {"sku", "handle"}:
            self._ask_about_the_sku()
        self._ask_about_missing_amounts()
        self._ask_about_dated_prices()
        return self.columns

    def _named(self, name: str) -> int:
        for spell in (str, names.plain):
            spelled = [spell(header) for header in self.headers]
            if spell(name) in spelled:
                return spelled.index(spell(name))
        raise UnreadableFile(
            _("There is no column “%(name)s”. The columns are: %(headers)s.")
            % {"name": name, "headers": ", ".join(self.headers)}
        )

    def _unused(self) -> dict[int, str]:
        used = set(self.roles.values())
        return {
            column: names.plain(header)
            for column, header in enumerate(self.headers)
            if column not in used
        }

    def _unused_named(self, plain_name: str) -> list[int]:
        return [column for column, name in self._unused().items() if name == plain_name]

    def _candidates(self) -> dict[str, list[list[int]]]:
        """For each role that is still open, its groups of rival columns, the best first."""
        ranked: dict[str, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        for column in self._unused():
            role, rank = self._meaning(column) or ("", 0)
            if role and role not in self.chosen:
                ranked[role][rank].append(column)
        return {role: [groups[rank] for rank in sorted(groups)] for role, groups in ranked.items()}

    def _meaning(self, column: int) -> tuple[str, float] | None:
        header = self.headers[column]
        if (meaning := names.meaning(header)) is None:
            return None
        role, rank = meaning
        if self._is_qualified(column) and (
            names.OTHER_MEANINGS.search(names.plain(header)) or not self._is_filled(column)
        ):
            return None
        if role in ("price", "sale_price") and (named := names.currency_in(header)):
            # The sale's currency only settles a tie.
            return (role, rank - 0.5) if named in signs_of(self.currency) else None
        if role == "name" and "description" in header.lower():
            texts = map(text_of, self.table.cells(column))
            if any(len(text) > LONGEST_DESCRIPTION_AS_NAME or "</" in text for text in texts):
                return None
        return meaning

    def _take_best(self, role: str, groups: list[list[int]]) -> None:
        if role in NUMERIC:
            usable = ([column for column in group if self._has_numbers(column)] for group in groups)
            rivals = next(filter(None, usable), groups[0][:1])
        else:
            rivals = [column for column in groups[0] if self._is_filled(column)] or groups[0][:1]
        if role in ROLES and any(self._differ(rivals[0], other) for other in rivals[1:]):
            self._ask(role, _("Several columns could be meant for “%s”. Which is it?"), rivals)
        elif role in ("sku", *NUMERIC) and self._is_qualified(rivals[0]):
            question = _("Brackets may change what a column means. Is this “%s” as it stands?")
            self._ask(role, question, rivals)
        else:
            self.roles[role] = rivals[0]

    def _options(self) -> list[int]:
        # By their numbers, so that labels and made SKUs do not change when columns are moved.
        numbered = sorted(
            (int(re.sub(r"\D", "", name) or 0), column)
            for column, name in self._unused().items()
            if names.OPTION.fullmatch(name) and self._is_filled(column)
        )
        return [column for number, column in numbered]

    def _locations(self) -> dict[str, list[int]]:
        locations: dict[str, list[int]] = {}
        for column, header in enumerate(self.headers):
            if match := names.QUANTITY_AT.fullmatch(header):
                columns = locations.setdefault(match[2] or header, [])
                columns.insert(len(columns) if match[1].lower() == "new" else 0, column)
        markers = self._unused_named(names.BEFORE_LOCATIONS)
        if locations or not markers or "handle" not in self.roles:
            return locations
        return {
            self.headers[column]: [column]
            for column, name in self._unused().items()
            if column > markers[0] and not name.startswith("variant ") and self._has_numbers(column)
        }

    def _ask_about_the_sku(self) -> None:
        if "name" not in self.roles:
            question = _("No column has a name that is known for “%s”. Which is it?")
            self._ask("sku", question, list(range(len(self.headers))), or_none=False)
        elif "sku" not in self.chosen:
            codes = [
                column
                for column, header in enumerate(self.headers)
                if names.CODE.search(names.spelled_out(header))
                and column != self.roles["name"]
                and self._is_filled(column)
            ]
            if codes:
                self._ask("sku", _("Is one of these columns meant for “%s”?"), codes)

    def _ask_about_missing_amounts(self) -> None:
        numeric = {
            column: name
            for column, name in self._unused().items()
            if not names.OPTION.fullmatch(name)
        }
        for role, hint in names.HINTS.items():
            if role in self.chosen or self.columns.taken_for(role):
                continue
            # A file that would say nothing at all has its quantity under some other name.
            any_will_do = role == "quantity" and not self.roles.keys() & {*NUMERIC, "handle"}
            if possible := [
                column
                for column, name in numeric.items()
                if (any_will_do or (hint.search(name) and not names.OTHER_MEANINGS.search(name)))
                and column not in self.columns.quantities()
                and self._has_numbers(column)
            ]:
                self._ask(role, _("Is one of these columns meant for “%s”?"), possible)

    def _ask_about_dated_prices(self) -> None:
        reduced = self.roles.get("sale_price")
        dates = [self.roles[role] for role in ("sale_start", "sale_end") if role in self.roles]
        if reduced is None or "sale_price" in self.chosen:
            return
        if any(row[reduced] and row[date] for date in dates for row in self.table.rows):
            question = _("“%s” is for certain dates only in the file. Does it hold in this sale?")
            self._ask("sale_price", question, [reduced])

    def _ask(self, role: str, question: str, columns: list[int], or_none: bool = True) -> None:
        answers = {self.headers[column]: self._example(column) for column in columns}
        if or_none:
            answers[""] = _("No column")
        self.remarks.ask(role, question % ROLES[role], answers, None)

    def _example(self, column: int) -> str:
        first = first_text(self.table.cells(column))
        return f"{self.headers[column]} ({first[:40]}, …)"

    def _is_qualified(self, column: int) -> bool:
        meaning = names.meaning(self.headers[column])
        return meaning is not None and meaning[1] == names.QUALIFIED

    def _is_filled(self, column: int) -> bool:
        return any(map(text_of, self.table.cells(column)))

    def _has_numbers(self, column: int) -> bool:
        return any(map(_NUMBER_LIKE.fullmatch, map(text_of, self.table.cells(column))))

    def _differ(self, one: int, other: int) -> bool:
        return any(row[one] != row[other] for row in self.table.rows)

    def _has_shop_kinds(self) -> bool:
        kinds = {text_of(cell).partition(",")[0] for cell in self.table.cells(self.roles["kind"])}
        return "handle" not in self.roles and not kinds.isdisjoint(SHOP_KINDS)
