"""One URLconf on two lanes.

Django's ASGI handler starts a thread for every request and changes threads some 17 times. So hot
views run straight on the event loop, and all others get the whole stack on a bounded pool.
"""

import logging
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from typing import IO, Any

import msgspec
from django.conf import settings
from django.core.exceptions import DisallowedHost, SuspiciousOperation
from django.core.handlers.asgi import ASGIRequest
from django.core.signals import got_request_exception
from django.http import HttpResponse
from django.utils.module_loading import import_string

from flashsale.server.asgi import Receive, Scope, Send, respond
from flashsale.server.bodies import FAST_ALLOWANCE, full_lane_allowance, whole_body
from flashsale.server.full_lane import FullLane
from flashsale.server.routes import fast_routes
from flashsale.web.fast import FastRequest, FastView, HeaderBlock, Reply, encode_headers
from flashsale.web.problems import Problem

logger = logging.getLogger("django.request")

# Asked for by address and over plain HTTP, so they get no host check and no redirect.
PROBED_PATHS = ("/healthz", "/readyz", "/metrics")
# In a scope's state: whether the fast view has already left this request to the full lane.
DECLINED = "flashsale.declined"


class Target(msgspec.Struct):
    """Where the fast lane takes a request."""

    view: FastView
    arguments: dict[str, Any]
    standard: HeaderBlock


class TwoLanes:
    """The ASGI application for HTTP."""

    def __init__(self) -> None:
        fast_routes()  # imports the URLconf now, and not during the first request
        self._full_lane = FullLane()

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        peer, _ = scope["client"] or ("", 0)
        request = FastRequest(scope, _joined(scope["headers"]), peer=peer)
        host, origin = request.headers.get(b"host", b""), request.headers.get(b"origin")
        is_declined = scope.get("state", {}).get(DECLINED)
        target = None if is_declined else find_target(scope, host, origin)
        try:
            allowance = FAST_ALLOWANCE if target else await full_lane_allowance(request)
            async with whole_body(request, receive, allowance) as body:
                if target and (reply := await _call(target, request, body)):
                    await respond(send, reply, target.standard)
                else:
                    await self._full_lane.run(scope, body, send)
        except Problem as problem:
            await respond(send, Reply.of_problem(problem), target.standard if target else b"")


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


def _joined(sent: list[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """A header that is repeated has all its values, as on the full lane."""
    headers: dict[bytes, bytes] = {}
    for name, value in sent:
        separator = b"; " if name == b"cookie" else b","
        headers[name] = headers[name] + separator + value if name in headers else value
    return headers


async def _call(target: Target, request: FastRequest, body: IO[bytes]) -> Reply | None:
    request.body = body.read()
    try:
        answer = target.view(request, **target.arguments)
        return answer if answer is None or isinstance(answer, Reply) else await answer
    except Exception as error:
        return failure(request, error)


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
