"""The Redis design's worker, which moves decided orders to PostgreSQL as our sequencer would."""

import gc
import os
import time
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from typing import Any

import django
import msgspec
from redis import Redis

django.setup()

from django.db import transaction  # noqa: E402
from django.db.models import F, Max  # noqa: E402

from benchmarks.rows import order_row  # noqa: E402
from inventory.models import Stock, Variant  # noqa: E402
from orders.models import Order  # noqa: E402

BATCH = 2500


@cache
def variant_of(slug: str, sku: str) -> Variant:
    return Variant.objects.get(sale__slug=slug, sku=sku)


def save(entries: list[bytes], last: int) -> None:
    rows, sold = [], Counter[int]()
    for number, entry in enumerate(entries, last + 1):
        new_id, sale, sku, buyer, units, at, outcome = msgspec.json.decode(entry)
        variant, won = variant_of(sale, sku), outcome == "confirmed"
        row = order_row(
            number,
            id=new_id,
            sale_id=variant.sale_id,
            variant_id=variant.pk,
            buyer=buyer,
            quantity=int(units),
            received_at=datetime.fromtimestamp(float(at), UTC),
            status=outcome if won else "refused",
            reason="" if won else outcome,
            price=variant.price,
        )
        rows.append(row)
        sold[variant.pk] += int(units) * won
    with transaction.atomic():
        Order.objects.bulk_create(Order.objects.build(rows))
        for variant_id, units in sold.items():
            stock = Stock.objects.filter(pk=variant_id)
            stock.update(available=F("available") - units, sold=F("sold") + units)


def main() -> None:
    redis: Any = Redis(host="127.0.0.1", port=int(os.environ["REDIS_PORT"]))
    last = Order.objects.aggregate(last=Max("change"))["last"] or 0
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        if entries := redis.lrange("unsaved", 0, BATCH - 1):
            save(entries, last)
            last += len(entries)
            redis.ltrim("unsaved", len(entries), -1)
        if len(entries) < BATCH:
            time.sleep(0.05)  # nobody waits for these rows, so larger batches cost nothing


if __name__ == "__main__":
    main()
