"""A request's head: its first line and its headers."""

import re
from urllib.parse import unquote

import msgspec
from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser, parse_url

from flashsale.web.problems import Problem

MAX_HEAD_BYTES = 32 * 1024
MAX_HEADERS = 100
BLANK_LINE = b"\r\n\r\n"

_UPGRADE_LINE = re.compile(rb"^upgrade *:.*\n", re.IGNORECASE | re.MULTILINE)


class Head(msgspec.Struct, gc=False):
    raw: bytes
    size: int  # as it was received, which `raw` may no longer be
    method: bytes
    url: bytes
    headers: dict[bytes, bytes]  # by lower-case name; of a repeated one, only one value
    repeats_a_header: bool
    keeps_alive: bool
    asks_for_socket: bool

    @property
    def content_length(self) -> int:
        return int(self.headers.get(b"content-length", 0))


def read_head(received: bytes) -> Head | None:
    """The head that these bytes begin with, or None if its end is still to come."""
    end = received.find(BLANK_LINE, 0, MAX_HEAD_BYTES)
    if end < 0:
        if len(received) >= MAX_HEAD_BYTES:
            raise _too_large(f"A request's head may be at most {MAX_HEAD_BYTES} bytes.")
        _parser.feed(received)  # so that what can never become a request is refused now
        return None
    size = end + len(BLANK_LINE)
    head = _parser.parse(received[:size], size)
    if b"upgrade" in head.headers and not head.asks_for_socket:
        # A server may ignore an offer such as h2c. httptools would take the body for HTTP/2.
        return _parser.parse(_UPGRADE_LINE.sub(b"", head.raw), size)
    return head


def split_url(url: bytes) -> tuple[str, bytes] | None:
    """Its path and query as in an ASGI scope; None unless it is an ordinary URL with no host."""
    if not (url.startswith(b"/") and url.isascii()):
        return None
    try:
        parts = parse_url(url)
    except HttpParserError:
        return None
    return unquote(parts.path.decode()), parts.query or b""


def _too_large(detail: str) -> Problem:
    return Problem(431, "too_large", detail)


class _HeadParser:
    """httptools with built-ins for callbacks, so that no Python runs for a header."""

    def __init__(self) -> None:
        self._urls: list[bytes] = []
        self._headers: dict[bytes, bytes] = {}
        self._keeps_alive = False
        self.on_url = self._urls.append
        self.on_header = self._headers.__setitem__

    def on_headers_complete(self) -> None:
        parser = self._httptools
        self._keeps_alive = parser.should_keep_alive() and parser.get_http_version() != "1.0"

    def feed(self, raw: bytes) -> bool:
        """Returns whether the request asks to change protocols."""
        self._urls.clear()
        self._headers.clear()
        self._keeps_alive = False
        self._httptools = HttpRequestParser(self)  # the last one may be waiting for a body
        try:
            self._httptools.feed_data(raw)
        except HttpParserUpgrade:
            return True
        except HttpParserError as error:
            raise Problem(400, "bad_request", f"This is not valid HTTP: {error}.") from None
        return False

    def parse(self, raw: bytes, size: int) -> Head:
        header_count = raw.count(b"\n") - 2
        if header_count > MAX_HEADERS:
            raise _too_large(f"A request may have at most {MAX_HEADERS} headers.")
        is_upgrade = self.feed(raw)
        headers = {name.lower(): value.rstrip() for name, value in self._headers.items()}
        return Head(
            raw,
            size,
            self._httptools.get_method(),
            b"".join(self._urls),
            headers,
            len(headers) != header_count,
            self._keeps_alive,
            is_upgrade and headers.get(b"upgrade", b"").lower() == b"websocket",
        )


_parser = _HeadParser()
