"""What `prune` deletes: nothing that the books, the audit or a retry still need."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from axes.models import AccessAttempt
from django.db.models import Exists, OuterRef, QuerySet

from flashsale.accounts.pruning import ended
from flashsale.db.bulk import delete_rows
from flashsale.db.pacing import turns
from inventory.invitations import delete_invitations
from inventory.models import Invitation, Sale
from orders.erasure import PIECE, order_purge, purge_refusals, unpaid_refusals
from orders.models import Amendment, Order
from orders.payments.models import Checkout


class Surplus(NamedTuple):
    name: str
    how_many: Callable[[], int]
    delete: Callable[[], int]


def surplus(before: datetime) -> Iterator[Surplus]:
    for sale in Sale.objects.filter(archived=True).order_by("pk"):
        refusals = unpaid_refusals(sale)
        # A whole sale or nothing, so that its purge means the same here as in the admin.
        if refusals.exists() and not refusals.filter(received_at__gte=before).exists():
            yield Surplus(f"refused orders of {sale.slug}", refusals.count, partial(_purge, sale))
    over = Sale.objects.filter(archived=True, opens_at__lt=before).exclude(closes_at__gte=before)
    invitations = Invitation.objects.filter(sale__in=over)
    yield Surplus("invitations", invitations.count, partial(delete_invitations, invitations))
    for name, rows in _plain_rows(before).items():
        yield Surplus(name, rows.count, partial(_delete, rows))


def _plain_rows(before: datetime) -> dict[str, QuerySet[Any]]:
    has_order = Exists(Order.objects.filter(pk=OuterRef("order_id")))
    never_paid = Checkout.objects.filter(state=Checkout.State.ENDED, payment_reference="")
    return {
        "unused payment pages": never_paid.filter(
            order__sale__archived=True, created_at__lt=before
        ),
        "amendments of no order": Amendment.objects.filter(~has_order, received_at__lt=before),
        "failed sign-ins of staff": AccessAttempt.objects.filter(attempt_time__lt=before),
        **ended(),
    }


def _purge(sale: Sale) -> int:
    order_purge(sale)
    return purge_refusals(sale)


def _delete(rows: QuerySet[Any]) -> int:
    remaining, deleted = rows.order_by("pk"), 0
    for _turn in turns():
        if not (keys := list(remaining.values_list("pk", flat=True)[:PIECE])):
            break
        deleted += delete_rows(rows.model, keys)
        remaining = rows.filter(pk__gt=keys[-1]).order_by("pk")
    return deleted
