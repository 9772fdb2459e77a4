"""A client of Artemis: on a thread of its own, it opens one connection after another."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from flashsale.db.outages import Outage
from orders.transport.connection import ANSWER_SECONDS, Broker, Connection
from orders.transport.interface import Unavailable

# With no heart-beats from the broker, the receipt of a probe is what shows that it is alive.
PROBE = {"destination": "flashsale.probes", "destination-type": "MULTICAST"}
PROBE_SECONDS = 1.0
CHECK_SECONDS = 0.2
FULL_SECONDS = 0.1  # the pause after a refusal, which a full queue answers with
MAX_UNSENT_FRAMES = 256

# A primary that wakes from a pause may have been replaced. Until it finds that out, it gives
# receipts for frames that its successor will never have. So we leave a silent one before its backup
# can take over, and on coming back we wait for longer than it needs to find out. Both times follow
# from deploy/artemis/pair.xml.
PAIR_ANSWER_SECONDS = 2.5
PROBATION_SECONDS = 3


class Outgoing(NamedTuple):
    command: str
    headers: dict[str, str]
    body: bytes = b""
    receipt: Future[None] | None = None
    only_on: Connection | None = None  # an ACK means nothing on another

    def drop(self) -> None:
        if self.receipt:
            self.receipt.set_exception(Unavailable("The broker is away."))


class Subscription(NamedTuple):
    headers: dict[str, str]
    on_message: Callable[[Connection, Any], None]
    on_lost: Callable[[], None] = lambda: None
    is_wanted: Callable[[], bool] = lambda: True  # while it is not, the client stays away


class Client:
    def __init__(
        self, brokers: list[Broker], outage: Outage, subscription: Subscription | None = None
    ) -> None:
        self.is_up = False
        self.brokers = brokers  # the first is the one in use, or the next to try
        self.heard_at = -math.inf  # when the broker last answered; on a subscription, if any
        self._was_proven = False  # whether this connection has had a probe answered
        self._is_pair = len(brokers) > 1
        self._last_trusted: Broker | None = None
        self._subscription = subscription
        self._outage = outage
        self._outgoing: SimpleQueue[Outgoing | None] = SimpleQueue()
        self._accepting = True  # frames may wait for the first attempt to connect
        self._gate = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="broker", daemon=True)
        self._thread.start()

    def put(self, frame: Outgoing) -> None:
        with self._gate:
            if self._accepting and self._outgoing.qsize() < MAX_UNSENT_FRAMES:
                self._outgoing.put(frame)
                return
        frame.drop()

    def close(self, *, wait: bool = True) -> None:
        """Sends what is waiting, and says goodbye."""
        self._closing.set()
        self._outgoing.put(None)
        if wait:
            self._thread.join(2 * ANSWER_SECONDS)

    def _run(self) -> None:
        answer_seconds = PAIR_ANSWER_SECONDS if self._is_pair else ANSWER_SECONDS
        while True:
            tried_at = time.monotonic()
            connection = Connection(self.brokers[0], self._on_message, answer_seconds)
            try:
                self._open(connection)
                self._pump(connection)
                self.is_up = False
                return
            except Exception as error:
                delay = self._failed(connection, error, tried_at)
            finally:
                self._shut(connection)
            if self._closing.wait(delay):
                return

    def _failed(self, connection: Connection, error: Exception, tried_at: float) -> float:
        """Returns the seconds to wait before the next connection."""
        if connection.refused and self._was_proven:
            return FULL_SECONDS  # the broker is there, and whoever sent the frame is told
        self.is_up = False
        self.brokers = [*self.brokers[1:], self.brokers[0]]
        cause = connection.ended or str(error) or type(error).__name__
        delay = self._outage.failed(f"{connection.broker}: {cause}")
        return max(0, tried_at + delay - time.monotonic())  # a slow failure was wait enough

    def _on_message(self, connection: Connection, frame: Any) -> None:
        if self._subscription:
            self._subscription.on_message(connection, frame)

    def _check_wanted(self) -> None:
        if self._subscription and not self._subscription.is_wanted():
            raise Unavailable("we have left it, since nothing here takes its frames")

    def _open(self, connection: Connection) -> None:
        self._was_proven = False
        self._check_wanted()
        connection.open()
        if self._subscription:
            self._accepting = True
            connection.ask("SUBSCRIBE", {"id": "only", **self._subscription.headers})
        else:
            self._open_for_sending(connection)

    def _open_for_sending(self, connection: Connection) -> None:
        self.heard_at = connection.heard_at
        was_lost = not self.is_up and connection.broker == self._last_trusted
        if self._is_pair and was_lost:
            self._hold_probation(connection)
        self._accepting = True
        connection.ask("SEND", PROBE)
        self._last_trusted = connection.broker
        self._proven()

    def _hold_probation(self, connection: Connection) -> None:
        ends_at = time.monotonic() + PROBATION_SECONDS
        while time.monotonic() < ends_at and not self._closing.wait(CHECK_SECONDS):
            connection.ask("SEND", PROBE)
            self.heard_at = connection.heard_at
        if self._closing.is_set():
            raise Unavailable("we are closing")

    def _pump(self, connection: Connection) -> None:
        """Sends frames and probes until the connection fails, or until we close."""
        # A broker with a full disk hangs up on any SEND. Until then a subscriber can drain it.
        next_probe = time.monotonic() + PROBE_SECONDS
        probe: Future[None] = Future()
        while True:
            self.heard_at = connection.heard_at
            connection.check()
            self._check_wanted()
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
        if self._subscription:
            self._subscription.on_lost()
