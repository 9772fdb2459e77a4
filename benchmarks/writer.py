"""The sequencer by itself, beside a bare `bulk_create`; and its book, with no I/O at all."""

import gc
import os
import secrets
import time
from datetime import UTC, datetime
from decimal import Decimal
from statistics import median
from typing import Any

import django

from benchmarks.classic import ORDERS, ROUNDS, deployed
from benchmarks.rush import empty
from orders.ids import order_id
from orders.messages import LONG_AGO, PlaceOrder, encode, encode_frame
from orders.transport.artemis import ArtemisTransport
from sequencer.book import commands, state
from sequencer.book.batch import Batch
from tests.support.deployment import Deployment
from tests.support.services import eventually

BATCH = 2500
FRAME = 500


def main(scale: float = 1) -> None:
    count = int(ORDERS * scale)
    gc.disable()  # as good as it is in the sequencer, and the same for every contender
    rate = median(_book(count) for _ in range(ROUNDS))
    print(f"the book alone: {rate:,.0f} decisions/s (target 500,000)")

    with deployed() as shop:
        os.environ.update(shop.environment, LOG_LEVEL="WARNING")
        django.setup()
        rounds = [
            (
                _sequencer(shop, count),
                _insert(shop, count, stock_django=True),
                _insert(shop, count, stock_django=False),
            )
            for _ in range(ROUNDS)
        ]
    print(f"the sequencer alone, fed through Artemis: {median(run[0] for run in rounds):,.0f}/s")
    for index, name in ((1, "Django's bulk_create"), (2, "bulk_create with our binding of values")):
        rate, share = median(r[index] for r in rounds), median(r[0] / r[index] for r in rounds)
        print(f"  {share:.0%} of {name} by itself, at {rate:,.0f}/s (target 70%)")


def new_orders(variant_id: int, count: int) -> list[PlaceOrder]:
    buyers = (f"shop:customer-{secrets.token_hex(6)}" for _ in range(count))
    return [
        PlaceOrder(order_id("sale", buyer, b"key"), variant_id, buyer, 1, False, datetime.now(UTC))
        for buyer in buyers
    ]


def _book(count: int) -> float:
    sale = state.Sale(1, state.Terms("sale", opens_at=LONG_AGO))
    variant = state.Variant(1, sale, "SKU", 1, Decimal(1), False, count, 0, 0)
    book, queue, began = (
        state.Book({1: sale}, {1: variant}),
        new_orders(1, count),
        time.perf_counter(),
    )
    for start in range(0, count, BATCH):
        commands.run(Batch(book, datetime.now(UTC)), queue[start : start + BATCH])
    assert variant.sold == count
    return count / (time.perf_counter() - began)


def _new_variant(shop: Deployment, count: int) -> Any:
    empty(shop)
    shop.create_sale({"SKU": count})
    return shop.query("SELECT id, sale_id FROM inventory_variant ORDER BY id DESC LIMIT 1")[0]


def _sequencer(shop: Deployment, count: int) -> float:
    variant_id, _ = _new_variant(shop, count)
    queue = [encode(order) for order in new_orders(variant_id, count)]
    frames = [encode_frame(queue[start : start + FRAME]) for start in range(0, count, FRAME)]
    shop.webs[0].stop()
    transport, began = ArtemisTransport(shop.artemis.url), time.perf_counter()
    for frame in frames:
        transport.send(frame).result(30)
    with shop.connect() as database:
        sold_out = f"SELECT available = 0 FROM inventory_stock WHERE variant_id = {variant_id}"
        eventually(lambda: database.execute(sold_out).fetchone()[0], 600)
    seconds = time.perf_counter() - began
    transport.close()
    shop.webs[0].start()
    return count / seconds


def _insert(shop: Deployment, count: int, *, stock_django: bool) -> float:
    from django.db.models import QuerySet

    from benchmarks.rows import order_row
    from orders.models import Order

    variant_id, sale_id = _new_variant(shop, count)
    same = {
        "sale_id": sale_id,
        "variant_id": variant_id,
        "quantity": 1,
        "status": "confirmed",
        "price": Decimal("19.90"),
    }
    rows = [
        order_row(number, id=new.id, buyer=new.buyer, received_at=new.received_at, **same)
        for number, new in enumerate(new_orders(variant_id, count), 1)
    ]
    began = time.perf_counter()
    for start in range(0, count, BATCH):
        batch = rows[start : start + BATCH]
        if stock_django:
            QuerySet[Order](Order).bulk_create([Order(**row) for row in batch])
        else:
            Order.objects.bulk_create(Order.objects.build(batch))
    return count / (time.perf_counter() - began)
