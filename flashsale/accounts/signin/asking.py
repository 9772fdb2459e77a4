"""Asking for a code: who may have one, and what became of its mail."""

import secrets
from collections import defaultdict
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from django.conf import settings

from flashsale.accounts.digests import keyed_digest
from flashsale.accounts.mailboxes import person_of
from flashsale.accounts.models import SignInCode
from flashsale.accounts.sessions import WRITE_REST_SECONDS
from flashsale.accounts.signin import codes
from flashsale.db import clock
from flashsale.db.bulk import insert_unless_there
from flashsale.web.batching import Batcher

MailState = SignInCode.MailState

# However many codes others have asked for a mailbox, each network may have this many in an hour.
SURE_CODES_FOR_A_NETWORK = 2


class Verdict(Enum):
    NEW = auto()
    REPEAT = auto()  # this very form has been sent before, and its code stands
    TOO_MANY = auto()


class Request(NamedTuple):
    code: str
    row: SignInCode


def new_request(mailbox: str, browser_secret: str, form_id: str, network: str) -> Request:
    code, now = codes.new_code(), clock.now()
    row_id = keyed_digest("request", browser_secret, form_id or secrets.token_hex(), mailbox)
    row = SignInCode(
        id=row_id,
        mailbox=mailbox,
        person=person_of(mailbox),
        browser=codes.browser_digest(browser_secret),
        network=network,
        digest=codes.code_digest(row_id, code),
        created_at=now,
        expires_at=now + codes.LIFETIME,
    )
    return Request(code, row)


def longest_memory() -> timedelta:
    """How long a code's row counts towards a limit."""
    windows = (timedelta(seconds=seconds) for _, seconds in settings.SIGN_IN_RATES["key"])
    return max([timedelta(hours=1), *windows])


def _store(wanted: list[SignInCode]) -> list[Verdict]:
    earlier = defaultdict(list)
    for row in SignInCode.objects.filter(person__among=[row.person for row in wanted]):
        earlier[row.person].append(row)
    new = []
    for row in wanted:
        others = earlier[row.person]
        if all(other.id != row.id for other in others) and _is_allowed(row, others):
            others.append(row)
            new.append(row)
    # The second tap of a double tap may be on another worker. Whose code is stored sends it.
    insert_unless_there(SignInCode, sorted(new, key=lambda row: row.id))
    stored = _column("digest", [row.id for row in wanted])
    return [_verdict(row, digest) for row, digest in zip(wanted, stored, strict=True)]


def _is_allowed(row: SignInCode, others: list[SignInCode]) -> bool:
    """The limits spare a mailbox a flood, yet leave a stranger no way to shut its owner out."""
    mailed = (MailState.SENDING, MailState.SENT)
    unused = [other for other in others if other.mail_state in mailed and not other.is_used]
    own = [other for other in unused if other.browser == row.browser]
    for limit, seconds in settings.SIGN_IN_RATES["key"]:
        if len(_since(own, row.created_at - timedelta(seconds=seconds))) >= limit:
            return False
    this_hour = _since(unused, row.created_at - timedelta(hours=1))
    return (
        len(this_hour) < settings.SIGN_IN_CODES_PER_MAILBOX
        or sum(other.network == row.network for other in this_hour) < SURE_CODES_FOR_A_NETWORK
    )


def _since(rows: list[SignInCode], start: datetime) -> list[SignInCode]:
    return [row for row in rows if row.created_at > start]


def _verdict(row: SignInCode, stored_digest: str | None) -> Verdict:
    if stored_digest is None:
        return Verdict.TOO_MANY
    return Verdict.NEW if stored_digest == row.digest else Verdict.REPEAT


def _record_mail_states(outcomes: list[tuple[str, MailState]]) -> list[None]:
    for mail_state in {mail_state for _, mail_state in outcomes}:
        ids = [row_id for row_id, its_own in outcomes if its_own == mail_state]
        SignInCode.objects.filter(id__among=ids).update(mail_state=mail_state)
    return [None] * len(outcomes)


def _read_mail_states(ids: list[str]) -> list[MailState]:
    return [MailState(stored or MailState.FAILED) for stored in _column("mail_state", ids)]


def _column(name: str, ids: list[str]) -> list[str | None]:
    stored = dict(SignInCode.objects.filter(id__among=ids).values_list("id", name))
    return [stored.get(row_id) for row_id in ids]


requests = Batcher(_store, WRITE_REST_SECONDS)
mail_reports = Batcher(_record_mail_states, WRITE_REST_SECONDS)
mail_lookups = Batcher(_read_mail_states, WRITE_REST_SECONDS)
