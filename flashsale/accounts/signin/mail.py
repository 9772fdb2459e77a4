"""Mailing codes. Each worker keeps connections for them alone, so no other mail is ever ahead."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from django.conf import settings
from django.utils import translation

from flashsale.accounts.models import SignInCode
from flashsale.accounts.signin import codes
from flashsale.web.mail import KeptConnection, Letter, is_bad_address
from flashsale.web.stencils import Stencil

logger = logging.getLogger(__name__)

MailState = SignInCode.MailState

MAX_UNSENT_CODES = 1000
MAX_QUEUED_SECONDS = 15  # the shopper's browser is waiting


class Mailer:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(settings.SIGN_IN_MAIL_CONNECTIONS, "sign-in-mail")
        self._connection = KeptConnection()
        self._unsent = 0

    def is_full(self) -> bool:
        return self._unsent >= MAX_UNSENT_CODES

    async def send(self, mailbox: str, code: str, language: str) -> MailState:
        """Returns when the mail server has taken the mail, or it is clear that it has not."""
        sending = self._threads.submit(self._send, mailbox, code, language)
        # This stops only a mail whose turn has not come.
        timer = asyncio.get_running_loop().call_later(MAX_QUEUED_SECONDS, sending.cancel)
        self._unsent += 1
        try:
            await asyncio.wait([asyncio.wrap_future(sending)])
        finally:
            self._unsent -= 1
            timer.cancel()
        if sending.cancelled():
            logger.error("A sign-in code was not sent: the mail server is too slow")
            return MailState.FAILED
        return sending.result()

    def _send(self, mailbox: str, code: str, language: str) -> MailState:
        try:
            subject, body = (part.fill(code=code) for part in _wording(language))
            self._connection.send(Letter(mailbox, " ".join(subject.split()), body))
        except Exception as error:  # the mail server's, or that of a template the shop changed
            if is_bad_address(error):
                return MailState.REFUSED
            logger.error("A sign-in code could not be sent: %r", error)
            return MailState.FAILED
        return MailState.SENT


@cache
def _wording(language: str) -> list[Stencil]:
    context = {"shop_name": settings.SHOP_NAME, "minutes": codes.LIFETIME.seconds // 60}
    with translation.override(language):
        return [
            Stencil(f"account/email/login_code_{part}.txt", ["code"], **context)
            for part in ("subject", "message")
        ]


mailer = Mailer()
