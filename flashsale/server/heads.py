"""A request's head: its first line and its headers."""

import re
from types import SimpleNamespace
from urllib.parse import unquote

import msgspec
from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser, parse_url

from flashsale.web.problems import Problem

MAX_HEAD_BYTES = 32 * 1024
MAX_HEADERS = 100

_BLANK_LINE = re.compile(rb"\r\n\r\n")
_UPGRADE_LINE = re.compile(rb"^upgrade *:.*\n", re.IGNORECASE | re.MULTILINE)


class Head(msgspec.Struct, gc=False):
    raw: bytes
    size: int  # as it was received, which `raw` may no longer be
    method: bytes
    url: bytes
    headers: dict[bytes, bytes]  # by lower-case name; of a repeated one, only one value
    content_length: int
    repeats_a_header: bool
    keeps_alive: bool


# httptools' callbacks. A built-in, so that no Python runs for a header.
_sent: dict[bytes, bytes] = {}
_callbacks = SimpleNamespace(
    on_header=_sent.__setitem__,
    # Named although unused, since each new parser would raise and catch an error for want of one.
    on_message_begin=None,
    on_url=None,
    on_status=None,
    on_headers_complete=None,
    on_body=None,
    on_chunk_header=None,
    on_chunk_complete=None,
    on_message_complete=None,
)


def read_head(received: bytes) -> Head | None:
    """The head that these bytes begin with, or None if its end is still to come."""
    end = _BLANK_LINE.search(received, 0, MAX_HEAD_BYTES)
    raw = received[: end.end() if end else MAX_HEAD_BYTES]
    header_count = raw.count(b"\n") - 2
    if header_count > MAX_HEADERS:
        raise Problem(431, "too_large", f"A request may have at most {MAX_HEADERS} headers.")
    _sent.clear()
    try:
        # Even a part of a head, so that what can never become a request is refused now.
        HttpRequestParser(_callbacks).feed_data(raw)
    except HttpParserUpgrade:
        pass
    except HttpParserError as error:
        raise _not_http(error) from None
    if not end:
        if len(raw) == MAX_HEAD_BYTES:
            raise Problem(431, "too_large", f"A head may be at most {MAX_HEAD_BYTES} bytes.")
        return None
    try:
        method, url, version = raw[: raw.index(b"\r")].split()
    except ValueError:
        raise _not_http("It has no version") from None
    headers = {name.lower(): value.rstrip() for name, value in _sent.items()}
    length = int(headers[b"content-length"]) if b"content-length" in headers else 0
    closes = b"connection" in headers and b"close" in headers[b"connection"].lower()
    keeps_alive = version == b"HTTP/1.1" and not closes
    repeats = len(headers) != header_count
    return Head(raw, len(raw), method, url, headers, length, repeats, keeps_alive)


def without_upgrade(head: Head) -> Head:
    """A server may pass over an offer such as h2c. httptools would take the body for HTTP/2."""
    plain = read_head(_UPGRADE_LINE.sub(b"", head.raw))
    assert plain
    plain.size = head.size
    return plain


def split_url(url: bytes) -> tuple[str, bytes] | None:
    """Its path and query as in an ASGI scope; None unless it is an ordinary URL with no host."""
    if not (url.startswith(b"/") and url.isascii()):
        return None
    try:
        parts = parse_url(url)
    except HttpParserError:
        return None
    return unquote(parts.path.decode()), parts.query or b""


def _not_http(cause: object) -> Problem:
    return Problem(400, "bad_request", f"This is not valid HTTP: {cause}.")
