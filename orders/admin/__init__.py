from orders.admin import orders, refunds, sales

__all__ = ["orders", "refunds", "sales"]
