"""A connection to Artemis that keeps itself up, on a thread of its own."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from flashsale.db.outages import Outage
from orders.transport.connection import Broker, Connection
from orders.transport.interface import Unavailable
from orders.transport.stomp_socket import ANSWER_SECONDS

# With no heart-beats from the broker, the receipt of a probe is what shows that it is alive.
PROBE = {"destination": "flashsale.probes", "destination-type": "MULTICAST"}
PROBE_SECONDS = 1.0
CHECK_SECONDS = 0.2
FULL_SECONDS = 0.1  # the pause after a refusal, which a full queue answers with
MAX_UNSENT_FRAMES = 256


class Outgoing(NamedTuple):
    command: str
    headers: dict[str, str]
    body: bytes = b""
    receipt: Future[None] | None = None
    only_on: Connection | None = None  # an ACK means nothing on another connection

    def drop(self) -> None:
        if self.receipt:
            self.receipt.set_exception(Unavailable("The broker is away."))


class Client:
    def __init__(
        self,
        purpose: str,
        brokers: list[Broker],
        subscription: dict[str, str] | None = None,
        on_message: Callable[[Connection, Any], None] = lambda connection, frame: None,
        on_lost: Callable[[], None] = lambda: None,
    ) -> None:
        self.is_up = False
        self._was_proven = False  # whether this connection has had a probe answered
        self._brokers = brokers
        self._subscription = subscription
        self._on_message = on_message
        self._on_lost = on_lost
        self._outage = Outage(f"The broker (for {purpose})")
        self._outgoing: SimpleQueue[Outgoing | None] = SimpleQueue()
        self._accepting = True  # frames may wait for the first attempt to connect
        self._gate = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"broker-{purpose}", daemon=True)
        self._thread.start()

    def put(self, frame: Outgoing) -> None:
        with self._gate:
            if self._accepting and self._outgoing.qsize() < MAX_UNSENT_FRAMES:
                self._outgoing.put(frame)
                return
        frame.drop()

    def close(self) -> None:
        """Sends what is waiting, and says goodbye."""
        self._closing.set()
        self._outgoing.put(None)
        self._thread.join(2 * ANSWER_SECONDS)

    def _run(self) -> None:
        brokers = itertools.cycle(self._brokers)
        broker = next(brokers)
        while True:
            connection = Connection(broker, self._on_message)
            try:
                self._open(connection)
                self._pump(connection)
                self.is_up = False
                return
            except Exception as error:
                if connection.refused and self._was_proven:
                    delay = FULL_SECONDS  # the broker is there, and whoever sent the frame is told
                else:
                    self.is_up = False
                    cause = connection.ended or str(error) or type(error).__name__
                    delay = self._outage.failed(f"{broker}: {cause}")
                    broker = next(brokers)
            finally:
                self._shut(connection)
            if self._closing.wait(delay):
                return

    def _open(self, connection: Connection) -> None:
        self._was_proven = False
        connection.open()
        self._accepting = True
        if self._subscription:
            connection.ask("SUBSCRIBE", {"id": "only", **self._subscription})
        else:
            connection.ask("SEND", PROBE)
            self._proven()

    def _pump(self, connection: Connection) -> None:
        # A broker with a full disk hangs up on any SEND. Until then a subscriber can drain it.
        next_probe = time.monotonic() + PROBE_SECONDS
        probe: Future[None] = Future()
        while True:
            connection.check()
            if not self._was_proven and probe.done() and probe.exception() is None:
                self._proven()
            if time.monotonic() > next_probe:
                connection.transmit("SEND", PROBE, receipt=(probe := Future()))
                next_probe = time.monotonic() + PROBE_SECONDS
            try:
                frame = self._outgoing.get(timeout=CHECK_SECONDS)
            except Empty:
                if self._closing.is_set():
                    break
                continue
            if frame is None:
                break
            if frame.only_on in (None, connection):
                connection.transmit(frame.command, frame.headers, frame.body, frame.receipt)
        connection.ask("SEND", PROBE)  # its receipt comes after those of all earlier frames

    def _proven(self) -> None:
        self._outage.ended()
        self.is_up = self._was_proven = True

    def _shut(self, connection: Connection) -> None:
        with self._gate:
            self._accepting = False
        connection.abort()
        with suppress(Empty):
            while True:
                if frame := self._outgoing.get_nowait():
                    frame.drop()
        self._on_lost()
