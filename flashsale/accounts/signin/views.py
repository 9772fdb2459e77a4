"""Signing in and out, on the fast lane."""

import asyncio
import secrets
from contextlib import suppress
from urllib.parse import quote, unquote

from django.conf import settings
from django.core.exceptions import ValidationError

from flashsale.accounts import challenges, cookies, sessions
from flashsale.accounts.callers import keyring
from flashsale.accounts.cookies import delete_cookie, set_cookie
from flashsale.accounts.mailboxes import mailbox_of
from flashsale.accounts.networks import network_of
from flashsale.accounts.signin import asking, codes, throwaway
from flashsale.accounts.signin.asking import MailState, Verdict
from flashsale.accounts.signin.mail import MAX_QUEUED_SECONDS, mailer
from flashsale.accounts.signin.pages import Step, Trouble, go_back, go_to, page
from flashsale.web.fast import FastRequest, HeaderBlock, Reply
from flashsale.web.languages import language_of
from flashsale.web.problems import Problem
from flashsale.web.ratelimit import RateLimit

LOOK_AGAIN_SECONDS = 0.2
ASKER_SECONDS = 24 * 3600

_network_rates = [RateLimit(limit, seconds) for limit, seconds in settings.SIGN_IN_RATES["ip"]]
_UNSENT = {MailState.REFUSED: Trouble.UNKNOWN_ADDRESS, MailState.FAILED: Trouble.NOT_SENT}


async def address_form(request: FastRequest) -> Reply:
    if await _is_signed_in(request):
        return go_back(request)
    return _address_page(request, None, _asked_for(request))


async def ask_for_code(request: FastRequest) -> Reply:
    typed = request.form.get("email", "")
    if _is_from_another_site(request):
        return _address_page(request, Trouble.OTHER_SITE, "")
    try:
        # The code goes to the mailbox, not to what was typed: on some hosts a+b is not a's.
        mailbox = mailbox_of(typed)
    except ValidationError:
        return _address_page(request, Trouble.BAD_ADDRESS, typed)
    browser_secret, asker_cookie = _asker(request)
    try:
        trouble = await _send_code(request, mailbox, browser_secret)
    except Problem as problem:
        trouble = Trouble.TOO_MANY if problem.status == 429 else Trouble.BUSY
    if trouble:
        return page(request, Step.ADDRESS, trouble, typed, asker_cookie)
    asked_for = set_cookie(cookies.ASKED_FOR, quote(mailbox), codes.LIFETIME.seconds)
    return go_to(request, Step.CODE, asker_cookie + asked_for)


async def code_form(request: FastRequest) -> Reply:
    if await _is_signed_in(request):
        return go_back(request)
    if not (address := _asked_for(request)):
        return _address_page(request, Trouble.NO_COOKIE, "")
    return page(request, Step.CODE, None, address)


async def enter_code(request: FastRequest) -> Reply:
    address, browser_secret = _asked_for(request), request.cookies.get(cookies.ASKER)
    if _is_from_another_site(request):
        return _address_page(request, Trouble.OTHER_SITE, "")
    if not browser_secret:
        return _address_page(request, Trouble.NO_COOKIE, address)
    attempt = codes.Attempt(browser_secret, request.form.get("code", ""), language_of(request))
    try:
        outcome = await codes.attempts.submit(attempt)
    except Problem:
        return page(request, Step.CODE, Trouble.BUSY, address)
    match outcome:
        case codes.Refusal.WRONG:
            return page(request, Step.CODE, Trouble.WRONG_CODE, address)
        case codes.Refusal.SPENT:
            return _address_page(request, Trouble.CODE_SPENT, address)
        case codes.Refusal.CLOSED:
            return _address_page(request, Trouble.CLOSED, address)
        case secret:
            signed_in = set_cookie(cookies.SIGN_IN, secret) + delete_cookie(cookies.ASKED_FOR)
            return go_back(request, signed_in)


async def sign_out_form(request: FastRequest) -> Reply:
    return page(request, Step.SIGN_OUT)


async def sign_out(request: FastRequest) -> Reply:
    if _is_from_another_site(request):
        return page(request, Step.SIGN_OUT, Trouble.OTHER_SITE)
    try:
        # Each cookie by itself, since one would take the other's place.
        for name in (cookies.SIGN_IN, settings.SESSION_COOKIE_NAME):
            if account := await sessions.account_of({name: request.cookies.get(name, "")}):
                await sessions.sign_outs.submit(account)
                # Once the shopper sees that they are signed out, every worker has heard of it.
                await asyncio.gather(keyring.recheck(), asyncio.sleep(2 * keyring.poll_seconds))
    except Problem:
        return page(request, Step.SIGN_OUT, Trouble.BUSY)
    return go_back(request, delete_cookie(cookies.SIGN_IN) + delete_cookie(cookies.ASKER))


async def _send_code(request: FastRequest, mailbox: str, browser_secret: str) -> Trouble | None:
    if mailer.is_full():
        return Trouble.BUSY
    network = network_of(request.client_address)
    for rate in _network_rates:
        rate.count(network)
    code, row = asking.new_request(
        mailbox, browser_secret, request.form.get("form_id", ""), network
    )
    if await throwaway.is_refused(mailbox):
        return Trouble.THROWAWAY
    if not await challenges.spend(request.form.get("proof", ""), request.client_address, row.id):
        return Trouble.UNPROVED
    match await asking.requests.submit(row):
        case Verdict.TOO_MANY:
            return Trouble.TOO_MANY
        case Verdict.REPEAT:
            mail_state = await _mail_state_of_first(row.id)
        case Verdict.NEW:
            mail_state = await mailer.send(mailbox, code, language_of(request))
            with suppress(Problem):  # the mail's fate is known, whatever the database does
                await asking.mail_reports.submit((row.id, mail_state))
    return _UNSENT.get(mail_state)


async def _mail_state_of_first(row_id: str) -> MailState:
    """The browser shows the answer to its second tap, which must tell what came of the first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(MAX_QUEUED_SECONDS + settings.EMAIL_TIMEOUT):
            while (mail_state := await asking.mail_lookups.submit(row_id)) == MailState.SENDING:
                await asyncio.sleep(LOOK_AGAIN_SECONDS)
            return mail_state
    return MailState.FAILED


def _address_page(request: FastRequest, trouble: Trouble | None, address: str) -> Reply:
    # Another site's form comes without our cookies, and must not replace the one that is there.
    asker_cookie = b"" if trouble is Trouble.OTHER_SITE else _asker(request)[1]
    return page(request, Step.ADDRESS, trouble, address, asker_cookie)


def _asker(request: FastRequest) -> tuple[str, HeaderBlock]:
    """The browser's secret, and the cookie that keeps it."""
    secret = request.cookies.get(cookies.ASKER, "")
    if not cookies.is_secret(secret):
        secret = secrets.token_urlsafe(24)
    return secret, set_cookie(cookies.ASKER, secret, ASKER_SECONDS)


def _asked_for(request: FastRequest) -> str:
    return unquote(request.cookies.get(cookies.ASKED_FOR, ""))


async def _is_signed_in(request: FastRequest) -> bool:
    with suppress(Problem):
        return await sessions.account_of(request.cookies) is not None
    return False


def _is_from_another_site(request: FastRequest) -> bool:
    """In place of a CSRF token, which would keep these forms off pages that are cached."""
    if site := request.headers.get(b"sec-fetch-site"):
        return site not in (b"same-origin", b"none")
    origin = request.headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != request.headers.get(b"host")
