"""Loading what a batch needs, in a few queries, before the book decides it."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import QuerySet

from inventory.money import exact_price
from orders import models
from orders.documents import payments_of
from orders.messages import Amend, Command, PlaceOrder, Reason, Status
from sequencer.book import waiting
from sequencer.book.batch import COUNTED, WAITING, Batch, join_line
from sequencer.book.state import Order
from sequencer.store.loader import Loader

# In the order of the book's `Order`: a draw reads a million, and keywords would double the time.
_COLUMNS = (
    "id", "variant_id", "buyer", "quantity", "waitlist", "received_at", "status", "reason",
    "position", "version", "price", "expires_at", "extendable_until", "draw_rank",
)  # fmt: skip
_STATUSES = {status.value: status for status in Status}


class UnknownVariant(LookupError):
    def __init__(self, ids: set[int]) -> None:
        super().__init__(f"There is no variant {', '.join(map(str, sorted(ids)[:10]))}")
        self.ids = ids

    def stops(self, command: Command) -> bool:
        return isinstance(command, PlaceOrder) and command.variant_id in self.ids


def prepare(loader: Loader, batch: Batch, commands: Sequence[Command]) -> None:
    variants, buyers = batch.book.variants, set()
    if places := [command for command in commands if isinstance(command, PlaceOrder)]:
        named = {place.variant_id for place in places}
        loader.need_variants(named)
        if missing := loader.lacks(named):
            raise UnknownVariant(missing)
        stored = models.Order.objects.filter(id__among=[place.id for place in places])
        batch.seen_ids.update(stored.values_list("id", flat=True))
        limited = {variant_id for variant_id in named if variants[variant_id].sale.counts_claims}
        buyers = {place.buyer for place in places if place.variant_id in limited}

    if amends := [command for command in commands if isinstance(command, Amend)]:
        done = models.Amendment.objects.filter(id__among=[amend.id for amend in amends])
        batch.seen_ids.update(done.values_list("id", flat=True))
        amended = models.Order.objects.filter(id__among={amend.order_id for amend in amends})
        batch.orders.update((order.id, order) for order in load_orders(loader, amended))
        # Only reinstating one checks the limits.
        buyers.update(o.buyer for o in batch.orders.values() if o.status is Status.EXPIRED)

    load_claims(batch, buyers)


def load_claims(batch: Batch, buyers: Iterable[str]) -> None:
    """What these buyers already have, or are waiting for."""
    if not (buyers := set(buyers)):
        return
    claims = models.Order.objects.exclude(status=Status.REFUSED.value).filter(buyer__among=buyers)
    rows = claims.values_list("buyer", "sale_id", "variant__product_id", "quantity", "status")
    for buyer, sale_id, product_id, quantity, status in rows:
        if status in COUNTED and (sale := batch.book.sales.get(sale_id)):
            batch.claim(buyer, sale, product_id, quantity)
        elif status == Status.ENTERED:
            batch.entries.add((buyer, product_id))


def load_orders(loader: Loader, orders: QuerySet[models.Order]) -> list[Order]:
    """Stored orders as the book's. One that is waiting is the very object that stands in line."""
    return [
        order.variant.sale.lines[order.variant.id].get(order.id, order.quantity)
        if order.status is WAITING
        else order
        for order in _read_orders(loader, orders)
    ]


def load_waiting_lists(loader: Loader) -> None:
    in_line = models.Order.objects.with_variant().filter(status=Status.WAITING.value)
    for order in _read_orders(loader, in_line.order_by("variant_id", "position")):
        join_line(order)
    for sale in loader.book.sales.values():
        waiting.look_again(sale)


def _read_orders(loader: Loader, orders: QuerySet[models.Order]) -> list[Order]:
    rows: list[Any] = list(orders.values_list(*_COLUMNS))
    loader.need_variants({row[1] for row in rows})
    variants = loader.book.variants
    loaded = [Order(row[0], variants[row[1]], *row[2:]) for row in rows]
    payments = payments_of([order.id for order in loaded if order.version > 1])
    for order in loaded:
        order.stored_status = order.status = _STATUSES[order.status]
        order.reason = Reason(order.reason) if order.reason else None
        order.price = exact_price(order.price, order.variant.sale.terms.currency)
        order.payments = payments.get(order.id)
    return loaded
