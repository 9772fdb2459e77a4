"""A worker's copy of the sales that are on show, so that a warm request makes no query."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import msgspec

from flashsale.web.mirror import Mirror
from inventory.models import Sale
from inventory.models.sale import sales_stamp
from inventory.money import exact_price

# A variant's id, the version of its counts, and how many are available.
Level = tuple[int, int, int]


class Item(msgspec.Struct, gc=False):
    """A variant, with what is shown of its product."""

    id: int
    sku: str
    label: str
    price: Decimal | None
    archived: bool
    product_id: int
    product: str
    description: str
    picture: str  # its name under /media/, or empty


@dataclass
class Listing:
    """A sale at one revision. The next revision is a new listing."""

    sale: Sale
    items: dict[str, Item]  # by SKU, archived ones too
    # For views to keep what they have rendered from this revision.
    rendered: dict[str, Any] = field(default_factory=dict)

    def on_show(self) -> list[Item]:
        return [item for item in self.items.values() if not item.archived]


def load_listing(sale: Sale, earlier: Listing | None = None) -> tuple[Listing, list[Level]]:
    """Reads a sale's variants: all, or those that changed since an earlier listing."""
    revised = sale.variants.filter(revision__gt=earlier.sale.revision if earlier else -1)
    rows: Any = revised.order_by("pk").values_list(
        "pk", "stock__version", "stock__available", "sku", "label", "price", "archived",
        "product_id", "product__name", "product__description", "product__picture",
    )  # fmt: skip
    # Keyed by id while merging, since a SKU may have been renamed.
    items = {item.id: item for item in earlier.items.values()} if earlier else {}
    levels = []
    for pk, version, available, sku, label, price, *rest in rows.iterator(5000):
        items[pk] = Item(pk, sku, label, exact_price(price, sale.currency), *rest)
        # Should its Stock row be missing, it shows as sold out until the row is back.
        levels.append((pk, -1, 0) if version is None else (pk, version, available))
    return Listing(sale, {item.sku: item for item in items.values()}), levels


Fetched = tuple[object, dict[str, Listing], dict[str, list[Level]]] | None


class Catalogue(Mirror[Fetched]):
    subject = "the catalogue"
    poll_seconds = 0.1

    def __init__(self) -> None:
        super().__init__()
        self.listings: dict[str, Listing] = {}  # by slug
        # Rises whenever anything about a sale changes, its stock included.
        self.updates: dict[str, int] = {}
        # Each is called with a sale's slug whenever that rises.
        self.listeners: list[Callable[[str], object]] = []
        self._levels: dict[int, tuple[int, int]] = {}
        self._stamp: object = None

    async def find(self, slug: str) -> Listing | None:
        if slug not in self.listings or not self.is_fresh():
            await self.recheck()
        return self.listings.get(slug)

    def available(self, variant_id: int) -> int:
        return self._levels[variant_id][1]

    def note_levels(self, slug: str, levels: Iterable[Level]) -> None:
        for variant_id, version, available in levels:
            known = self._levels.get(variant_id)
            if known is None or known[0] < version:
                self._levels[variant_id] = version, available
        self.updates[slug] = self.updates.get(slug, 0) + 1
        for listener in self.listeners:
            listener(slug)

    def fetch(self) -> Fetched:
        stamp = sales_stamp()
        if stamp == self._stamp:
            return None
        listings, levels = {}, {}
        for sale in Sale.objects.public():
            listing = self.listings.get(sale.slug)
            if listing is None or listing.sale.revision != sale.revision:
                listing, levels[sale.slug] = load_listing(sale, listing)
            listings[sale.slug] = listing
        return stamp, listings, levels

    def apply(self, fetched: Fetched) -> None:
        if fetched is None:
            return
        earlier = self.listings
        self._stamp, self.listings, levels = fetched
        for slug in earlier.keys() - self.listings.keys():
            for item in earlier[slug].items.values():
                self._levels.pop(item.id, None)
            levels[slug] = []
        for slug, of_sale in levels.items():
            self.note_levels(slug, of_sale)


catalogue = Catalogue()
