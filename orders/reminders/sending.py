"""The steps of `deliver` that send reminders, and later delete them."""

import math
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone, translation

from flashsale.accounts.models import Shopper
from flashsale.db import clock
from flashsale.db.bulk import delete_rows
from flashsale.db.pacing import turns
from flashsale.db.retrying import due
from flashsale.web.languages import offered
from inventory.models import Sale
from orders.notifications.mailing import send_at_pace
from orders.notifications.models import Mail
from orders.reminders.models import Reminder, opening_of
from orders.reminders.schedule import Mailing, under_way
from orders.reminders.unsubscribing import unsubscribe_url

PLAN_SECONDS = 5  # planning counts rows, which is too dear for every step
# An opening that moves by less than this is not worth a second mail.
SMALL_MOVE = timedelta(minutes=10)
# Long enough for a merchant to put off a sale whose opening went wrong.
KEPT_AFTER_OPENING = timedelta(days=7)
PIECE = 2000


class ReminderSender:
    def __init__(self) -> None:
        self._under_way: list[Mailing] = []
        self._planned_at = -math.inf

    def step(self) -> bool:
        """Sends up to a second's worth, and says whether there was any."""
        if not settings.MAIL_IS_SET_UP:
            return False
        if time.monotonic() - self._planned_at > PLAN_SECONDS:
            self._under_way = under_way(_find_mailings(), clock.now(), settings.MAIL_PER_SECOND)
            self._planned_at = time.monotonic()
        if not self._under_way or due(Mail.objects.all()).exists():
            return False  # a winner's mail has a deadline of minutes, and goes first
        return any(map(_send_some, self._under_way))


def prune_reminders() -> bool:
    is_over = Q(archived=True) | Q(opens_at__lt=clock.now() - KEPT_AFTER_OPENING)
    old = Reminder.objects.filter(sale__in=Sale.objects.filter(is_over))
    for piece in _pieces(old):
        delete_rows(Reminder, piece)
    return False


def _going_ahead() -> QuerySet[Sale]:
    return Sale.objects.public().filter(paused=False, opens_at__gt=clock.now())


def _find_mailings() -> Iterator[Mailing]:
    has_reminders = Exists(Reminder.objects.filter(sale=OuterRef("pk")))
    for sale in _going_ahead().filter(has_reminders):
        for is_early in (True, False):
            opening = opening_of(sale, is_early)
            if opening <= clock.now():
                continue
            reminders = Reminder.objects.filter(sale=sale, is_early=is_early)
            _renew_outdated(reminders, opening)
            if unsent := reminders.filter(due_at__isnull=False).count():
                yield Mailing(opening, sale.pk, is_early, unsent)


def _renew_outdated(reminders: QuerySet[Reminder], opening: datetime) -> None:
    has_moved = Q(sent_for__lte=opening - SMALL_MOVE) | Q(sent_for__gte=opening + SMALL_MOVE)
    for piece in _pieces(reminders.filter(has_moved)):
        Reminder.objects.filter(id__among=piece).update(
            due_at=clock.now(), attempts=0, sent_for=None
        )


def _pieces(reminders: QuerySet[Reminder]) -> Iterator[list[int]]:
    """Ids, until none is left. The caller must take each piece out of the query's reach."""
    for _turn in turns():
        if not (ids := list(reminders.values_list("pk", flat=True)[:PIECE])):
            return
        yield ids


def _send_some(mailing: Mailing) -> bool:
    sale = _going_ahead().filter(pk=mailing.sale_id).first()
    if sale is None or opening_of(sale, mailing.is_early) != mailing.opening:
        return False  # it has changed since the plan was made

    def note_sent(reminder: Reminder) -> None:
        Reminder.objects.filter(pk=reminder.pk).update(due_at=None, sent_for=mailing.opening)

    waiting = Reminder.objects.filter(sale=sale, is_early=mailing.is_early).order_by("due_at")
    return send_at_pace(waiting, partial(_compose, sale), note_sent)


def _compose(sale: Sale, reminder: Reminder) -> EmailMessage | None:
    """None if there is nobody to tell, or if it is too late."""
    opening = opening_of(sale, reminder.is_early)
    shopper = Shopper.objects.filter(pk=reminder.shopper_id, is_active=True).first()
    if shopper is None or opening <= clock.now():
        return None
    unsubscribe = unsubscribe_url(shopper.pk)
    context = {
        "sale": sale,
        "opening": opening,
        "is_early": opening < sale.opens_at,
        "url": settings.SITE_URL + reverse("storefront:sale", args=[sale.slug]),
        "unsubscribe_url": unsubscribe,
    }
    language = offered(shopper.language) or settings.LANGUAGE_CODE
    with timezone.override(sale.time_zone), translation.override(language):
        subject = render_to_string("mail/reminder_subject.txt", context)
        body = render_to_string("mail/reminder.txt", context)
    one_click = {
        "List-Unsubscribe": f"<{unsubscribe}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    }
    return EmailMessage(
        " ".join(subject.split()), body.strip(), to=[shopper.email], headers=one_click
    )
