"""Codes, and the entering of one: good once, in one browser, within a few tries on all workers."""

import hmac
import secrets
from collections import defaultdict
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction

from flashsale.accounts.blocks import blocked_mailboxes
from flashsale.accounts.digests import keyed_digest
from flashsale.accounts.models import SignInCode
from flashsale.accounts.sessions import WRITE_REST_SECONDS, begin_sign_ins
from flashsale.accounts.shoppers import Newcomer, accounts_for
from flashsale.db import clock
from flashsale.db.bulk import update_rows
from flashsale.web.batching import Batcher

LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no word, and none looks like a digit
LENGTH = 8
MAX_WRONG_TRIES = 3
LIFETIME = timedelta(minutes=20)  # mail is slow in a rush
# A browser drops the answer to the first tap of a double tap, and a bad line loses some. For this
# long the browser that used a code is given the same sign-in again, never a second one.
REPEAT_WITHIN = timedelta(minutes=1)


class Attempt(NamedTuple):
    browser_secret: str
    typed: str
    language: str


class Refusal(Enum):
    WRONG = auto()
    SPENT = auto()  # no code of this browser's is left
    CLOSED = auto()  # the code is right, and the account is deactivated or blocked


def new_code() -> str:
    letters = "".join(secrets.choice(LETTERS) for _ in range(LENGTH))
    return f"{letters[: LENGTH // 2]}-{letters[LENGTH // 2 :]}"


def code_digest(row_id: str, typed: str) -> str:
    """Letter case, dashes and spaces do not count."""
    return keyed_digest("code", row_id, "".join(filter(str.isalnum, typed)).upper())


def browser_digest(browser_secret: str) -> str:
    return keyed_digest("browser", browser_secret)


@transaction.atomic
def _check(attempts: list[Attempt]) -> list[str | Refusal]:
    """For each attempt the secret of its sign-in, or why there is none."""
    browsers = [browser_digest(attempt.browser_secret) for attempt in attempts]
    rows = list(
        SignInCode.objects.select_for_update().filter(browser__among=browsers).order_by("id")
    )
    by_browser = defaultdict(list)
    for row in rows:
        by_browser[row.browser].append(row)

    judged = [
        (attempt, _match(attempt.typed, by_browser[browser]))
        for attempt, browser in zip(attempts, browsers, strict=True)
    ]
    right = [(attempt, row) for attempt, row in judged if isinstance(row, SignInCode)]
    blocked = blocked_mailboxes([row.mailbox for _, row in right])
    right = [(attempt, row) for attempt, row in right if row.mailbox not in blocked]
    accounts = accounts_for(
        {row.mailbox: Newcomer(each.language, row.network) for each, row in right}
    )
    beginning = {}
    for attempt, row in right:
        if accounts[row.mailbox].is_active and not row.is_used:
            _use(row, by_browser[row.browser])
            beginning[_secret(attempt, row)] = accounts[row.mailbox]
    begin_sign_ins(beginning)

    changes = [(row.id, row.wrong_tries, row.is_used, row.expires_at) for row in rows]
    update_rows(SignInCode, ("wrong_tries", "is_used", "expires_at"), changes)
    return [_outcome(attempt, found) for attempt, found in judged]


def _match(typed: str, rows: list[SignInCode]) -> SignInCode | Refusal:
    """Any live code of the browser's will do, since an earlier mail may be the first to arrive."""
    live = [row for row in rows if _is_live(row)]
    for row in live:
        if hmac.compare_digest(row.digest, code_digest(row.id, typed)):
            return row
    for row in live:
        row.wrong_tries += 1
    return Refusal.WRONG if any(_is_live(row) for row in live) else Refusal.SPENT


def _is_live(row: SignInCode) -> bool:
    return row.wrong_tries < MAX_WRONG_TRIES and row.expires_at > clock.now()


def _use(row: SignInCode, of_its_browser: list[SignInCode]) -> None:
    now = clock.now()
    for other in of_its_browser:
        other.expires_at = min(other.expires_at, now)
    row.is_used, row.expires_at = True, now + REPEAT_WITHIN


def _outcome(attempt: Attempt, found: SignInCode | Refusal) -> str | Refusal:
    if isinstance(found, Refusal):
        return found
    return _secret(attempt, found) if found.is_used else Refusal.CLOSED


def _secret(attempt: Attempt, row: SignInCode) -> str:
    return keyed_digest("secret", attempt.browser_secret, row.digest)


attempts = Batcher(_check, WRITE_REST_SECONDS)
