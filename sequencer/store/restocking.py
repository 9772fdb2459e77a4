"""Applying merchants' stock changes, a chunk a turn.

All chunks are checked before the first is applied, and the sale sells nothing in between. So a
change that has begun cannot fail, and after a crash it simply goes on.
"""

from dataclasses import dataclass, field
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from flashsale.db import clock
from flashsale.db.bulk import insert_rows, update_rows
from inventory.lines import Line, decode_lines
from inventory.models import LedgerEntry, Product, Sale, Stock, StockChange, Variant

MAX_ERRORS_KEPT = 100
FEW_LINES = 500
_LEDGER = ("change_id", "variant_id", "units", "total_after")


@dataclass
class Restock:
    stock_change: StockChange
    lines_checked: int = 0
    errors: list[dict[str, str]] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return self.stock_change.finished_at is not None

    @property
    def is_under_way(self) -> bool:
        return bool(self.lines_checked or self.stock_change.lines_applied) and not self.is_finished

    def take_turn(self) -> None:
        stock_change = self.stock_change
        if stock_change.status == StockChange.Status.QUEUED:
            self._check(self._chunk(self.lines_checked))
            if self.lines_checked < stock_change.line_count:
                return
            if self.errors:
                self.refuse(self.errors)
                return
            stock_change.status = StockChange.Status.APPLYING
        lines = self._chunk(stock_change.lines_applied)
        _apply(stock_change, lines)
        before = max(stock_change.lines_applied, FEW_LINES)
        stock_change.lines_applied += len(lines)
        has_doubled = stock_change.lines_applied.bit_length() > before.bit_length()
        if has_doubled:
            _refresh_statistics()
        if stock_change.lines_applied == stock_change.line_count:
            stock_change.status = StockChange.Status.APPLIED
            stock_change.finished_at = clock.now()
        stock_change.save(update_fields=["status", "lines_applied", "finished_at"])

    def refuse(self, errors: list[dict[str, str]]) -> None:
        self.stock_change.status = StockChange.Status.REFUSED
        self.stock_change.finished_at = clock.now()
        self.stock_change.errors = errors[:MAX_ERRORS_KEPT]
        self.stock_change.save(update_fields=["status", "finished_at", "errors"])

    def _chunk(self, first_line: int) -> list[Line]:
        return decode_lines(self.stock_change.chunks.get(first_line=first_line).lines)

    def _check(self, lines: list[Line]) -> None:
        rows = _variants(self.stock_change, lines).values_list(
            "sku", "stock__total", "stock__available"
        )
        counts = {sku: (total, available) for sku, total, available in rows}
        for line in lines:
            total, available = counts.get(line.sku, (0, 0))
            if total is None:
                self.errors.append({"sku": line.sku, "detail": "Its row of stock is missing."})
            elif objection := line.objection(total, taken=total - available):
                self.errors.append({"sku": line.sku, "detail": objection})
        self.lines_checked += len(lines)


def _variants(stock_change: StockChange, lines: list[Line]) -> QuerySet[Variant]:
    return Variant.objects.filter(
        sale_id=stock_change.sale_id, sku__among=[line.sku for line in lines]
    )


def _refresh_statistics() -> None:
    """Until it is told, PostgreSQL takes the sale for empty, and reads all of it for each chunk."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "ANALYZE (SKIP_LOCKED) inventory_variant (sale_id, revision), "
                "inventory_product (sale_id), inventory_stock (variant_id)"
            )


def _apply(stock_change: StockChange, lines: list[Line]) -> None:
    revision = Sale.objects.raise_revision(stock_change.sale_id)
    rows = _variants(stock_change, lines).values_list(
        "sku", "id", "product_id", "label", "price",
        "stock__total", "stock__available", "stock__version",
        named=True,
    )  # fmt: skip
    known = {row.sku: row for row in rows}
    names = [line.product or line.sku for line in lines if line.product or line.sku not in known]
    products = _products(stock_change.sale_id, names)
    _create_variants(
        stock_change, [line for line in lines if line.sku not in known], products, revision
    )
    pairs = [(line, known[line.sku]) for line in lines if line.sku in known]
    _update_variants(stock_change, pairs, products, revision)


def _products(sale_id: int, names: list[str]) -> dict[str, int]:
    """Their ids by name. Those that are new are created."""
    found = Product.objects.filter(sale_id=sale_id, name__among=names).values_list("name", "pk")
    ids = dict(found)
    if new := [(sale_id, name, "", "") for name in dict.fromkeys(names) if name not in ids]:
        insert_rows(Product, ("sale_id", "name", "description", "picture"), new)
        ids = dict(found.all())
    return ids


def _create_variants(
    stock_change: StockChange, lines: list[Line], products: dict[str, int], revision: int
) -> None:
    if not lines:
        return
    shared = stock_change.sale_id, False, revision
    insert_rows(
        Variant,
        ("sku", "product_id", "label", "price", "sale_id", "archived", "revision"),
        [
            (line.sku, products[line.product or line.sku], line.label or "", line.price, *shared)
            for line in lines
        ],
    )
    ids = dict(_variants(stock_change, lines).values_list("sku", "pk"))
    totals = [(ids[line.sku], line.new_total(0)) for line in lines]
    insert_rows(
        Stock,
        ("variant_id", "total", "available", "held", "sold", "version"),
        [(pk, total, total, 0, 0, 0) for pk, total in totals],
    )
    insert_rows(LedgerEntry, _LEDGER, [(stock_change.pk, pk, n, n) for pk, n in totals if n])


def _update_variants(
    stock_change: StockChange,
    pairs: list[tuple[Line, Any]],
    products: dict[str, int],
    revision: int,
) -> None:
    variants, stock, ledger, regrouped = [], [], [], False
    for line, row in pairs:
        fields = (
            products[line.product] if line.product else row.product_id,
            row.label if line.label is None else line.label,
            row.price if line.price is None else line.price,
        )
        regrouped |= fields[0] != row.product_id
        total = line.new_total(row.stock__total)
        if units := total - row.stock__total:
            stock.append((row.id, total, row.stock__available + units, row.stock__version + 1))
            ledger.append((stock_change.pk, row.id, units, total))
        if units or fields != (row.product_id, row.label, row.price):
            variants.append((row.id, *fields, revision))
    update_rows(Variant, ("product_id", "label", "price", "revision"), variants)
    update_rows(Stock, ("total", "available", "version"), stock)
    insert_rows(LedgerEntry, _LEDGER, ledger)
    if regrouped:
        # Sizes that were bought apart now count towards one limit.
        Sale.objects.filter(pk=stock_change.sale_id).update(limits_changed_at=clock.now())
