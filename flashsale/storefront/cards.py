"""A sale's variants as the cards of its page. No page grows with the size of the sale."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.core.files.storage import default_storage

from flashsale.storefront.searching import search
from inventory.catalogue import Item, Listing

CARDS_PER_PAGE = 24
MAX_BUTTONS = 30  # more sizes than this are a drop-down list
SHORT_LABEL = 7  # characters that fit a square button
MAX_CHOICES = 100  # a product with more than this goes on in another card


@dataclass(frozen=True)
class Card:
    items: list[Item]  # of one product

    @property
    def first(self) -> Item:
        return self.items[0]

    @property
    def last(self) -> Item:
        return self.items[-1]

    @property
    def picture_url(self) -> str:
        return default_storage.url(self.first.picture) if self.first.picture else ""

    @property
    def has_buttons(self) -> bool:
        return len(self.items) <= MAX_BUTTONS

    @property
    def has_long_labels(self) -> bool:
        return any(len(item.label or item.sku) > SHORT_LABEL for item in self.items)

    @property
    def prices(self) -> list[Decimal]:
        """The different ones, lowest first."""
        return sorted({item.price for item in self.items if item.price is not None})


def cards_of(listing: Listing, query: str = "") -> list[Card]:
    """All of them, or those with the variants that a search finds."""
    if query:
        return _group(search(listing, query))
    if "cards" not in listing.rendered:
        listing.rendered["cards"] = _group(listing.on_show())
    cards: list[Card] = listing.rendered["cards"]
    return cards


def _group(items: Iterable[Item]) -> list[Card]:
    by_product = defaultdict(list)
    for item in items:
        if item.price is not None:
            by_product[item.product_id].append(item)
    return [
        Card(variants[start : start + MAX_CHOICES])
        for variants in by_product.values()
        for start in range(0, len(variants), MAX_CHOICES)
    ]
