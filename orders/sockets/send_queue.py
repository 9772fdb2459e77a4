"""Sending to a socket without waiting for it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import IntEnum
from typing import Any

from orders.messages import encode

Event = dict[str, Any]

MAX_UNSENT_MESSAGES = 2000
# Our server's extension to ASGI: a plain function that sends a text, and says whether it could.
SEND_NOW = "flashsale.send_now"


class Close(IntEnum):
    BROKE_THE_RULES = 1008
    TRY_AGAIN_LATER = 1013
    NO_SUCH_SALE = 4404


def message(kind: str, **members: object) -> Event:
    return {"type": "websocket.send", "text": encode({"type": kind, **members}).decode()}


class SendQueue:
    """One socket's unsent messages. It has a task only while some have to wait."""

    __slots__ = ("_send", "_send_now", "_sending", "_unsent", "is_closed")

    def __init__(
        self,
        send: Callable[[Event], Awaitable[None]],
        send_now: Callable[[str], bool] | None = None,
    ) -> None:
        self.is_closed = False
        self._send = send
        self._send_now = send_now
        self._unsent: list[Event] = []
        self._sending: asyncio.Task[None] | None = None

    def put(self, event: Event) -> None:
        if self.is_closed:
            return
        is_next = self._sending is None and "text" in event
        if is_next and self._send_now and self._send_now(event["text"]):
            return
        if len(self._unsent) >= MAX_UNSENT_MESSAGES:
            # Skipping some would leave it wrong for good; a new socket starts from the present.
            self._unsent.clear()
            self.fail("too_slow", "Messages were not read in time.", Close.TRY_AGAIN_LATER)
            return
        self._unsent.append(event)
        if self._sending is None:
            self._sending = asyncio.create_task(self._drain())

    def complain(self, code: str, detail: str) -> None:
        self.put(message("error", code=code, detail=detail))

    def fail(self, code: str, detail: str, close: Close) -> None:
        self.complain(code, detail)
        self.put({"type": "websocket.close", "code": close.value})
        self.is_closed = True

    def abandon(self) -> None:
        self.is_closed = True
        if self._sending:
            self._sending.cancel()

    async def _drain(self) -> None:
        # The server may close a socket a moment before its consumer hears of it. uvicorn then
        # raises one or the other, depending on which side began.
        with suppress(OSError, RuntimeError):
            while self._unsent:
                await self._send(self._unsent.pop(0))
            self._sending = None
