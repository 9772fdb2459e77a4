"""Bounds on the time and the memory that a worker gives to clients who are slow or stalled."""

import asyncio
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

Drop = Callable[[], object]  # ends a client's request or connection; it also names that client


class Deadline:
    """A timer that is cheap to move at every request, since it is only ever rescheduled late."""

    __slots__ = ("_due", "_loop", "_on_expiry", "_timer", "_timer_due")

    def __init__(self, loop: asyncio.AbstractEventLoop, on_expiry: Callable[[], None]) -> None:
        self._loop = loop
        self._on_expiry: Callable[[], None] | None = on_expiry
        self._due = self._timer_due = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def set(self, seconds: float) -> None:
        self._due = self._loop.time() + seconds
        if self._due < self._timer_due:
            self._schedule()

    def shorten(self, seconds: float) -> None:
        if self._loop.time() + seconds < self._due:
            self.set(seconds)

    def cancel(self) -> None:
        """For good. Its owner is then freed at once, and not at the next collection."""
        self._on_expiry = None
        if self._timer:
            self._timer.cancel()

    def _schedule(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer_due = self._due
        self._timer = self._loop.call_at(self._due, self._check)

    def _check(self) -> None:
        if self._due > self._timer_due:
            self._schedule()
        elif self._on_expiry:
            self._due = self._timer_due = math.inf
            self._on_expiry()


@dataclass(slots=True)
class _Charge:
    size: int
    clients: set[Drop] = field(default_factory=set)


class Budget:
    """Bytes that are kept for clients. Past the limit, those who have stalled longest are dropped.

    To refuse the newcomer instead would let a few stalled clients shut out everyone else.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._total_bytes = 0
        self._charges: dict[Hashable, _Charge] = {}
        self._key_of: dict[Drop, Hashable] = {}  # the longest stalled first

    def charge(self, client: Drop, size: int, shared: Hashable = None) -> None:
        """In place of the client's last charge. What several share, by name, counts once."""
        self.release(client)
        key = self._key_of[client] = shared or client
        if key not in self._charges:
            self._charges[key] = _Charge(size)
            self._total_bytes += size
        self._charges[key].clients.add(client)
        while self._total_bytes > self._limit_bytes and len(self._charges) > 1:
            drop = next(iter(self._key_of))
            self.release(drop)
            drop()

    def release(self, client: Drop) -> None:
        if (key := self._key_of.pop(client, None)) is None:
            return
        charge = self._charges[key]
        charge.clients.remove(client)
        if not charge.clients:
            del self._charges[key]
            self._total_bytes -= charge.size
