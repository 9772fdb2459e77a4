"""Fast views by which a signed-in shopper asks for a reminder, looks at it and cancels it."""

from django.conf import settings
from django.db.models import QuerySet

from flashsale.accounts.buyers import BuyerKind, buyer_id, shopper_ids
from flashsale.accounts.callers import authenticate
from flashsale.db import clock
from flashsale.web.database import in_database
from flashsale.web.fast import FastRequest, Reply
from flashsale.web.problems import Problem
from inventory.catalogue import catalogue
from inventory.invitations import invited_among
from inventory.models import Sale
from orders.reminders.models import Reminder

ASKED = Reply(200, b'{"reminder":true}')
NOT_ASKED = Reply(200, b'{"reminder":false}')


async def read(request: FastRequest, slug: str) -> Reply:
    sale, shopper_id = await _sale_and_shopper(request, slug)
    return ASKED if await in_database(_theirs(sale, shopper_id).exists) else NOT_ASKED


async def ask(request: FastRequest, slug: str) -> Reply:
    sale, shopper_id = await _sale_and_shopper(request, slug)
    if not settings.MAIL_IS_SET_UP:
        raise Problem(409, "no_mail", "This shop sends no mail.")
    if sale.opens_at <= clock.now():
        raise Problem(409, "too_late", "This sale has already opened.")
    await in_database(_store, sale, shopper_id)
    return ASKED


async def cancel(request: FastRequest, slug: str) -> Reply:
    sale, shopper_id = await _sale_and_shopper(request, slug)
    await in_database(_theirs(sale, shopper_id).delete)
    return NOT_ASKED


async def _sale_and_shopper(request: FastRequest, slug: str) -> tuple[Sale, int]:
    caller = await authenticate(request.headers.get(b"authorization"))
    ids = shopper_ids([caller.buyer or ""])
    if not ids:
        raise Problem(403, "sign_in_required", "Only a shopper who has signed in can be reminded.")
    listing = await catalogue.find(slug)
    if listing is None or caller.sale not in (None, slug):
        raise Problem(404, "not_found", "There is no such sale.")
    return listing.sale, ids[0]


def _theirs(sale: Sale, shopper_id: int) -> QuerySet[Reminder]:
    return Reminder.objects.filter(sale_id=sale.pk, shopper_id=shopper_id)


def _store(sale: Sale, shopper_id: int) -> None:
    """Asking again sends no second mail, but notes an invitation that came meanwhile."""
    is_early = (
        sale.early_opens_at is not None
        and sale.early_opens_at > clock.now()
        and bool(invited_among(sale.pk, [buyer_id(BuyerKind.ACCOUNT, shopper_id)]))
    )
    Reminder.objects.bulk_create(
        [Reminder(sale_id=sale.pk, shopper_id=shopper_id, is_early=is_early, due_at=clock.now())],
        update_conflicts=True,
        unique_fields=["shopper_id", "sale"],
        update_fields=["is_early"],
    )
