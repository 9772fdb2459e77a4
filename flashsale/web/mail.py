"""Talking to the mail server: what its refusals mean, and many short mails for little work."""

import re
import threading
import time
from binascii import b2a_qp
from contextlib import suppress
from email.header import Header
from email.utils import formatdate, make_msgid, parseaddr
from functools import lru_cache
from smtplib import SMTPRecipientsRefused, SMTPResponseException, SMTPServerDisconnected
from typing import NamedTuple

from django.conf import settings
from django.core.mail import DNS_NAME, EmailMessage, get_connection
from django.core.mail.backends.smtp import EmailBackend as SmtpBackend
from django.core.mail.message import sanitize_address

from flashsale.db import clock

# Firewalls forget a quiet connection without a word, and the next mail would wait for a timeout.
MAX_IDLE_SECONDS = 30

_ENHANCED_STATUS = re.compile(rb"\d\.\d+\.\d+")
# RFC 3463 and 7505: no such mailbox or domain, bad syntax, moved, disabled, takes no mail.
_ABOUT_THE_ADDRESS = {b"5.1.1", b"5.1.2", b"5.1.3", b"5.1.6", b"5.1.10", b"5.2.1"}


def is_bad_address(error: Exception) -> bool:
    """A recipient is also refused when the server will not relay for us, which can be mended."""
    return isinstance(error, SMTPRecipientsRefused) and all(
        _blames_address(code, text) for code, text in error.recipients.values()
    )


def _blames_address(code: int, text: bytes) -> bool:
    if status := _ENHANCED_STATUS.match(text):
        return status[0] in _ABOUT_THE_ADDRESS
    return code in (550, 551, 553)


class Letter(NamedTuple):
    """Plain text for one address, which has been checked and is in ASCII."""

    to: str
    subject: str
    body: str

    def as_bytes(self, sender: str) -> bytes:
        """Django takes as long over this as a worker does over a dozen orders."""
        head = (
            f"From: {sender}\r\n"
            f"To: {self.to}\r\n"
            f"Subject: {_encoded_subject(self.subject)}\r\n"
            f"Date: {formatdate(clock.timestamp())}\r\n"
            f"Message-ID: {make_msgid(domain=str(DNS_NAME))}\r\n"
            "MIME-Version: 1.0\r\n"
            "Content-Type: text/plain; charset=utf-8\r\n"
            "Content-Transfer-Encoding: quoted-printable\r\n\r\n"
        )
        lines = "".join(f"{line}\r\n" for line in self.body.splitlines())
        return head.encode("ascii") + b2a_qp(lines.encode())


@lru_cache(maxsize=32)
def _encoded_subject(subject: str) -> str:
    return Header(subject, header_name="Subject").encode(linesep="\r\n")


@lru_cache(maxsize=1)
def _sender(setting: str) -> tuple[str, str]:
    """For the envelope, and for the header."""
    header = " ".join(sanitize_address(setting, "utf-8").split())
    return parseaddr(header)[1], header


class KeptConnection(threading.local):
    """Each thread has its own."""

    def __init__(self) -> None:
        self._server: SmtpBackend | None = None
        self._used_at = 0.0

    def send(self, letter: Letter) -> None:
        if time.monotonic() - self._used_at > MAX_IDLE_SECONDS:
            self._drop()
        if self._server:
            # Servers end a connection after some time, or after so many mails.
            with suppress(SMTPServerDisconnected, SMTPResponseException):
                self._send_by(self._server, letter)
                return
        backend = get_connection()
        if isinstance(backend, SmtpBackend):
            self._send_by(backend, letter)
        else:
            backend.send_messages([EmailMessage(letter.subject, letter.body, to=[letter.to])])

    def _send_by(self, server: SmtpBackend, letter: Letter) -> None:
        self._server = server
        envelope, header = _sender(settings.DEFAULT_FROM_EMAIL)
        try:
            server.open()
            assert server.connection
            server.connection.sendmail(envelope, [letter.to], letter.as_bytes(header))
        except Exception as error:
            if not is_bad_address(error):
                self._drop()
            raise
        finally:
            self._used_at = time.monotonic()

    def _drop(self) -> None:
        # With no QUIT, whose answer may never come.
        if self._server and self._server.connection:
            self._server.connection.close()
        self._server = None
