"""Keeping the book's sales, variants and waiting lists as the database has them."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

from django.db.models import Min, QuerySet

from inventory import models as inventory
from inventory.models.sale import sales_stamp
from inventory.money import exact_price
from orders import models
from orders.documents import REASONS, STATUSES, payments_of
from orders.messages import NEVER, Reason, Status
from orders.totals import totals_of
from sequencer.book import waiting
from sequencer.book.batch import WAITING, join_waiting_list
from sequencer.book.state import Book, Order, Sale, Terms, Variant
from sequencer.store.errors import UnknownVariant

MAX_VARIANTS_KEPT = 250_000  # about 80 MB

# In the order of the book's `Order`: a draw reads a million, and keywords would double the time.
_ORDER_COLUMNS = Order.__struct_fields__[: Order.__struct_fields__.index("payments")]
_UNFINISHED = [Status.PENDING.value, Status.ENTERED.value, Status.WAITING.value, Status.HELD.value]


class Loader:
    """Loads sales as they are published, and variants when an order first names them."""

    def __init__(self) -> None:
        self.book = Book()
        self.totals: dict[int, models.SaleTotals] = {}  # by sale
        self._stamp: object = None
        # Variants that were deleted by hand, whose orders are left out until they are back.
        self._missing: dict[int, int] = {}  # each one's sale

    def refresh(self) -> bool:
        """Takes in what merchants have changed, and says whether there was anything."""
        has_reloaded = bool(self._missing) and self._reload_mended_sales()
        stamp = sales_stamp()
        if stamp == self._stamp:
            return has_reloaded
        is_first = self._stamp is None
        published = inventory.Sale.objects.exclude(published_at=None)
        for pk, revision, archived in published.values_list("pk", "revision", "archived"):
            if sale := self.book.sales.get(pk):
                if sale.revision != revision:
                    self._take_in_changes(sale)
            elif not archived or (is_first and _has_unfinished_orders(pk)):
                self._load_sale(pk)
        self._stamp = stamp
        return True

    def reload(self, sale_ids: Collection[int]) -> None:
        """For sales whose changes in memory were rolled back in the database."""
        variants = self.book.variants.items()
        self.book.variants = {pk: each for pk, each in variants if each.sale.id not in sale_ids}
        for sale_id in sale_ids:
            if self.book.sales.pop(sale_id, None):
                self._load_sale(sale_id)

    def load_sales(self, sale_ids: Iterable[int]) -> None:
        for sale_id in sale_ids:
            if sale_id not in self.book.sales:
                self._load_sale(sale_id)

    def load_variants(self, variant_ids: Iterable[int]) -> set[int]:
        """Brings them into the book, and returns those that the database does not have."""
        # Not by subtracting `keys()`, which would walk every variant in memory.
        if absent := {pk for pk in variant_ids if pk not in self.book.variants}:
            self._read_variants(absent)
        return {pk for pk in absent if pk not in self.book.variants}

    def load_orders(self, orders: QuerySet[models.Order]) -> list[Order]:
        """Stored orders as the book's. One that is waiting is the very object on its list."""
        return [
            _as_listed(order) if order.status is WAITING else order
            for order in self._read_orders(orders)
        ]

    def load_first(self, queue: QuerySet[models.Order], count: int | None) -> list[Order]:
        """New copies of the first orders in a queue, passing over any whose variant is missing."""
        while True:
            try:
                return self._read_orders(queue.exclude(variant__in=list(self._missing))[:count])
            except UnknownVariant as unknown:
                orphans = queue.filter(variant__in=unknown.ids).order_by()
                self._missing |= dict(orphans.values_list("variant_id", "sale_id").distinct())

    def trim(self) -> None:
        """Between batches, lets go of variants if there are too many. They load again as needed."""
        if len(self.book.variants) > MAX_VARIANTS_KEPT:
            self.book.variants = {
                variant_id: self.book.variants[variant_id]
                for sale in self.book.sales.values()
                for variant_id in (*sale.waiting_lists, *sale.unserved)
            }

    def _reload_mended_sales(self) -> bool:
        still_missing = self.load_variants(list(self._missing))
        mended = {self._missing.pop(pk) for pk in self._missing.keys() - still_missing}
        if mended:
            self.reload(mended)
        return bool(mended)

    def _load_sale(self, sale_id: int) -> Sale:
        row = inventory.Sale.objects.get(pk=sale_id)
        self.totals[sale_id] = totals_of(row)
        sale = self.book.sales[sale_id] = Sale(
            id=sale_id,
            terms=_terms(row),
            revision=row.revision,
            last_position=self.totals[sale_id].last_position,
            next_expiry=first_deadline(stored_holds(sale_id)),
            drawn=row.drawn_at is not None,
            has_entries=stored_orders(sale_id, Status.ENTERED).exists(),
            has_pending=stored_orders(sale_id, Status.PENDING).exists(),
            restocking=row.stock_changes.filter(status="applying").exists(),
        )
        if sale.drawn and sale.has_entries:
            sale.lost_in_draw = _lost_in_draw(sale_id)
        still_waiting = self.load_first(stored_orders(sale_id, Status.WAITING), None)
        for order in sorted(still_waiting, key=attrgetter("position")):
            join_waiting_list(order)
        waiting.look_again(sale)
        return sale

    def _take_in_changes(self, sale: Sale) -> None:
        row = inventory.Sale.objects.get(pk=sale.id)
        changed = row.variants.filter(revision__gt=sale.revision).values_list("pk", flat=True)
        sale.terms, sale.revision = _terms(row), row.revision
        sale.next_expiry = first_deadline(stored_holds(sale.id))
        if in_memory := self.book.variants.keys() & changed:
            self._read_variants(in_memory)
        waiting.look_again(sale)

    def _read_variants(self, variant_ids: Collection[int]) -> None:
        stocked = inventory.Variant.objects.filter(id__among=variant_ids, stock__isnull=False)
        rows = stocked.values_list(
            "pk", "sale_id", "sku", "product_id", "price", "archived",
            "stock__available", "stock__held", "stock__sold", "stock__version",
        )  # fmt: skip
        for pk, sale_id, sku, product_id, price, archived, *counts in rows:
            sale = self.book.sales.get(sale_id) or self._load_sale(sale_id)
            price = exact_price(price, sale.terms.currency)
            loaded = Variant(pk, sale, sku, product_id, price, archived or price is None, *counts)
            # Waiting orders point at the one in memory, so that one is changed in place.
            known = self.book.variants.setdefault(pk, loaded)
            if known is not loaded:
                for name in Variant.__struct_fields__:
                    setattr(known, name, getattr(loaded, name))

    def _read_orders(self, orders: QuerySet[models.Order]) -> list[Order]:
        rows: list[Any] = list(orders.values_list(*_ORDER_COLUMNS))
        if missing := self.load_variants({row[1] for row in rows}):
            raise UnknownVariant(missing)
        variants = self.book.variants
        loaded = [Order(pk, variants[variant_id], *rest) for pk, variant_id, *rest in rows]
        payments = payments_of([order.id for order in loaded])
        for order in loaded:
            order.stored_status = order.status = STATUSES[order.status]
            order.reason = REASONS.get(order.reason)
            order.payments = payments.get(order.id)
        return loaded


