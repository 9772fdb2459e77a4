"""Setting aside what cannot be decided, so that it stops nothing else, and trying it again."""

import hashlib
import logging
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from orders.messages import (
    MAX_FRAME_BYTES,
    Command,
    PlaceOrder,
    Tick,
    decode_command,
    decode_frame,
    encode,
    encode_frame,
)
from orders.transport import Transport
from sequencer.book.deadlines import Progress
from sequencer.models import ParkedCommand
from sequencer.store.errors import UnknownVariant
from sequencer.store.loader import Loader

logger = logging.getLogger(__name__)

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
REPLAY_POLL_SECONDS = 1
MAX_REPLAYED_AT_ONCE = 500


def park_commands(commands: Iterable[Command], error: Exception) -> None:
    _park(map(encode, commands), error)


def park_orphans(loader: Loader, commands: list[Command]) -> list[Command]:
    """Loads the variants that are ordered, parks orders for missing ones, and returns the rest."""
    new_orders = [command for command in commands if isinstance(command, PlaceOrder)]
    missing = loader.load_variants({order.variant_id for order in new_orders})
    if not missing:
        return commands

    def is_orphan(command: Command) -> bool:
        return isinstance(command, PlaceOrder) and command.variant_id in missing

    park_commands(filter(is_orphan, commands), UnknownVariant(missing))
    return [command for command in commands if not is_orphan(command)]


@dataclass
class Unpacked:
    commands: list[Command] = field(default_factory=list)
    taken: dict[str, int] = field(default_factory=dict)  # how many each worker has sent by now
    is_awaited: bool = False


def unpack(bodies: list[bytes], progress: Progress) -> Unpacked:
    """What is in these frames. What cannot be read is parked."""
    unpacked = Unpacked()
    for body in bodies:
        try:
            frame = decode_frame(body)
        except UNREADABLE as error:
            _park([body], error, is_frame=True)
            continue
        unpacked.is_awaited |= frame.is_awaited
        if frame.sender:
            unpacked.taken[frame.sender] = frame.sent
            progress.note_frame(frame.sender, frame.sent_until)
        for encoded in frame.commands:
            try:
                command = decode_command(encoded)
            except UNREADABLE as error:
                _park([bytes(encoded)], error)
                continue
            if isinstance(command, Tick):
                progress.note_tick(command.at)
            else:
                unpacked.commands.append(command)
    return unpacked


class Replayer:
    """Queues what the operator wants replayed. The leader does it, as embedded nobody else can."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._receipt: Future[None] | None = None
        self._sent_ids: list[int] = []
        self._next_poll = 0.0

    def step(self) -> None:
        """Call it between batches. It never waits."""
        if self._receipt and self._receipt.done():
            if self._receipt.exception() is None:
                # One that has failed again meanwhile has lost its mark, and stays.
                _to_replay().filter(pk__in=self._sent_ids).delete()
                self._next_poll = 0
            self._receipt = None
        if self._receipt is None and time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + REPLAY_POLL_SECONDS
            if parked := _next_frameful():
                bodies = [bytes(each.body) for each in parked]
                frame = bodies[0] if parked[0].is_frame else encode_frame(bodies)
                self._sent_ids = [each.pk for each in parked]
                self._receipt = self._transport.send(frame)


def _park(bodies: Iterable[bytes], error: Exception, *, is_frame: bool = False) -> None:
    """Commands that fail for one cause share a query and a log line."""
    cause = f"{type(error).__name__}: {error}".encode("unicode_escape").decode()
    parked = [
        ParkedCommand(
            digest=hashlib.sha256(body).hexdigest(), body=body, is_frame=is_frame, error=cause
        )
        for body in dict.fromkeys(bodies)
    ]
    ParkedCommand.objects.bulk_create(
        parked,
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["error", "parked_at", "replaying"],
    )
    what = "frame(s)" if is_frame else "command(s)"
    transaction.on_commit(
        lambda: logger.error("Parked %d %s for the operator: %.500s", len(parked), what, cause)
    )


def _to_replay() -> QuerySet[ParkedCommand]:
    return ParkedCommand.objects.filter(replaying=True).order_by("pk")


def _next_frameful() -> list[ParkedCommand]:
    """The oldest: one whole frame, or as many commands as go into one."""
    taken: list[ParkedCommand] = []
    size = 0
    for parked in _to_replay()[:MAX_REPLAYED_AT_ONCE]:
        size += len(parked.body)
        if taken and (parked.is_frame or taken[0].is_frame or size > MAX_FRAME_BYTES):
            break
        taken.append(parked)
    return taken
