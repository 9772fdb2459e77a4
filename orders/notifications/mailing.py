"""Sending mail to shoppers: the most urgent first, and no faster than `MAIL_PER_SECOND`."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.db import transaction
from django.db.models import QuerySet

from flashsale.db import clock
from flashsale.db.retrying import LEASE, Row, claim, describe, due
from flashsale.web.database import CONNECTION_ERRORS
from flashsale.web.mail import is_bad_address
from orders.notifications.letters import compose
from orders.notifications.models import Mail, MailPace

logger = logging.getLogger(__name__)

MAX_PER_CONNECTION = 50


def send_mail() -> bool:
    """Sends up to a second's worth, and says whether there was any."""
    return send_at_pace(Mail.objects.order_by("kind", "due_at"), compose, Mail.delete)


def send_at_pace(
    waiting: QuerySet[Row],
    compose: Callable[[Row], EmailMessage | None],
    finish: Callable[[Row], object],
) -> bool:
    """The same for any rows. One is finished once it is sent, needless or given up."""
    mails = _claim_at_pace(waiting) if settings.MAIL_IS_SET_UP else []
    if not mails:
        return False
    # Late in the lease the rest is left alone, since another process may be about to take it.
    stop_at = clock.now() + LEASE / 2
    with closing(get_connection()) as server:
        for mail in mails:
            if clock.now() < stop_at and _attempt(mail, compose, server):
                finish(mail)
    return True


def _claim_at_pace(waiting: QuerySet[Row]) -> list[Row]:
    if MailPace.objects.filter(free_at__gt=clock.now()).exists() or not due(waiting).exists():
        return []
    with transaction.atomic():
        pace, _ = MailPace.objects.select_for_update().get_or_create(pk=1)
        now, rate = clock.now(), settings.MAIL_PER_SECOND
        if now < pace.free_at:
            return []
        mails = claim(waiting, min(max(int(rate), 1), MAX_PER_CONNECTION))
        pace.free_at = now + timedelta(seconds=len(mails) / rate)
        pace.save()
    return mails


def _attempt(
    mail: Row, compose: Callable[[Row], EmailMessage | None], server: BaseEmailBackend
) -> bool:
    """Says whether that was the last attempt."""
    try:
        if message := compose(mail):
            server.open()
            server.send_messages([message])
    except CONNECTION_ERRORS:
        raise
    except Exception as error:  # the mail server's, or that of a template which the shop changed
        due_at = None if is_bad_address(error) else mail.next_attempt()
        outlook = "will be tried again" if due_at else "is given up"
        logger.warning("Mail (%s) %s: %s", mail, outlook, describe(error))
        with suppress(OSError):
            server.close()  # the next mail gets a fresh connection
        if due_at:
            type(mail)._default_manager.filter(pk=mail.pk).update(due_at=due_at)
            return False
    return True
