"""uvicorn's websockets, made cheap to open and to write to, and quick to drop a stalled client."""

import asyncio
import re
from functools import lru_cache
from typing import Any, NamedTuple

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol
from websockets.utils import accept_key

from flashsale.server.heads import Head, split_url
from flashsale.web.problems import Problem
from orders.sockets.send_queue import SEND_NOW

STALL_SECONDS = 20

_KEY = re.compile(rb"[A-Za-z0-9+/]{22}==")  # 16 bytes in Base64
_ACCEPTED = (
    b"HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\nconnection: Upgrade\r\n"
    b"sec-websocket-accept: %b\r\n\r\n"
)


class Handshake(NamedTuple):
    path: str
    query: bytes
    raw_path: bytes
    headers: dict[bytes, bytes]


def read_handshake(head: Head) -> Handshake:
    """RFC 6455, 4.2.1. To have the library parse the head again costs as much as five orders."""
    parts = split_url(head.url)
    if (
        parts is None
        or head.method != b"GET"
        or b"upgrade" not in head.headers.get(b"connection", b"").lower()
        or head.headers.get(b"sec-websocket-version") != b"13"
        or not _KEY.fullmatch(head.headers.get(b"sec-websocket-key", b""))
    ):
        problem = Problem(400, "bad_request", "This is not a valid websocket handshake.")
        problem.headers["Sec-WebSocket-Version"] = "13"
        raise problem
    return Handshake(*parts, head.url.partition(b"?")[0], head.headers)


class SocketProtocol(WebSocketsSansIOProtocol):
    """It agrees to no subprotocol and no extension. Compression costs more than a socket does."""

    _stall: asyncio.TimerHandle | None = None

    def take_over(self, transport: asyncio.Transport, handshake: Handshake, early: bytes) -> None:
        """From the HTTP connection. `early` is what the client sent behind its handshake."""
        self.conn = ServerProtocol(
            state=State.OPEN, max_size=self.config.ws_max_size, logger=self.logger
        )
        self.handshake_initiated = True
        self._accept_key = accept_key(handshake.headers[b"sec-websocket-key"].decode())
        self.connection_made(transport)
        transport.set_protocol(self)
        self.scope = self._scope(handshake)
        self.queue.put_nowait({"type": "websocket.connect"})
        task = self.loop.create_task(self.run_asgi())
        task.add_done_callback(self.on_task_complete)
        self.tasks.add(task)
        if early:
            self.data_received(early)

    async def send(self, message: Any) -> None:
        if message["type"] != "websocket.accept":
            await super().send(message)
        elif not self.transport.is_closing():
            self.handshake_complete = True
            self.transport.write(_ACCEPTED % self._accept_key.encode())
            self.start_keepalive()

    def send_now(self, text: str) -> bool:
        """Sends with no task and no waiting, or else returns False."""
        if self.close_sent or self.transport.is_closing() or not self.writable.is_set():
            return False
        self.transport.write(_frame(text))
        return True

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self.scope["extensions"].clear()  # it refers back to us
        if self._stall:
            self._stall.cancel()

    # uvicorn only ever closes gently, which waits without end for the client to read the rest.

    def pause_writing(self) -> None:
        super().pause_writing()
        self._stall = self.loop.call_later(STALL_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stall:
            self._stall.cancel()

    def keepalive_timeout(self) -> None:
        super().keepalive_timeout()
        self.transport.abort()

    def _scope(self, handshake: Handshake) -> Any:
        return {
            "type": "websocket",
            "asgi": {"version": self.asgi_version, "spec_version": "2.4"},
            "scheme": self.scheme,
            "server": self.server,
            "client": self.client,
            "path": handshake.path,
            "raw_path": handshake.raw_path,
            "query_string": handshake.query,
            "headers": list(handshake.headers.items()),
            "extensions": {SEND_NOW: self.send_now},
        }


@lru_cache(maxsize=1)  # a broadcast is framed once
def _frame(text: str) -> bytes:
    return Frame(Opcode.TEXT, text.encode()).serialize(mask=False)
