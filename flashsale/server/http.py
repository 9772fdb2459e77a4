"""uvicorn's HTTP protocol, with a short cut to the fast lane.

ASGI's scope, task and messages cost more than placing an order does. So a request that arrives
whole goes straight to its fast view. Any other bytes are passed to uvicorn as they came, and on
that way `TwoLanes` gives the same answers.
"""

import asyncio
import re
from functools import lru_cache, partial
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from flashsale.server.asgi import Scope
from flashsale.server.lanes import DECLINED, MAX_FAST_BODY_BYTES, Target, failure, find_target
from flashsale.web.fast import FastRequest, HeaderBlock, Reply

WholeRequest = tuple[bytes, bytes, dict[bytes, bytes], bytes]  # method, URL, headers, body

_PLAIN_PATH = re.compile(rb"/[\w./-]*")  # no query, and nothing to unquote


class WholeRequests:
    """An httptools parser with built-ins for callbacks, so that no Python runs for a header."""

    def __init__(self) -> None:
        # For each request: None, its URL, any body, and whether it keeps the connection open.
        self._parts: list[Any] = []
        self._headers: dict[bytes, bytes] = {}
        self.on_message_begin = partial(self._parts.append, None)
        self.on_url = self.on_body = self._parts.append
        self.on_header = self._headers.__setitem__
        self._parser = HttpRequestParser(self)

    def on_message_complete(self) -> None:
        self._parts.append(self._parser.should_keep_alive())

    def read(self, data: bytes) -> WholeRequest | None:
        """None unless these bytes are just one small, plain request."""
        if (request := self._parse(data)) is None:
            self._parser = HttpRequestParser(self)  # the next bytes may be another client's
        return request

    def _parse(self, data: bytes) -> WholeRequest | None:
        parser, parts, sent = self._parser, self._parts, self._headers
        parts.clear()
        sent.clear()
        try:
            parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            return None
        match parts:
            case [None, url, body, True] if len(body) <= MAX_FAST_BODY_BYTES:
                pass
            case [None, url, True]:
                body = b""
            case _:
                return None
        headers = {name.lower(): value.rstrip() for name, value in sent.items()}
        if b"transfer-encoding" in headers or parser.get_http_version() != "1.1":
            return None
        return parser.get_method(), url, headers, body


_whole_requests = WholeRequests()


class HttpProtocol(HttpToolsProtocol):
    _call: tuple[FastRequest, Target, bytes] | None = None  # the one that awaits its reply
    _held = b""  # what came behind it
    _is_from_proxy = False
    _is_mid_request = False  # uvicorn has the beginning of one, and must get the rest
    _is_last = False  # the server is stopping
    _was_declined = False  # uvicorn's next request is one that its fast view has had
    _was_used = False  # the short cut has replied since the keep-alive timer last ran

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._peer = self.client[0] if self.client else ""
        if isinstance(self.app, ProxyHeadersMiddleware) and self.client:
            self._is_from_proxy = self.client[0] in self.app.trusted_hosts

    def data_received(self, data: bytes) -> None:
        if self._call:
            self._held += data
            self.flow.pause_reading()
            return
        is_busy = self._is_mid_request or (self.cycle and not self.cycle.response_complete)
        if not (is_busy or self.flow.write_paused) and (whole := _whole_requests.read(data)):
            method, url, headers, body = whole
            scheme = headers.get(b"x-forwarded-proto") if self._is_from_proxy else None
            host, origin = headers.get(b"host", b""), headers.get(b"origin")
            if found := _look_up(method, url, scheme, host, origin):
                scope, target = found
                self._start(FastRequest(scope, headers, body, self._peer), target, data)
                return
        super().data_received(data)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope["state"][DECLINED], self._was_declined = self._was_declined, False
        self._is_mid_request = True

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_mid_request = False

    def shutdown(self) -> None:
        self._is_last = True
        if not self._call:
            super().shutdown()

    def timeout_keep_alive_handler(self) -> None:
        """The short cut never resets the timer, so an idle connection may last twice its time."""
        if self._was_used or self._call:
            self._was_used = False
            self.on_response_complete()
        else:
            super().timeout_keep_alive_handler()

    def _start(self, request: FastRequest, target: Target, data: bytes) -> None:
        self._call = request, target, data
        try:
            answer = target.view(request, **target.arguments)
        except Exception as error:
            self._end(failure(request, error))
            return
        if answer is None or isinstance(answer, Reply):
            self._end(answer)
            return
        if not isinstance(answer, asyncio.Future):
            answer = asyncio.ensure_future(answer, loop=self.loop)
            self.tasks.add(answer)  # type: ignore[arg-type]
            answer.add_done_callback(self.tasks.discard)
        answer.add_done_callback(self._answered)

    def _answered(self, answer: asyncio.Future[Reply | None]) -> None:
        assert self._call
        try:
            reply = answer.result()
        except (Exception, asyncio.CancelledError) as error:
            reply = failure(self._call[0], error)
        self._end(reply)

    def _end(self, reply: Reply | None) -> None:
        assert self._call
        (_, target, data), self._call = self._call, None
        if self.transport.is_closing():
            return
        if reply is None:
            self._was_declined = True
            super().data_received(data)
        else:
            # Unlike uvicorn we check no header: all are constants, or have passed Django's check.
            own = _own_headers(self._is_last, *self.server_state.default_headers)
            status, body = STATUS_LINE[reply.status], reply.body
            self.transport.write(
                b"%b%b%b%bcontent-length: %d\r\n\r\n%b"
                % (status, own, target.standard, reply.headers, len(body), body)
            )
            self._was_used = True
            if self.timeout_keep_alive_task is None:
                self.on_response_complete()
        if self._is_last:
            super().shutdown()
        elif held := self._held:
            self._held = b""
            self.flow.resume_reading()
            self.data_received(held)


@lru_cache(maxsize=256)
def _look_up(
    method: bytes, url: bytes, forwarded_scheme: bytes | None, host: bytes, origin: bytes | None
) -> tuple[Scope, Target] | None:
    if method == b"HEAD" or not _PLAIN_PATH.fullmatch(url):
        return None
    scope: Scope = {
        "method": method.decode(),
        "scheme": "https" if forwarded_scheme == b"https" else "http",
        "path": url.decode(),
        "query_string": b"",
    }
    target = find_target(scope, host, origin)
    return (scope, target) if target else None


@lru_cache(maxsize=8)
def _own_headers(is_last: bool, *defaults: tuple[bytes, bytes]) -> HeaderBlock:
    lines = b"".join(b"%b: %b\r\n" % header for header in defaults)
    return lines + b"connection: close\r\n" if is_last else lines
