from inventory.models.files import MediaFile, StockFilePart
from inventory.models.invitation import Invitation
from inventory.models.sale import Pause, Sale
from inventory.models.stock import LedgerEntry, Stock, StockChange, StockChangeChunk
from inventory.models.variant import Product, Variant

__all__ = [
    "Invitation",
    "LedgerEntry",
    "MediaFile",
    "Pause",
    "Product",
    "Sale",
    "Stock",
    "StockChange",
    "StockChangeChunk",
    "StockFilePart",
    "Variant",
]
