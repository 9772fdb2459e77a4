"""Sales, products and stock in the admin. Sales are registered by the app with their dashboard."""

from inventory.admin import invitations, ledger, products, variants

__all__ = ["invitations", "ledger", "products", "variants"]
