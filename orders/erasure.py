"""Forgetting: an archived sale's refusals, and a buyer's personal data."""

import secrets
import time
from math import inf
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext_lazy as _

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.shoppers import deactivate, remove_shoppers
from flashsale.db import clock
from flashsale.db.bulk import delete_rows
from flashsale.db.pacing import turns
from inventory.models import Sale
from orders.messages import PaymentStatus, Status
from orders.models import Amendment, Order, OrderQuerySet, Payment
from orders.signals import erasing_buyer

PIECE = 1000
ERASED = buyer_id(BuyerKind.GUEST, "erased-")
# The sequencer may have these in memory under the buyer's name, and would go on using it.
UNDER_WAY = [Status.PENDING, Status.ENTERED, Status.WAITING, Status.HELD]
WHAT_ERASING_DOES = _(
    "Their account, e-mail address, name and postal address are deleted, in every sale. "
    "Their orders stay in your books without a name, so ship what they bought first. "
    "This cannot be undone."
)


class Erased(NamedTuple):
    orders: int
    account: bool


def order_purge(sale: Sale) -> None:
    """Marks the refusals that it has so far, which `purge_some` then deletes."""
    if not sale.archived:
        raise ValidationError(_("Only an archived sale's refusals can be purged."))
    sale.purged_at = clock.now()
    Sale.objects.filter(pk=sale.pk).update(purged_at=sale.purged_at)


def purge_some() -> bool:
    """A step of `deliver`. Says whether there may be more."""
    marked = Sale.objects.filter(archived=True, purged_at__isnull=False)
    return any(purge_refusals(sale, seconds=1) for sale in marked)


def unpaid_refusals(sale: Sale) -> OrderQuerySet:
    paid = Payment.objects.filter(order=OuterRef("pk"))
    return Order.objects.filter(~Exists(paid), sale=sale, status=Status.REFUSED.value)


def purge_refusals(sale: Sale, seconds: float = inf) -> int:
    """Deletes those that are marked for about this long, and says how many."""
    assert sale.purged_at
    refused = Order.objects.filter(sale=sale, status=Status.REFUSED.value).order_by("change")
    purged = after = 0
    deadline = time.monotonic() + seconds
    for _turn in turns():
        piece = refused.filter(change__gt=after).values_list("id", "change", "received_at")[:PIECE]
        # A sale that was restored since may have newer ones, which nobody has asked to purge.
        marked = {pk: change for pk, change, received_at in piece if received_at <= sale.purged_at}
        if not marked:
            break
        after = max(marked.values())
        purged += _delete_unpaid(list(marked))
        if purged and time.monotonic() > deadline:
            break
    return purged


@transaction.atomic
def _delete_unpaid(ids: list[str]) -> int:
    paid = Payment.objects.filter(order__id__among=ids).values_list("order_id", flat=True)
    unpaid = set(ids).difference(paid)
    Amendment.objects.filter(order__id__among=unpaid).delete()
    return delete_rows(Order, unpaid)


def check_erasable(buyer: str) -> None:
    orders = Order.objects.of_buyer(buyer)
    if orders.filter(status__in=[status.value for status in UNDER_WAY]).exists():
        raise ValidationError(_("This buyer has an order under way. Cancel it first."))
    if Payment.objects.filter(order__in=orders, status=PaymentStatus.REFUND_DUE.value).exists():
        raise ValidationError(_("This buyer is still owed money. Refund it first."))


def erase_buyer(buyer: str) -> Erased:
    """Their orders stay in the books under a random name. Their account and addresses go."""
    check_erasable(buyer)
    deactivate([buyer])
    nobody, renamed = ERASED + secrets.token_hex(8), 0
    ended = Order.objects.of_buyer(buyer).exclude(status__in=[s.value for s in UNDER_WAY])
    for _turn in turns():
        with transaction.atomic():
            ids = list(ended.values_list("id", flat=True)[:PIECE])
            erasing_buyer.send(Order, buyer=buyer, order_ids=ids)
            renamed += Order.objects.filter(id__among=ids).update(buyer=nobody)
        if len(ids) < PIECE:
            break
    return Erased(renamed, account=remove_shoppers([buyer]) > 0)
