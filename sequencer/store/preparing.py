"""Loading what a batch needs, in a few queries, before the book decides it."""

from collections.abc import Collection, Sequence

from django.db import DataError

from flashsale.db.lookups import CompiledOnce
from orders import models
from orders.fields import as_hex
from orders.messages import Amend, Command, PlaceOrder, Status
from orders.models import claim_key
from sequencer.book.batch import COUNTED, Batch
from sequencer.store.errors import BadCommand
from sequencer.store.loader import Loader

_stored_ids = CompiledOnce(lambda ids: models.Order.objects.filter(id__among=ids).values_list("id"))
_claims = CompiledOnce(
    lambda claim_keys: models.Order.objects.claiming(claim_keys).values_list(
        "buyer", "sale_id", "variant__product_id", "quantity", "status"
    )
)


def prepare(loader: Loader, batch: Batch, commands: Sequence[Command]) -> None:
    """The variants that new orders name must be in the book already."""
    claim_keys: set[str] = set()
    try:
        if new_orders := [command for command in commands if isinstance(command, PlaceOrder)]:
            claim_keys |= _prepare_new_orders(batch, new_orders)
        if amendments := [command for command in commands if isinstance(command, Amend)]:
            claim_keys |= _prepare_amendments(loader, batch, amendments)
        load_claims(batch, claim_keys)
    except DataError as error:
        raise BadCommand(error) from error


def load_claims(batch: Batch, claim_keys: Collection[str]) -> None:
    """What these buyers already have in these sales, or are waiting for."""
    if not claim_keys:
        return
    for buyer, sale_id, product_id, quantity, status in _claims(claim_keys):
        if status in COUNTED:
            batch.claim(buyer, batch.book.sales[sale_id], product_id, quantity)
        elif status == Status.ENTERED:
            batch.entries.add((buyer, product_id))


def _prepare_new_orders(batch: Batch, commands: list[PlaceOrder]) -> set[str]:
    stored = _stored_ids([command.id for command in commands])
    batch.seen_ids.update(as_hex(order_id) for (order_id,) in stored)
    named = {batch.book.variants[pk] for pk in {command.variant_id for command in commands}}
    limited = {variant.id: variant.sale.id for variant in named if variant.sale.counts_claims}
    return {
        claim_key(limited[command.variant_id], command.buyer)
        for command in commands
        if command.variant_id in limited
    }


def _prepare_amendments(loader: Loader, batch: Batch, commands: list[Amend]) -> set[str]:
    done = models.Amendment.objects.filter(id__among=[command.id for command in commands])
    batch.seen_ids.update(done.values_list("id", flat=True))
    amended = models.Order.objects.filter(id__among={command.order_id for command in commands})
    batch.orders.update((order.id, order) for order in loader.load_orders(amended))
    # Only reinstating an order checks the limits.
    return {
        claim_key(order.variant.sale.id, order.buyer)
        for order in batch.orders.values()
        if order.status is Status.EXPIRED and order.variant.sale.counts_claims
    }
