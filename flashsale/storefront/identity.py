"""Who the visitor is. The cached pages are the same for everyone, so their scripts ask here."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec
from django.conf import settings
from django.http import HttpRequest

from flashsale.accounts import cookies, sessions
from flashsale.accounts.challenges import new_challenge
from flashsale.accounts.cookies import set_cookie
from flashsale.accounts.sessions import Account
from flashsale.accounts.tokens import issue_token
from flashsale.db import clock
from flashsale.storefront.adopting import adopt
from flashsale.storefront.guests import admit, guest_named_by
from flashsale.web.fast import PRIVATE_JSON, FastRequest, HeaderBlock, Reply
from flashsale.web.languages import language_of
from flashsale.web.problems import Problem


class Visitor(NamedTuple):
    account: Account | None
    guest: str | None  # the buyer that this browser is as a guest

    @property
    def buyers(self) -> list[str]:
        signed_in = self.account.buyer if self.account else None
        return [buyer for buyer in (signed_in, self.guest) if buyer]


async def visitor_of(request: FastRequest) -> Visitor:
    return Visitor(await sessions.account_of(request.cookies), _guest_of(request.cookies))


def visitor_by_query(request: HttpRequest) -> Visitor:
    """The same for a view that runs on a thread."""
    secret = sessions.secret_in(request.COOKIES)
    account = sessions.find_accounts([secret])[0] if secret else None
    return Visitor(account, _guest_of(request.COOKIES))


async def shopper(request: FastRequest) -> Reply:
    """The visitor's token. With `?guest`, one who is not signed in may become a guest."""
    if account := await sessions.account_of(request.cookies):
        cookie = await _note_visit(request, account)
        if former_guest := _guest_of(request.cookies):
            cookie += await adopt(former_guest, account.buyer)
        return introduce(account.buyer, cookie, account)
    if "guest" not in request.query:
        return Reply(200, b'{"now":%d}' % _milliseconds())
    if admitted := await admit(request):
        return introduce(*admitted)
    answer = {"now": _milliseconds(), "challenge": new_challenge(request.client_address)}
    return Reply(200, msgspec.json.encode(answer))


async def server_time(request: FastRequest) -> Reply:
    """The server's time, in milliseconds since 1970."""
    return Reply(200, b"%d" % _milliseconds())


def _guest_of(sent: Mapping[str, str]) -> str | None:
    secret = sent.get(cookies.GUEST)
    return guest_named_by(secret) if secret else None


async def _note_visit(request: FastRequest, account: Account) -> HeaderBlock:
    """Most visits write nothing. One that does gets its cookie anew."""
    language, secret = language_of(request), sessions.secret_in(request.cookies)
    has_own_cookie = cookies.SIGN_IN in request.cookies
    if has_own_cookie and language == account.language and not account.needs_prolonging():
        return b""
    with suppress(Problem):  # the token matters more, and the next visit tries again
        await sessions.visits.submit((account, language))
    return set_cookie(cookies.SIGN_IN, str(secret))


def introduce(
    buyer: str, cookie: HeaderBlock, account: Account | None = None, sale: str | None = None
) -> Reply:
    issued = issue_token(buyer, sale, sign_in=account.sign_in if account else None)
    answer = {
        "buyer": buyer,
        "name": account.name if account else None,
        "token": issued.token,
        "expires_at": issued.expires_at,
        "token_seconds": settings.BUYER_TOKEN_SECONDS,
        "now": _milliseconds(),
    }
    return Reply(200, msgspec.json.encode(answer), PRIVATE_JSON + cookie)


def _milliseconds() -> int:
    return int(clock.timestamp() * 1000)
