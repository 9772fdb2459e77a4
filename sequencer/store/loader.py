"""Keeping the book's sales and variants as the database has them."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet

from inventory import models
from inventory.models.sale import sales_stamp
from inventory.money import exact_price
from orders.messages import Status
from orders.models import Order, Tally
from sequencer.book import waiting
from sequencer.book.state import NEVER, Book, Sale, Terms, Variant

MAX_VARIANTS_KEPT = 250_000  # about 80 MB


class Loader:
    """Loads sales as they are published, and variants when an order first names them."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.tallies: dict[int, Tally] = {}
        self._stamp: object = None

    def refresh(self) -> bool:
        """Takes in what merchants have changed, and says whether there was anything."""
        stamp = sales_stamp()
        if stamp == self._stamp:
            return False
        published = models.Sale.objects.exclude(published_at=None)
        for pk, revision, archived in published.values_list("pk", "revision", "archived"):
            if sale := self.book.sales.get(pk):
                if sale.revision != revision:
                    self._reload(sale)
            elif not archived or (self._stamp is None and _has(pk, Status.PENDING, Status.ENTERED)):
                self._sale(pk)
        self._stamp = stamp
        return True

    def need_variants(self, variant_ids: Iterable[int]) -> None:
        if missing := self.lacks(variant_ids):
            self._load_variants(models.Variant.objects.filter(id__among=missing))

    def lacks(self, variant_ids: Iterable[int]) -> set[int]:
        # Not by subtracting `keys()`, which would walk every variant in memory.
        return {pk for pk in variant_ids if pk not in self.book.variants}

    def trim(self) -> None:
        """Between batches, lets go of variants if there are too many. They load again as needed."""
        if len(self.book.variants) > MAX_VARIANTS_KEPT:
            self.book.variants = {
                variant_id: self.book.variants[variant_id]
                for sale in self.book.sales.values()
                for variant_id in (*sale.lines, *sale.unserved)
            }

    def _sale(self, sale_id: int) -> Sale:
        if sale_id not in self.book.sales:
            row = models.Sale.objects.get(pk=sale_id)
            tally = Tally.objects.filter(sale=row).order_by("second").last()
            self.tallies[sale_id] = tally or Tally(sale=row, decisions=0, outcomes={}, revenue=0)
            self.book.sales[sale_id] = Sale(
                id=sale_id,
                terms=_terms(row),
                revision=row.revision,
                decisions=self.tallies[sale_id].decisions,
                drawn=row.drawn_at is not None,
                has_entries=_has(sale_id, Status.ENTERED),
                has_pending=_has(sale_id, Status.PENDING),
                restocking=row.stock_changes.filter(status="applying").exists(),
            )
        return self.book.sales[sale_id]

    def _reload(self, sale: Sale) -> None:
        row = models.Sale.objects.get(pk=sale.id)
        changed = row.variants.filter(revision__gt=sale.revision).values_list("pk", flat=True)
        sale.terms, sale.revision = _terms(row), row.revision
        if in_memory := self.book.variants.keys() & changed:
            self._load_variants(models.Variant.objects.filter(id__among=in_memory))
        waiting.look_again(sale)

    def _load_variants(self, variants: QuerySet[models.Variant]) -> None:
        rows = variants.values_list(
            "pk", "sale_id", "sku", "product_id", "price", "archived",
            "stock__available", "stock__held", "stock__sold", "stock__version",
        )  # fmt: skip
        for pk, sale_id, sku, product_id, price, archived, *counts in rows:
            sale = self._sale(sale_id)
            price = exact_price(price, sale.terms.currency)
            loaded = Variant(pk, sale, sku, product_id, price, archived or price is None, *counts)
            # Waiting orders point at the one in memory, so that one is changed in place.
            known = self.book.variants.setdefault(pk, loaded)
            if known is not loaded:
                for name in Variant.__struct_fields__:
                    setattr(known, name, getattr(loaded, name))


def _has(sale_id: int, *statuses: Status) -> bool:
    orders = Order.objects.filter(sale_id=sale_id)
    return any(orders.filter(status=status.value).exists() for status in statuses)


def _terms(sale: models.Sale) -> Terms:
    pauses = sale.pauses.values_list("started_at", "ended_at")
    return Terms(
        slug=sale.slug,
        currency=sale.currency,
        opens_at=sale.opens_at,
        closes_at=sale.closes_at or NEVER,
        published=sale.published,
        archived=sale.archived,
        pauses=tuple((started_at, ended_at or NEVER) for started_at, ended_at in pauses),
        limit_per_buyer=sale.limit_per_buyer,
        sale_limit_per_buyer=sale.sale_limit_per_buyer,
        hold=timedelta(seconds=sale.hold_seconds) if sale.hold_seconds else None,
        promoted_hold=timedelta(seconds=sale.promoted_hold_seconds),
        max_extension=timedelta(seconds=sale.max_extension_seconds),
        waitlist_limit=sale.waitlist_limit,
        draw=sale.draw,
        draw_seed=sale.draw_seed,
    )
