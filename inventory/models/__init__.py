from inventory.models.sale import Pause, Sale
from inventory.models.stock import LedgerEntry, Stock, StockChange, StockChangeChunk
from inventory.models.variant import Product, Variant

__all__ = [
    "LedgerEntry",
    "Pause",
    "Product",
    "Sale",
    "Stock",
    "StockChange",
    "StockChangeChunk",
    "Variant",
]
