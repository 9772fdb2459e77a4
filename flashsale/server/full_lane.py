"""The whole Django stack, on a bounded pool of threads."""

from os import SEEK_END
from typing import IO, Any

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from django.utils.http import parse_header_parameters

from flashsale.server.asgi import Message, Scope, Send
from flashsale.web.problems import unavailable

THREADS = 10
MAX_REQUESTS = 1000  # running or waiting for a thread
CHUNK_BYTES = 64 * 1024


class FullLane:
    def __init__(self) -> None:
        self._django: Any = WSGIMiddleware(get_wsgi_application(), THREADS)  # type: ignore[arg-type]
        self._requests = 0

    async def run(self, scope: Scope, body: IO[bytes], send: Send) -> None:
        if self._requests >= MAX_REQUESTS:
            raise unavailable("The server is busy.")
        length = body.seek(0, SEEK_END)
        body.seek(0)

        async def replay() -> Message:
            chunk = body.read(CHUNK_BYTES)
            return {"type": "http.request", "body": chunk, "more_body": body.tell() < length}

        scope = scope | {"headers": _headers_for_django(scope["headers"], length)}
        self._requests += 1
        try:
            await self._django(scope, replay, _Sender(send).send)
        finally:
            self._requests -= 1


class _Sender:
    """Sends a body of known length in one piece, so that a slow reader holds no thread.

    Only exports, which are for staff, have no length. They wait for their reader.
    """

    def __init__(self, send: Send) -> None:
        self._send = send
        self._parts: list[bytes] | None = None

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if any(name == b"content-length" for name, _ in message["headers"]):
                self._parts = []
        elif self._parts is not None:
            self._parts.append(message["body"])
            if message.get("more_body"):
                return
            message = {"type": "http.response.body", "body": b"".join(self._parts)}
            self._parts.clear()
        await self._send(message)


def _headers_for_django(sent: list[tuple[bytes, bytes]], length: int) -> list[tuple[bytes, bytes]]:
    """WSGI needs the length, even of a body that came in chunks."""
    headers = [header for header in sent if header[0] not in (b"content-length", b"content-type")]
    headers.append((b"content-length", b"%d" % length))
    if content_type := dict(sent).get(b"content-type"):
        headers.append((b"content-type", _readable(content_type)))
    return headers


def _readable(content_type: bytes) -> bytes:
    """Without its parameters, if Django would fail on them before any view or handler has run."""
    try:
        _, parameters = parse_header_parameters(content_type.decode("latin-1"))
        b"\xff".decode(parameters.get("charset", "utf-8"), errors="replace")
    except (LookupError, ValueError):
        return content_type.partition(b";")[0]
    return content_type
