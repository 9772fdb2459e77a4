"""Being signed in: a secret in a cookie, and a `SignIn` under its digest."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from flashsale.accounts import cookies
from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.digests import keyed_digest
from flashsale.accounts.mailboxes import readable
from flashsale.accounts.models import Shopper, SignIn
from flashsale.accounts.revocations import revoke
from flashsale.accounts.shoppers import Newcomer, accounts_for
from flashsale.db import clock
from flashsale.db.bulk import delete_rows, insert_rows
from flashsale.web.batching import Batcher

# Between two batches of writes. No shopper notices it, and in a rush dozens share each commit.
WRITE_REST_SECONDS = 0.1


class Account(NamedTuple):
    """A shopper, as one of their sign-ins shows them."""

    sign_in: str
    expires_at: datetime
    shopper_id: int
    email: str
    language: str

    @property
    def buyer(self) -> str:
        return buyer_id(BuyerKind.ACCOUNT, self.shopper_id)

    @property
    def name(self) -> str:
        return readable(self.email)

    def needs_prolonging(self) -> bool:
        """Early, so that the sign-in of a shopper who comes back never lapses at an opening."""
        return self.expires_at < clock.now() + timedelta(days=settings.SIGN_IN_DAYS / 2)


def secret_in(sent: Mapping[str, str]) -> str | None:
    """Among a request's cookies. Sign-ins from before `Shopper` have theirs in Django's."""
    return sent.get(cookies.SIGN_IN) or sent.get(settings.SESSION_COOKIE_NAME)


def sign_in_id(secret: str) -> str:
    return keyed_digest("sign-in", secret)


async def account_of(sent: Mapping[str, str]) -> Account | None:
    """Whom these cookies sign in."""
    secret = secret_in(sent)
    return await _lookups.submit(secret) if secret else None


def find_accounts(cookie_secrets: list[str]) -> list[Account | None]:
    ids = [sign_in_id(secret) for secret in cookie_secrets]
    # The rest is judged here, so that the database has no other index to prefer.
    rows = SignIn.objects.filter(id__among=ids).values_list(
        "shopper__is_active", "id", "expires_at", "shopper", "shopper__email", "shopper__language"
    )
    now, active = clock.now(), (Account(*row[1:]) for row in rows if row[0])
    found = {account.sign_in: account for account in active if account.expires_at > now}
    return [found.get(each) for each in ids]


def begin_sign_ins(shoppers: Mapping[str, Shopper]) -> None:
    """Takes them by the secret for the cookie."""
    until = _full_length()
    rows = [(sign_in_id(secret), shopper.pk, until) for secret, shopper in shoppers.items()]
    insert_rows(SignIn, ("id", "shopper_id", "expires_at"), rows)


@transaction.atomic
def sign_in_many(mailboxes: Sequence[str]) -> list[tuple[str, str]]:
    """With no code, for a rehearsal. Gives a buyer and a Cookie header's value for each."""
    accounts = accounts_for(dict.fromkeys(mailboxes, Newcomer(settings.LANGUAGE_CODE)))
    shoppers = {secrets.token_urlsafe(24): accounts[mailbox] for mailbox in mailboxes}
    begin_sign_ins(shoppers)
    return [(shopper.buyer, f"{cookies.SIGN_IN}={secret}") for secret, shopper in shoppers.items()]


def _note_visits(visits: list[tuple[Account, str]]) -> list[None]:
    """Prolongs the sign-ins, and stores the language that each shopper now uses."""
    ids = [account.sign_in for account, _ in visits]
    SignIn.objects.filter(id__among=ids).update(expires_at=_full_length())
    changed = defaultdict(list)
    for account, language in visits:
        if language != account.language:
            changed[language].append(account.shopper_id)
    for language, shoppers in changed.items():
        Shopper.objects.filter(id__among=shoppers).update(language=language)
    return [None] * len(visits)


@transaction.atomic
def _sign_out(accounts: list[Account]) -> list[None]:
    delete_rows(SignIn, [account.sign_in for account in accounts])
    revoke({(account.buyer, account.sign_in) for account in accounts})
    return [None] * len(accounts)


def _full_length() -> datetime:
    return clock.now() + timedelta(days=settings.SIGN_IN_DAYS)


_lookups = Batcher(find_accounts)
visits = Batcher(_note_visits, WRITE_REST_SECONDS)
sign_outs = Batcher(_sign_out, WRITE_REST_SECONDS)
