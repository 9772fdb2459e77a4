"""A worker's way into the command queue. Commands that arrive together share one frame."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from django.conf import settings

from flashsale.db import clock
from flashsale.db.outages import Outage
from flashsale.web.problems import unavailable
from orders.messages import (
    LONG_AGO,
    MAX_FRAME_BYTES,
    MAX_TIME_TO_QUEUE,
    NEVER,
    Command,
    Results,
    encode,
    encode_frame,
)
from orders.transport import get_transport

T = TypeVar("T")

MAX_WAITING_FRAMES = 64
# While a frame awaits its receipt the next one fills, so frames grow with the load, with no timer.
# One that reaches this size goes ahead as a second, to be stored while the worker reads on.
EARLY_FRAME_COMMANDS = 150
RECEIPT_SECONDS = MAX_TIME_TO_QUEUE.total_seconds()
BACKLOG_PROBE_SECONDS = 1


@dataclass
class _Draft:
    commands: list[bytes] = field(default_factory=list)
    senders: dict[asyncio.Future[Any], object] = field(default_factory=dict)  # and their answers
    size: int = 0
    is_awaited: bool = False
    since: datetime = NEVER  # when its oldest command was received
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)


class Intake:
    def __init__(self) -> None:
        self.name = secrets.token_hex(8)
        self._limit: int = settings.BACKLOG_LIMIT
        self._drafts: deque[_Draft] = deque()
        self._receiving: dict[object, datetime] = {}  # oldest first
        self._sent_until = LONG_AGO
        self._in_flight = 0
        self._sent = 0
        self._taken = 0
        self._last_sent_at = 0.0
        self._backlog_moved_at = 0.0
        self._outage = Outage("The command queue")

    @property
    def backlog(self) -> int:
        """This worker's commands that are queued and not yet dealt with."""
        return max(0, self._sent - self._taken)

    @property
    def stalled_seconds(self) -> int:
        """For how long commands have been waiting with none dealt with."""
        return int(time.monotonic() - self._backlog_moved_at) if self.backlog else 0

    @contextmanager
    def receiving(self) -> Iterator[datetime]:
        """For a request that must wait before it can submit. Deadlines wait for it meanwhile."""
        request = object()
        self._receiving[request] = clock.now()
        try:
            yield self._receiving[request]
        finally:
            del self._receiving[request]

    def submit(self, command: Command, answer: T, is_awaited: bool = False) -> asyncio.Future[T]:
        """Ends with `answer` when the command is certain to be decided, or with a 503."""
        drafts = self._drafts
        if self._sent - self._taken >= self._limit or len(drafts) > MAX_WAITING_FRAMES:
            raise unavailable("Too many orders are waiting to be decided.")
        if not drafts or drafts[-1].size > MAX_FRAME_BYTES:
            drafts.append(_Draft())
            drafts[-1].loop.call_soon(self._send_drafts)
        draft, encoded = drafts[-1], encode(command)
        if command.received_at < draft.since:
            if _is_overdue(command.received_at):
                raise unavailable("The request took too long to be queued.")
            draft.since = command.received_at
        if is_awaited:
            draft.is_awaited = True
        stored = draft.loop.create_future()
        draft.commands.append(encoded)
        draft.senders[stored] = answer
        draft.size += len(encoded)
        if len(draft.commands) == EARLY_FRAME_COMMANDS and self._in_flight < 2:
            self._send(drafts.popleft())
        return stored

    def note(self, results: Results) -> None:
        if (taken := results.taken.get(self.name, 0)) > self._taken:
            self._taken, self._backlog_moved_at = taken, time.monotonic()
        if results.deadline and results.deadline > self._sent_until:
            self.report_progress()

    def report_progress(self) -> None:
        """Every frame does that, so one is sent, empty, only if none is waiting."""
        if not self._drafts:
            self._drafts.append(_Draft())
            self._send_drafts()

    def probe_backlog(self) -> None:
        """The answer to a frame mends the count if results or frames were lost."""
        if self.backlog and time.monotonic() - self._last_sent_at > BACKLOG_PROBE_SECONDS:
            self.report_progress()

    def sign_off(self) -> None:
        """Says that no deadline need wait for this worker any more."""
        get_transport().send(encode_frame([], self.name, self._sent, sent_until=NEVER))

    def _send_drafts(self) -> None:
        if self._drafts and not self._in_flight:
            self._send(self._drafts.popleft())

    def _send(self, draft: _Draft) -> None:
        if not self.backlog:
            self._backlog_moved_at = time.monotonic()
        self._in_flight += 1
        self._sent += len(draft.commands)
        self._last_sent_at = time.monotonic()
        self._sent_until = self._oldest_unsent()
        is_awaited = draft.is_awaited or not settings.BROKER_URL  # then even the 202 waits
        frame = encode_frame(draft.commands, self.name, self._sent, self._sent_until, is_awaited)
        receipt = asyncio.wrap_future(get_transport().send(frame))
        deadline = receipt.get_loop().call_later(RECEIPT_SECONDS, receipt.cancel)
        receipt.add_done_callback(lambda _: self._settle(draft, receipt, deadline))

    def _oldest_unsent(self) -> datetime:
        oldest_request = next(iter(self._receiving.values()), NEVER)
        return min(clock.now(), oldest_request, *(draft.since for draft in self._drafts))

    def _settle(
        self, draft: _Draft, receipt: asyncio.Future[None], deadline: asyncio.TimerHandle
    ) -> None:
        deadline.cancel()
        self._in_flight -= 1
        if receipt.cancelled() or receipt.exception():
            self._sent -= len(draft.commands)
        if receipt.cancelled():
            # Those behind it have waited as long, and would each wait as long again.
            self._fail([draft, *self._drafts], f"no receipt in {RECEIPT_SECONDS:g} seconds")
            self._drafts.clear()
        elif error := receipt.exception():
            self._fail([draft], error)
        elif _is_overdue(draft.since):
            # A deadline may have fired without them, so a 202 would promise too much.
            self._fail([draft], f"a receipt took over {RECEIPT_SECONDS:g} seconds")
        else:
            self._outage.ended()
            for sender, answer in draft.senders.items():
                if not sender.done():
                    sender.set_result(answer)
        self._send_drafts()

    def _fail(self, drafts: list[_Draft], cause: object) -> None:
        self._outage.failed(cause)
        for draft in drafts:
            for sender in draft.senders:
                if not sender.done():
                    sender.set_exception(unavailable("It is unknown whether this was queued."))


def _is_overdue(received_at: datetime) -> bool:
    return clock.now() - received_at > MAX_TIME_TO_QUEUE


intake = Intake()
