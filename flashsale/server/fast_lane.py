"""Finding a request's fast view, and what the middleware would have done around it.

A new worker imports this with its HTTP protocol, before Django is set up. So it imports no models.
"""

import logging
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import Any

import msgspec
from django.conf import settings
from django.core.exceptions import DisallowedHost, SuspiciousOperation
from django.core.handlers.asgi import ASGIRequest
from django.core.signals import got_request_exception
from django.http import HttpResponse
from django.utils.module_loading import import_string

from flashsale.server.asgi import Scope
from flashsale.server.routes import fast_routes
from flashsale.web.fast import FastRequest, FastView, HeaderBlock, Reply, encode_headers
from flashsale.web.problems import Problem

logger = logging.getLogger("django.request")

MAX_FAST_BODY_BYTES = 4096
# Asked for by address and over plain HTTP, so they get no host check and no redirect.
PROBED_PATHS = ("/healthz", "/readyz", "/metrics")
# In a scope's state: whether the fast view has already left this request to the full lane.
DECLINED = "flashsale.declined"


class Target(msgspec.Struct):
    """Where the fast lane takes a request."""

    view: FastView
    arguments: dict[str, Any]
    standard: HeaderBlock


def find_target(scope: Scope, host: bytes, origin: bytes | None) -> Target | None:
    path = scope["path"]
    for pattern, view, defaults in fast_routes().get(scope["method"], ()):
        if match := pattern.match(path):
            standard = _standard_headers(scope["scheme"], host, origin, path.startswith("/api/"))
            if standard is None and path not in PROBED_PATHS:
                return None  # Django has a redirect or a refusal for this one
            return Target(view, match.groupdict() | defaults, standard or b"")
    return None


def failure(request: FastRequest, error: BaseException) -> Reply:
    """The reply to the exception that is being handled."""
    if isinstance(error, Problem):
        error.__traceback__ = None  # a cycle with its future would pile up in an outage
        return Reply.of_problem(error)
    if isinstance(error, SuspiciousOperation):  # from `request.full`, as for too many fields
        return Reply.of_problem(Problem(400, "bad_request", "The request cannot be read."))
    logger.exception("Internal Server Error: %r", request.scope["path"])
    with suppress(Exception):  # making Django's request may be just what failed
        got_request_exception.send(sender=None, request=request.full)
    return Reply.of_problem(Problem(500, "server_error", "Something went wrong on our side."))


@lru_cache(maxsize=256)
def _standard_headers(
    scheme: str, host: bytes, origin: bytes | None, is_api: bool
) -> HeaderBlock | None:
    """What Django's own middleware adds for such a request; None if it would not let it through."""
    scope = {
        "method": "GET",
        "scheme": scheme,
        "path": "/api/v1/" if is_api else "/",
        "headers": [(b"host", host), *([(b"origin", origin)] if origin else [])],
    }
    request, blank = ASGIRequest(scope, BytesIO()), HttpResponse()
    del blank["Content-Type"]
    handler: Any = lambda request: blank  # noqa: E731
    for middleware in reversed(settings.HEADER_MIDDLEWARE):
        handler = import_string(middleware)(handler)
    try:
        request.get_host()
    except DisallowedHost:
        return None
    return encode_headers(blank.items()) if handler(request) is blank else None
