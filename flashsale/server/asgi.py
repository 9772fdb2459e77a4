"""Sending a reply, and the names that ASGI needs."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any

from flashsale.web.fast import HeaderBlock, Reply

Scope = dict[str, Any]
Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

STATUSES_WITH_NO_BODY = (204, 304)


async def respond(send: Send, reply: Reply, standard: HeaderBlock = b"") -> None:
    lines = (reply.headers + standard + content_length(reply)).splitlines()
    headers = [line.split(b": ", 1) for line in lines]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})


def content_length(reply: Reply) -> HeaderBlock:
    if reply.status in STATUSES_WITH_NO_BODY:
        return b""
    return b"content-length: %d\r\n" % len(reply.body)


@lru_cache(maxsize=1)
def server_headers(*headers: tuple[bytes, bytes]) -> HeaderBlock:
    """uvicorn's own, which change once a second with the date."""
    return b"".join(b"%b: %b\r\n" % header for header in headers)
