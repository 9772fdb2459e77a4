"""The pages of signing in and out, and the ways from one to the next."""

import secrets
from enum import Enum
from functools import cache
from html import escape
from urllib.parse import urlencode

import msgspec
from csp.utils import build_policy
from django.urls import reverse
from django.utils import translation
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _

from flashsale.accounts.challenges import new_challenge
from flashsale.accounts.mailboxes import MAX_LENGTH, readable
from flashsale.web import languages
from flashsale.web.fast import FastRequest, HeaderBlock, Reply, encode_headers
from flashsale.web.stencils import Stencil

MAX_NEXT_LENGTH = 2000


class Step(Enum):
    """The name of its URL, and its template."""

    ADDRESS = "account_request_login_code", "account/request_login_code.html"
    CODE = "account_confirm_login_code", "account/confirm_login_code.html"
    SIGN_OUT = "account_logout", "account/logout.html"

    def __init__(self, url_name: str, template: str) -> None:
        self.url_name, self.template = url_name, template


class Trouble(Enum):
    """The status of the page that tells of it, and its words."""

    BAD_ADDRESS = 200, _("Enter a valid e-mail address.")
    UNKNOWN_ADDRESS = 200, _("Mail to this address was refused. Is it spelled right?")
    THROWAWAY = 200, _("Use an address that you will keep. This one is for short-lived mail.")
    UNPROVED = 200, _("We could not tell that this is a browser. Allow scripts, and try again.")
    WRONG_CODE = 200, _("That is not the code. Look at it again.")
    CODE_SPENT = 200, _("That code has expired, or was tried too often. Ask for a new one.")
    NO_COOKIE = 200, _("Ask for a code here, in this browser. It must accept cookies.")
    CLOSED = 403, _("This address cannot sign in here.")
    OTHER_SITE = 403, _("That form came from another site. Use this one.")
    TOO_MANY = 429, _("Too many codes have been asked for. Try again later.")
    NOT_SENT = 503, _("We could not send the code. Try again in a minute.")
    BUSY = 503, _("We are very busy. Try again in a minute.")

    def __init__(self, status: int, text: str) -> None:
        self.status, self.text = status, text


def page(
    request: FastRequest,
    step: Step,
    trouble: Trouble | None = None,
    address: str = "",
    cookies: HeaderBlock = b"",
) -> Reply:
    query = _carried_on(request)
    challenge = new_challenge(request.client_address) if step is Step.ADDRESS else None
    text = _stencil(step, trouble, languages.language_of(request)).fill(
        email=escape(readable(address[:MAX_LENGTH])),
        query=escape(query),
        challenge=escape(msgspec.json.encode(challenge).decode()),
        form_id=secrets.token_hex(8),
    )
    return Reply(trouble.status if trouble else 200, text.encode(), _html_headers() + cookies)


def go_to(request: FastRequest, step: Step, cookies: HeaderBlock = b"") -> Reply:
    return _redirect(_path(step.url_name) + _carried_on(request), cookies)


def go_back(request: FastRequest, cookies: HeaderBlock = b"") -> Reply:
    """To where the shopper came from."""
    return _redirect(_next(request) or _path("storefront:sales"), cookies)


def _next(request: FastRequest) -> str | None:
    url = (request.form.get("next") or request.query.get("next", "")).strip()
    if not 0 < len(url) <= MAX_NEXT_LENGTH:
        return None
    host = request.headers.get(b"host", b"").decode("latin-1")
    is_ours = url_has_allowed_host_and_scheme(url, host, request.scope["scheme"] == "https")
    return iri_to_uri(url) if is_ours else None


def _carried_on(request: FastRequest) -> str:
    """The query that each step hands to the next."""
    fields = {"next": _next(request), languages.PARAMETER: languages.named_in_address(request)}
    query = urlencode({name: value for name, value in fields.items() if value}, safe="/")
    return query and f"?{query}"


def _redirect(url: str, cookies: HeaderBlock) -> Reply:
    headers = encode_headers([("Location", url), ("Cache-Control", "no-store")])
    return Reply(302, b"", headers + cookies)


@cache
def _path(url_name: str) -> str:
    return reverse(url_name)


@cache
def _stencil(step: Step, trouble: Trouble | None, language: str) -> Stencil:
    with translation.override(language):
        error = gettext(trouble.text) if trouble else ""
        return Stencil(step.template, ["email", "query", "form_id", "challenge"], error=error)


@cache
def _html_headers() -> HeaderBlock:
    headers = {
        "Content-Type": "text/html; charset=utf-8",
        "Cache-Control": "no-store",
        "Content-Security-Policy": build_policy(),
    }
    return encode_headers(headers.items())
