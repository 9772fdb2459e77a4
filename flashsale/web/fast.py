"""What a fast view is made of.

A fast view is a view in the ordinary URLconf that is run on the event loop, with no middleware and
no thread. It must not block, so it reaches the database only by `in_database`. It may be async,
or return a future; a plain function that returns its reply at once saves the cost of a task.
"""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import msgspec
from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.cookie import parse_cookie
from django.utils.functional import cached_property
from django.views.decorators.csrf import csrf_exempt
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from flashsale.web.problems import CONTENT_TYPE, Problem

T = TypeVar("T")
HeaderBlock = bytes  # lines as they are sent, each ending in CRLF

MAX_WAIT_SECONDS = 30
MAX_FIELDS = 100  # of a query or a form
PRIVATE_JSON = b"content-type: application/json\r\ncache-control: no-store\r\n"
_PREFER_WAIT = re.compile(rb'(?:^|,)\s*wait\s*=\s*"?(\d{1,9})', re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


class FastRequest(msgspec.Struct, dict=True):
    """The parts of a request that hot views need; `full` is Django's, built only when asked for."""

    scope: dict[str, Any]  # has at least method, scheme, path and query_string; may be shared
    headers: dict[bytes, bytes]
    body: bytes = b""
    peer: str = ""  # the address that it came from, which may be a proxy's

    @cached_property
    def cookies(self) -> dict[str, str]:
        return parse_cookie(self.headers.get(b"cookie", b"").decode("latin-1"))

    @cached_property
    def query(self) -> dict[str, str]:
        return _parse_fields(self.scope["query_string"])

    @cached_property
    def form(self) -> dict[str, str]:
        """The body, read as a form with no files."""
        return _parse_fields(self.body)

    @cached_property
    def client_address(self) -> str:
        forwarded, proxies = self.headers.get(b"x-forwarded-for"), trusted_proxies()
        if forwarded and self.peer in proxies:
            address, _ = proxies.get_trusted_client_address(forwarded.decode("latin-1"))
            return address or self.peer
        return self.peer

    @cached_property
    def full(self) -> ASGIRequest:
        # Without its Content-Type, on whose parameters Django's parser may fail.
        headers = [header for header in self.headers.items() if header[0] != b"content-type"]
        scope = self.scope | {"headers": headers, "client": (self.client_address, 0)}
        return ASGIRequest(scope, BytesIO(self.body))

    def wait_seconds(self) -> int:
        """How long the client asked to wait, with `Prefer: wait=N` (RFC 7240)."""
        prefer = self.headers.get(b"prefer")
        if prefer and (match := _PREFER_WAIT.search(prefer)):
            return min(int(match[1]), MAX_WAIT_SECONDS)
        return 0


def _parse_fields(encoded: bytes) -> dict[str, str]:
    """Of a repeated field the last value counts, as in Django."""
    if not encoded:
        return {}
    text = encoded.decode(errors="replace")
    try:
        return dict(parse_qsl(text, keep_blank_values=True, max_num_fields=MAX_FIELDS))
    except ValueError:
        raise Problem(400, "bad_request", f"There may be at most {MAX_FIELDS} fields.") from None


@cache
def trusted_proxies() -> Any:
    """TRUSTED_PROXIES as uvicorn reads it, so that a request's sender is the same on each way."""
    return ProxyHeadersMiddleware(None, settings.TRUSTED_PROXIES).trusted_hosts  # type: ignore[arg-type]


class Reply(msgspec.Struct, gc=False):
    status: int
    body: bytes
    headers: HeaderBlock = PRIVATE_JSON

    @classmethod
    def of_problem(cls, problem: Problem) -> "Reply":
        headers = {"Content-Type": CONTENT_TYPE, "Cache-Control": "no-store", **problem.headers}
        return cls(problem.status, problem.render(), encode_headers(headers.items()))


def encode_headers(headers: Iterable[tuple[str, str]]) -> HeaderBlock:
    block = ""
    for name, value in headers:
        if _CONTROL_CHARACTER.search(value):
            raise ValueError(f"The value of {name} has a control character: {value!r}")
        block += f"{name.lower()}: {value}\r\n"
    return block.encode("latin-1")


def parse_json(body: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(body)
    except msgspec.ValidationError as error:
        raise Problem(422, "invalid", f"{error}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Problem(400, "malformed_json", f"The body is not valid JSON: {error}.") from None


def problem_response(problem: Problem) -> HttpResponse:
    return HttpResponse(
        problem.render(), status=problem.status, content_type=CONTENT_TYPE, headers=problem.headers
    )


FastView = Callable[..., Awaitable[Reply | None] | Reply | None]
View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Lanes:
    """Which view serves a URL on which lane."""

    fast: dict[str, FastView]
    full: View | None


def lanes(full: View | None = None, **fast: FastView) -> View:
    """A view for the URLconf, as in `lanes(SaleDetail.as_view(), GET=public_sale)`.

    The named methods go to the fast lane, and HEAD goes where GET does. Other methods go to
    `full`, and so does a request whose fast view returns None.
    """

    def view(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if full is not None:
            return full(request, **kwargs)
        problem = Problem(405, "method_not_allowed", f"Use {' or '.join(fast)} here.")
        problem.headers["Allow"] = ", ".join(fast)
        return problem_response(problem)

    # What Django and DRF's schema tools look for on a view, such as `csrf_exempt`.
    vars(view).update(vars(full) if full else {}, lanes=Lanes(fast, full))
    return view if full else csrf_exempt(view)
