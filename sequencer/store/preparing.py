"""Loading what a batch needs, in a few queries, before the book decides it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db import DataError

from flashsale.db.lookups import CompiledOnce
from inventory.invitations import invited_among
from orders import models
from orders.fields import as_hex
from orders.messages import NEVER, Amend, Command, PlaceOrder, Status
from orders.models import claim_key
from sequencer.book.batch import COUNTED, Batch
from sequencer.book.state import Sale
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
    variants, claim_keys = batch.book.variants, set()
    by_sale = defaultdict(list)
    for command in commands:
        by_sale[variants[command.variant_id].sale].append(command)
    for sale, theirs in by_sale.items():
        buyers = {command.buyer for command in theirs} - batch.book.blocked
        buyers -= _load_invitations(batch, sale, theirs)
        if sale.counts_claims:
            claim_keys.update([claim_key(sale.id, buyer) for buyer in buyers])
    return claim_keys


def _load_invitations(batch: Batch, sale: Sale, commands: list[PlaceOrder]) -> set[str]:
    """Returns the buyers who are sure to be refused, and whose claims need no lookup."""
    terms = sale.terms
    if not terms.invited_only and terms.early_opens_at == NEVER:
        return set()
    asked, others = set(), set()
    for command in commands:
        if terms.asks_for_invitation(min(command.received_at, batch.now)):
            asked.add(command.buyer)
        else:
            others.add(command.buyer)
    invited = invited_among(sale.id, asked) if asked else set()
    batch.invited.update((buyer, sale.id) for buyer in invited)
    may_enter_anyway = terms.draw and not terms.invited_only
    return set() if may_enter_anyway else asked - invited - others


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
