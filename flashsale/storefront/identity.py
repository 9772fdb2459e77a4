"""Who the visitor is. The cached pages are the same for everyone, so their scripts ask here."""

import hashlib
import secrets

import msgspec
from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.signin import prolong_sign_in
from flashsale.accounts.tokens import issue_token
from flashsale.db import clock
from flashsale.web.fast import FastRequest, Reply, encode_headers

GUEST_COOKIE = "guest"


def account_buyer(request: HttpRequest) -> str | None:
    return buyer_id(BuyerKind.ACCOUNT, request.user.pk) if request.user.is_authenticated else None


def guest_buyer(request: HttpRequest) -> str | None:
    secret = request.COOKIES.get(GUEST_COOKIE)
    return _guest_named_by(secret) if secret else None


async def fast_shopper(request: FastRequest) -> Reply | None:
    if settings.SESSION_COOKIE_NAME in request.full.COOKIES:
        return None  # a session takes queries
    response = _introduce(request.full, None)
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    return Reply(200, response.content, encode_headers([*response.items(), *cookies]))


@require_safe
def shopper(request: HttpRequest) -> HttpResponse:
    if not isinstance(request.user, User) or request.GET.get("guest") == "only":
        return _introduce(request, None)
    prolong_sign_in(request)
    return _introduce(request, request.user)


async def server_time(request: FastRequest) -> Reply:
    """The server's time, in milliseconds since 1970."""
    return Reply(200, b"%d" % (clock.timestamp() * 1000))


def _introduce(request: HttpRequest, user: User | None) -> HttpResponse:
    # The browser keeps the answer until its cookies change, so reloads in a rush cost nothing.
    headers = {
        "Cache-Control": f"private, max-age={settings.BUYER_TOKEN_SECONDS // 4}",
        "Vary": "Cookie",
    }
    response = HttpResponse(b"{}", content_type="application/json", headers=headers)
    if user:
        buyer = buyer_id(BuyerKind.ACCOUNT, user.pk)
    elif "guest" in request.GET:
        buyer = _welcome_guest(request, response)
    else:
        return response
    response.content = msgspec.json.encode(
        {
            "buyer": buyer,
            "name": user and (user.email or user.username),
            "token_seconds": settings.BUYER_TOKEN_SECONDS,
            **msgspec.structs.asdict(issue_token(buyer)),
        }
    )
    return response


def _welcome_guest(request: HttpRequest, response: HttpResponse) -> str:
    secret = request.COOKIES.get(GUEST_COOKIE) or secrets.token_urlsafe(24)
    response.set_cookie(
        GUEST_COOKIE,
        secret,
        max_age=settings.SIGN_IN_DAYS * 24 * 3600,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return _guest_named_by(secret)


def _guest_named_by(secret: str) -> str:
    # Merchants and webhooks see the name, so it must not be the cookie itself.
    return buyer_id(BuyerKind.GUEST, hashlib.sha256(secret.encode()).hexdigest()[:24])
