"""One STOMP connection from its opening to its end, and the receipts that it is owed."""

import itertools
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from orders.transport.interface import Unavailable
from orders.transport.stomp_socket import StompSocket

# A broker that owes an answer for this long is taken for dead.
ANSWER_SECONDS = 5
SEND_FAILED = "AMQ339011"  # followed by a dump of the frame's headers, and no cause


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    user: str
    password: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_brokers(urls: str) -> list[Broker]:
    brokers = []
    for url in urls.split(","):
        try:
            parts = urlsplit(url.strip())
            if parts.scheme not in ("stomp", "stomp+ssl") or not parts.hostname:
                raise ValueError
            port = parts.port or 61613
        except ValueError:
            raise ImproperlyConfigured(
                "BROKER_URL must be stomp://user:password@host:port or stomp+ssl://..., "
                "several separated by commas."
            ) from None
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        brokers.append(Broker(parts.hostname, port, parts.scheme == "stomp+ssl", user, password))
    return brokers


class Awaited(NamedTuple):
    answer: Future[None]
    since: float


class Connection:
    """The `on_*` methods run on stomp.py's thread; all others on the one thread that owns this."""

    def __init__(
        self,
        broker: Broker,
        on_message: Callable[["Connection", Any], None],
        answer_seconds: float = ANSWER_SECONDS,
    ) -> None:
        self.broker = broker
        self.heard_at = -math.inf  # when the broker last accepted or delivered anything
        self.ended: str | None = None  # why, once it has
        self.refused = False  # whether it ended over a frame that the broker would not take
        self._on_message = on_message
        self._answer_seconds = answer_seconds
        self._receipt_ids = map(str, itertools.count())
        self._awaited: dict[str, Awaited] = {}
        self._socket = StompSocket(broker.host, broker.port, broker.tls, answer_seconds)
        self._socket.set_listener("connection", self)

    def open(self) -> None:
        connected: Future[None] = Future()
        self._awaited["connected"] = Awaited(connected, time.monotonic())
        self._socket.start()
        self._socket.protocol.connect(self.broker.user, self.broker.password)
        self._await(connected)

    def ask(self, command: str, headers: dict[str, str]) -> None:
        """Waits for the frame's receipt."""
        receipt: Future[None] = Future()
        self.transmit(command, headers, receipt=receipt)
        self._await(receipt)

    def transmit(
        self,
        command: str,
        headers: dict[str, str],
        body: bytes = b"",
        receipt: Future[None] | None = None,
    ) -> None:
        headers = dict(headers)
        if body:
            headers["content-length"] = str(len(body))
        if receipt:
            headers["receipt"] = next(self._receipt_ids)
            self._awaited[headers["receipt"]] = Awaited(receipt, time.monotonic())
        self._socket.protocol.send_frame(command, headers, body)

    def check(self) -> None:
        if self.ended:
            raise Unavailable(self.ended)
        overdue = time.monotonic() - self._answer_seconds
        if any(awaited.since < overdue for awaited in list(self._awaited.values())):
            raise self._no_answer()

    def abort(self) -> None:
        self._socket.abort()
        self._end("the connection was closed")

    def on_connected(self, frame: Any) -> None:
        self._confirm("connected")

    def on_receipt(self, frame: Any) -> None:
        self._confirm(frame.headers["receipt-id"])

    def on_message(self, frame: Any) -> None:
        self.heard_at = time.monotonic()
        self._on_message(self, frame)

    def on_error(self, frame: Any) -> None:
        cause = frame.headers.get("message", "the broker refused a frame")
        if "connected" in self._awaited:
            cause = f"it refuses the login in BROKER_URL: {cause}"
        elif cause.startswith(SEND_FAILED):
            cause = "the broker would not store a frame; its queue may be full"
        self.refused = "receipt-id" in frame.headers
        self._end(cause)  # Artemis hangs up after any ERROR

    def on_disconnected(self) -> None:
        self._end("the connection was lost")

    def _await(self, answer: Future[None]) -> None:
        try:
            answer.result(self._answer_seconds)
        except TimeoutError:
            raise self._no_answer() from None

    def _no_answer(self) -> Unavailable:
        return Unavailable(f"no answer in {self._answer_seconds} seconds")

    def _end(self, cause: str) -> None:
        self.ended = self.ended or cause
        for receipt_id in list(self._awaited):
            if awaited := self._awaited.pop(receipt_id, None):
                awaited.answer.set_exception(Unavailable(self.ended))

    def _confirm(self, receipt_id: str) -> None:
        self.heard_at = time.monotonic()
        if awaited := self._awaited.pop(receipt_id, None):
            awaited.answer.set_result(None)
