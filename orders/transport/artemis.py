"""ActiveMQ Artemis over STOMP. The addresses are declared in deploy/artemis/broker.xml."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from flashsale.db.outages import Outage
from orders.transport.client import Client, Outgoing, Subscription
from orders.transport.connection import Broker, Connection, parse_brokers
from orders.transport.interface import FrameQueue, ReceivedFrame

COMMANDS = "flashsale.commands"
RESULTS = "flashsale.results"

SEND_COMMANDS = {"destination": COMMANDS, "destination-type": "ANYCAST", "persistent": "true"}
SEND_RESULTS = {"destination": RESULTS, "destination-type": "MULTICAST"}
TAKE_COMMANDS = {
    "destination": COMMANDS,
    "subscription-type": "ANYCAST",
    # Cumulative, as each ACK costs the broker a disk sync. Never NACK: Artemis takes it as ACK.
    "ack": "client",
    # Bounds the sequencer's buffer. The default, 10 KiB, would let one frame through at a time.
    "consumer-window-size": str(4 * 1024 * 1024),
}
TAKE_RESULTS = {"destination": RESULTS, "subscription-type": "MULTICAST", "ack": "auto"}

# The queue has room for one consumer. One that takes nothing for this long makes way.
STALLED_SECONDS = 10
# A broker that is within reach answers a probe, or a new connection, about every second.
CUT_OFF_SECONDS = 6
REACHABLE_SECONDS = 3


class ArtemisInbox:
    def __init__(self, brokers: list[Broker], outage: Outage) -> None:
        self._queue = FrameQueue()
        self._changing = threading.Lock()
        self._opened_at = time.monotonic()
        self._stalled_at = self._opened_at + STALLED_SECONDS
        subscription = Subscription(TAKE_COMMANDS, self._received, self._lost, self._is_in_use)
        self._client = Client(brokers, outage, subscription)

    def take(self, max_bytes: int, timeout_seconds: float) -> list[ReceivedFrame]:
        if not self._is_in_use():
            self._opened_at = time.monotonic()  # the silence was ours
        self._stalled_at = time.monotonic() + timeout_seconds + STALLED_SECONDS
        return self._queue.take(max_bytes, timeout_seconds)

    def acknowledge(self, frames: list[ReceivedFrame]) -> None:
        if frames:
            connection, ack_id = frames[-1].handle
            self._client.put(Outgoing("ACK", {"id": ack_id}, only_on=connection))

    def is_cut_off(self) -> bool:
        silent_seconds = time.monotonic() - max(self._client.heard_at, self._opened_at)
        return self._is_in_use() and silent_seconds > CUT_OFF_SECONDS

    def close(self) -> None:
        self._client.close(wait=not self.is_cut_off())

    def _is_in_use(self) -> bool:
        return time.monotonic() < self._stalled_at

    def _received(self, connection: Connection, frame: Any) -> None:
        with self._changing:  # or a straggler could outlive `_lost`, and jump the queue
            if not connection.ended:
                self._queue.put(ReceivedFrame(frame.body, (connection, frame.headers["ack"])))

    def _lost(self) -> None:
        """A lost connection's frames are delivered again on the next."""
        with self._changing:
            self._queue.clear()


class ArtemisTransport:
    def __init__(self, urls: str) -> None:
        self._brokers = parse_brokers(urls)
        self._sender = Client(self._brokers, Outage("The broker (for sending)"))
        self._inbox_outage = Outage("The broker (for deciding)")  # which outlasts an inbox
        self._listeners: list[Client] = []

    def send(self, body: bytes) -> Future[None]:
        receipt: Future[None] = Future()
        receipt.set_running_or_notify_cancel()  # a caller that gives up cannot take it back
        self._sender.put(Outgoing("SEND", SEND_COMMANDS, body, receipt))
        return receipt

    def consume(self) -> ArtemisInbox:
        return ArtemisInbox(self._sender.brokers, self._inbox_outage)

    def publish(self, body: bytes) -> None:
        self._sender.put(Outgoing("SEND", SEND_RESULTS, body))

    def listen(self, on_results: Callable[[bytes], None]) -> None:
        # A connection of its own, so that receipts never queue behind results.
        subscription = Subscription(TAKE_RESULTS, lambda _, frame: on_results(frame.body))
        outage = Outage("The broker (for results)")
        self._listeners.append(Client(self._brokers, outage, subscription))

    def is_ready(self) -> bool:
        return self._sender.is_up

    def is_reachable(self) -> bool:
        return time.monotonic() - self._sender.heard_at < REACHABLE_SECONDS

    def close(self) -> None:
        for client in (self._sender, *self._listeners):
            client.close()
