"""Forgetting: an archived sale's refusals, and a buyer's personal data."""

import secrets

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.shoppers import deactivate, remove_shoppers
from flashsale.db import clock
from flashsale.db.bulk import delete_rows
from flashsale.db.pacing import turns
from inventory.models import Sale
from orders.messages import PaymentStatus, Status
from orders.models import Amendment, Order, Payment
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


def purge_refusals(sale: Sale, seconds: float) -> int:
    """Deletes for about this long, and says how many. Refusals with a payment stay."""
    if not sale.archived:
        raise ValidationError(_("Only an archived sale's refusals can be purged."))
    Sale.objects.filter(pk=sale.pk).update(purged_at=clock.now())
    refused = Order.objects.filter(sale=sale, status=Status.REFUSED.value).order_by("change")
    purged = after = 0
    for _turn in turns(seconds):
        piece = dict(refused.filter(change__gt=after).values_list("id", "change")[:PIECE])
        if not piece:
            break
        after = max(piece.values())
        purged += _delete_unpaid(list(piece))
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


def erase_buyer(buyer: str) -> None:
    """Their orders stay in the books under a random name. Their account and addresses go."""
    check_erasable(buyer)
    deactivate([buyer])
    nobody = ERASED + secrets.token_hex(8)
    ended = Order.objects.of_buyer(buyer).exclude(status__in=[s.value for s in UNDER_WAY])
    for _turn in turns():
        with transaction.atomic():
            ids = list(ended.values_list("id", flat=True)[:PIECE])
            erasing_buyer.send(Order, buyer=buyer, order_ids=ids)
            Order.objects.filter(id__among=ids).update(buyer=nobody)
        if len(ids) < PIECE:
            break
    remove_shoppers([buyer])
