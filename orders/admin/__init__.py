from orders.admin import orders, refunds, sales, shoppers

__all__ = ["orders", "refunds", "sales", "shoppers"]
