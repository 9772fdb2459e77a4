"""Keeping the groups. `deliver` follows the orders' changes, so the sequencer pays nothing."""

from collections import Counter
from collections.abc import Collection
from hashlib import blake2s
from typing import Any

from django.db import transaction
from django.db.models import Q

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.db.bulk import delete_rows, insert_rows, update_rows
from flashsale.db.heartbeat import read_heartbeat
from flashsale.db.pacing import turns
from inventory.models import Sale
from orders.messages import Status
from orders.models import Adoption, Order
from orders.review.models import ID_LENGTH, Group, Member, Progress
from orders.review.traits import Entrant, Trait, traits_of

STEP_SECONDS = 1
ORDERS_AT_ONCE = 1000
CHANGES_AT_ONCE = 20_000  # most are passed over
# Past this many changes during one step there is a rush, and the database is left to it.
RUSH_CHANGES = 100

# A new refusal is in no group, and a shop's own buyer has no trait before a payment.
_NEW = Q(version=1)
_OF_A_SHOP = Q(buyer__startswith=buyer_id(BuyerKind.SHOP, ""))
_TELLS_NOTHING = _NEW & (Q(status=Status.REFUSED.value) | _OF_A_SHOP)


def follow_orders() -> bool:
    """A step of `deliver`. Says whether to go on at once."""
    last_change = read_heartbeat().last_change
    for _turn in turns(STEP_SECONDS):
        if grouped_through() >= last_change:
            return False
        _take_in_piece(last_change)
        if read_heartbeat().last_change > last_change + RUSH_CHANGES:
            return False
    return True


def grouped_through() -> int:
    return Progress.objects.values_list("last_change", flat=True).first() or 0


@transaction.atomic
def note_card(order: Order, **kwargs: Any) -> None:
    """It is learnt after the payment, with no change to the order."""
    _lock()
    _regroup(_with_real_sales({Entrant(order.sale_id, order.buyer)}))


def forget_buyer(buyer: str, **kwargs: Any) -> None:
    _lock()
    _store({}, list(Member.objects.filter(buyer=buyer)))


def _lock() -> Progress:
    progress, _ = Progress.objects.select_for_update().get_or_create(pk=1)
    return progress


@transaction.atomic
def _take_in_piece(last_change: int) -> None:
    progress = _lock()
    through = min(last_change, progress.last_change + CHANGES_AT_ONCE)
    changed = Order.objects.filter(change__gt=progress.last_change, change__lte=through)
    telling = changed.exclude(_TELLS_NOTHING).order_by("change")
    rows = list(telling.values_list("change", "sale", "buyer")[:ORDERS_AT_ONCE])
    if len(rows) == ORDERS_AT_ONCE:
        through = rows[-1][0]
    if entrants := _with_real_sales({Entrant(sale_id, buyer) for _, sale_id, buyer in rows}):
        _regroup(entrants | _as_guests(entrants))
    progress.last_change = max(progress.last_change, through)  # another `deliver` may be ahead
    progress.save()


def _with_real_sales(entrants: set[Entrant]) -> set[Entrant]:
    """A rehearsal's sale is deleted as it ends, perhaps while we write its groups."""
    sales = Sale.objects.filter(pk__in={entrant.sale_id for entrant in entrants}, rehearsal=False)
    real = set(sales.values_list("pk", flat=True))
    return {entrant for entrant in entrants if entrant.sale_id in real}


def _as_guests(entrants: set[Entrant]) -> set[Entrant]:
    """Who they were before they signed in, and their orders took their account's name."""
    adoptions = Adoption.objects.filter(account__among={entrant.buyer for entrant in entrants})
    sale_ids = {entrant.sale_id for entrant in entrants}
    guests = adoptions.values_list("guest", flat=True)
    return {Entrant(sale_id, guest) for guest in guests for sale_id in sale_ids}


def _regroup(entrants: Collection[Entrant]) -> None:
    joining = {
        (entrant, _group_id(entrant.sale_id, trait)): trait
        for entrant, trait in traits_of(entrants)
    }
    leaving = []
    for member in Member.objects.filter(buyer__among={entrant.buyer for entrant in entrants}):
        entrant = Entrant(member.sale_id, member.buyer)
        if entrant in entrants and not joining.pop((entrant, member.group_id), None):
            leaving.append(member)
    _store(joining, leaving)


def _group_id(sale_id: int, trait: Trait) -> str:
    name = f"{sale_id} {trait.kind} {trait.value}"
    return blake2s(name.encode(), digest_size=ID_LENGTH // 2).hexdigest()


def _store(joining: dict[tuple[Entrant, str], Trait], leaving: list[Member]) -> None:
    sizes = Counter(group_id for _, group_id in joining)
    sizes.subtract(member.group_id for member in leaving)
    stored = dict(Group.objects.filter(id__among=list(sizes)).values_list("id", "size"))
    sizes.update(stored)
    new_groups = {
        group_id: (group_id, entrant.sale_id, trait.kind, trait.label, sizes[group_id])
        for (entrant, group_id), trait in joining.items()
        if group_id not in stored
    }
    insert_rows(Group, ("id", "sale_id", "kind", "label", "size"), list(new_groups.values()))
    update_rows(Group, ("size",), [(pk, sizes[pk]) for pk in stored if sizes[pk]])
    delete_rows(Group, [pk for pk in stored if not sizes[pk]])
    new_members = [(group_id, *entrant) for entrant, group_id in joining]
    insert_rows(Member, ("group_id", "sale_id", "buyer"), new_members)
    delete_rows(Member, [member.pk for member in leaving])
