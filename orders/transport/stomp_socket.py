"""The socket under stomp.py, opened and closed in our own way."""

import os
import selectors
import socket
import ssl
from contextlib import suppress

os.environ.setdefault("STOMP_SKIP_HOSTNAME_SCAN", "1")  # or the import waits for DNS
from stomp.protocol import Protocol12
from stomp.transport import Transport
from stomp.utils import PollableQueue

# We beat, so that the broker releases a frozen process's frames after twice this time. The broker
# must not: stomp.py silently drops a frame that arrives behind two heart-beats.
HEARTBEATS_MILLISECONDS = (3000, 0)
READ_BYTES = 64 * 1024


class StompSocket(Transport):  # type: ignore[misc]
    """Good for one connection."""

    def __init__(self, host: str, port: int, tls: bool, answer_seconds: float) -> None:
        address = host, port
        super().__init__([address], try_loopback_connect=False, auto_decode=False)
        self.current_host_and_port = address
        self.protocol = Protocol12(self, HEARTBEATS_MILLISECONDS)
        self._tls = tls
        self._answer_seconds = answer_seconds

    def attempt_connection(self) -> None:
        """stomp.py's own hides why it failed, and leaves a socket on which a send can hang."""
        stream = socket.create_connection(self.current_host_and_port, self._answer_seconds / 2)
        stream.settimeout(self._answer_seconds + 1)  # for a send that cannot go on
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            host = self.current_host_and_port[0]
            stream = ssl.create_default_context().wrap_socket(stream, server_hostname=host)
            # Threads cannot share a TLS socket. Given these, stomp.py's reader does the writing.
            stream.setblocking(False)
            self.blocking, self.send_queue = False, PollableQueue()
            self.sel = selectors.DefaultSelector()
            self.sel.register(self.send_queue, selectors.EVENT_READ)
            self.sel.register(stream, selectors.EVENT_READ)
        self.socket = stream

    def receive(self) -> bytes:
        """Over TLS stomp.py takes the peer's close for a lull, and would spin on it."""
        try:
            received: bytes = self.socket.recv(READ_BYTES)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise
        except OSError:
            received = b""
        if not received:
            self.running = False
        return received

    def abort(self) -> None:
        """stomp.py's own ways to close wait for the peer, which may be frozen."""
        self.running = False
        if (stream := self.socket) is not None:
            with suppress(OSError):
                socket.socket.shutdown(stream, socket.SHUT_RDWR)
