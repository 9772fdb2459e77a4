"""One request and its answer by way of ASGI, as uvicorn carries them."""

import asyncio
import re
from collections.abc import Callable
from typing import Any

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from flashsale.server.heads import MAX_HEAD_BYTES, Head

# Python runs for each chunk and each blank line, however small, and other clients wait meanwhile.
CHUNKED_BYTES_A_TURN = 8192
# A chunked body ends with a blank line, whose beginning may have come in the read before.
_POSSIBLE_END = re.compile(rb"(?:\A\r?|(?<=\n)\r)\n")


class Exchange(HttpToolsProtocol):
    """uvicorn is shown this request's bytes alone, since it would queue any number of others."""

    def __init__(
        self,
        config: Config,
        server_state: ServerState,
        app_state: dict[str, Any],
        on_answered: Callable[[], None],
    ) -> None:
        super().__init__(config, server_state, app_state)
        self.is_read = False
        self.is_answered = False
        self._on_answered = on_answered
        self._unread_bytes = 0  # of a body whose length is known
        self._framing_bytes = 0  # chunk sizes and trailers since the last of the body

    def begin(self, transport: asyncio.Transport, head: Head) -> None:
        self.connection_made(transport)
        self.connections.discard(self)  # the server knows the connection that we are a part of
        self._unread_bytes = head.content_length
        self.data_received(head.raw)

    def feed(self, data: bytes) -> bytes:
        """Returns what it leaves: for another turn, or else what comes after its body."""
        if self.is_read or not data:
            return data
        if self._unread_bytes:
            body = data[: self._unread_bytes]
            self._unread_bytes -= len(body)
            self.data_received(body)
            return data[len(body) :]
        return self._feed_chunks(data[:CHUNKED_BYTES_A_TURN]) + data[CHUNKED_BYTES_A_TURN:]

    def end(self) -> None:
        self.flow.resume_reading()
        del self.parser  # it refers back to us

    def on_header(self, name: bytes, value: bytes) -> None:
        if self.cycle is None:  # or it is a trailer, which no proxy has checked
            super().on_header(name, value)

    def on_body(self, body: bytes) -> None:
        self._framing_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self.is_read = True

    def on_response_complete(self) -> None:
        self.is_answered = True
        self.flow.resume_reading()  # the rest of a refused body is read and dropped
        self._on_answered()

    def _feed_chunks(self, data: bytes) -> bytes:
        fed = 0
        while fed < len(data) and not (self.is_read or self.transport.is_closing()):
            found = _POSSIBLE_END.search(data, fed)
            end = found.end() if found else len(data)
            self._framing_bytes += end - fed
            self.data_received(data[fed:end])
            fed = end
            if self._framing_bytes > MAX_HEAD_BYTES:
                self.transport.abort()
        return data[fed:]