def stored_orders(sale_id: int, status: Status) -> QuerySet[models.Order]:
    return models.Order.objects.filter(sale_id=sale_id, status=status.value)


def stored_holds(sale_id: int) -> QuerySet[models.Order]:
    return stored_orders(sale_id, Status.HELD).order_by("expires_at")


def first_deadline(holds: QuerySet[models.Order]) -> datetime:
    return holds.values_list("expires_at", flat=True).first() or NEVER


def _has_unfinished_orders(sale_id: int) -> bool:
    return models.Order.objects.filter(sale_id=sale_id, status__in=_UNFINISHED).exists()


def _as_listed(order: Order) -> Order:
    variant = order.variant
    return variant.sale.waiting_lists[variant.id].get(order.id, order.quantity)


def _lost_in_draw(sale_id: int) -> dict[tuple[int, bool], int]:
    refused = stored_orders(sale_id, Status.REFUSED)
    losers = refused.filter(reason=Reason.SOLD_OUT.value, draw_rank__isnull=False)
    rows = losers.values_list("variant_id", "waitlist").annotate(Min("quantity"))
    return {(variant_id, would_wait): least for variant_id, would_wait, least in rows}


def _terms(sale: inventory.Sale) -> Terms:
    pauses = sale.pauses.values_list("started_at", "ended_at")
    return Terms(
        slug=sale.slug,
        currency=sale.currency,
        opens_at=sale.opens_at,
        closes_at=sale.closes_at or NEVER,
        early_opens_at=sale.early_opens_at or NEVER,
        invited_only=sale.access == inventory.Sale.Access.INVITED,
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
        rehearsal=sale.rehearsal,
    )
