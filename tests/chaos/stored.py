"""What a deployment's database holds, read by plain SQL so that no product code has a say."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import msgspec

from flashsale.rehearsal.crowd import Sighting
from orders.messages import PaymentDocument, PaymentStatus, Reason, Status


class StoredOrder(msgspec.Struct, gc=False):
    state: Sighting
    buyer: str
    sku: str
    quantity: int
    was_entered: bool = False


@dataclass
class StoredSale:
    orders: dict[str, StoredOrder]
    counts: dict[str, tuple[int, int, int]]  # by SKU: available, held, sold
    amendments: Counter  # by order and action
    draw_seed: str


def read_sale(deployment, slug):
    [(sale_id, seed)] = deployment.query(
        f"SELECT id, draw_seed FROM inventory_sale WHERE slug = '{slug}'"
    )

    def rows(columns, tables):
        found = deployment.query(
            f"SELECT o.id, {columns} FROM {tables} WHERE o.sale_id = {sale_id}"
        )
        return ((str(order_id).replace("-", ""), *rest) for order_id, *rest in found)

    payments = defaultdict(tuple)
    paid = "orders_payment p JOIN orders_order o ON o.id = p.order_id"
    for order_id, reference, status in rows("reference, p.status", paid):
        payments[order_id] += (PaymentDocument(reference, PaymentStatus(status)),)

    orders = {}
    for order_id, status, reason, position, version, buyer, sku, quantity, rank in rows(
        "status, reason, position, o.version, buyer, sku, quantity, draw_rank",
        "orders_order o JOIN inventory_variant v ON v.id = o.variant_id",
    ):
        reason = Reason(reason) if reason else None
        state = Sighting(order_id, Status(status), reason, position, version)
        state.payments = payments.get(order_id, ())
        buyer = buyer.removeprefix("shop:")
        orders[order_id] = StoredOrder(state, buyer, sku, quantity, rank is not None)

    stock = deployment.query(
        "SELECT sku, available, held, sold FROM inventory_stock "
        f"JOIN inventory_variant v ON v.id = variant_id WHERE sale_id = {sale_id}"
    )
    amended = "orders_amendment a JOIN orders_order o ON o.id = a.order_id"
    counts = {sku: tuple(numbers) for sku, *numbers in stock}
    return StoredSale(orders, counts, Counter(rows("action", amended)), seed)
