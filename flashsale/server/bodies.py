"""Reading a whole body by ASGI before its view runs, so that a slow sender holds no thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

from django.conf import settings

from flashsale.accounts.callers import authenticate
from flashsale.server.asgi import Receive
from flashsale.server.fast_lane import MAX_FAST_BODY_BYTES
from flashsale.server.slow_clients import Budget
from flashsale.web.database import in_database
from flashsale.web.fast import FastRequest
from flashsale.web.problems import Problem
from flashsale.web.staff import is_staff

MAX_UPLOAD_BYTES = 100 * 2**20  # stock files and pictures have lower limits of their own
MAX_BODY_SECONDS = 300
MAX_PAUSE_SECONDS = 20
MAX_BYTES_IN_MEMORY = 64 * 1024  # a larger body goes to a temporary file
# Charged on top of each unfinished body, for its head and the server's own objects.
OVERHEAD_BYTES = 128 * 1024

# Apart, so that no stranger's uploads can push a merchant's out.
merchants_uploads = Budget(512 * 2**20)
other_uploads = Budget(128 * 2**20)


class Allowance(NamedTuple):
    limit_bytes: int
    budget: Budget


FAST_ALLOWANCE = Allowance(MAX_FAST_BODY_BYTES, other_uploads)


async def full_lane_allowance(request: FastRequest) -> Allowance:
    if await _is_merchants_upload(request):
        return Allowance(MAX_UPLOAD_BYTES, merchants_uploads)
    return Allowance(settings.DATA_UPLOAD_MAX_MEMORY_SIZE, other_uploads)


async def _is_merchants_upload(request: FastRequest) -> bool:
    """A picture by the API with a managing key, or a file in the admin from signed-in staff."""
    method, path = request.scope["method"], request.scope["path"]
    if method == "PUT" and path.startswith("/api/") and path.endswith("/picture"):
        caller = await authenticate(request.headers.get(b"authorization"))
        return caller.can_manage
    has_files = request.headers.get(b"content-type", b"").startswith(b"multipart/form-data")
    if not (has_files and path.startswith("/admin/")):
        return False
    session_key = request.cookies.get(settings.SESSION_COOKIE_NAME)
    is_from_staff = await in_database(partial(is_staff, session_key)) if session_key else False
    if is_from_staff:
        return True
    if _content_length(request) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise Problem(413, "too_large", "Sign in to the admin, and then upload the file again.")
    return False


@asynccontextmanager
async def whole_body(
    request: FastRequest, receive: Receive, allowance: Allowance
) -> AsyncIterator[IO[bytes]]:
    if _content_length(request) > allowance.limit_bytes:
        raise _too_large(allowance.limit_bytes)
    with SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as body:
        try:
            async with asyncio.timeout(MAX_BODY_SECONDS):
                await _read(receive, body, *allowance)
        except TimeoutError:
            raise Problem(408, "too_slow", "The body took too long to arrive.") from None
        body.seek(0)
        yield body


async def _read(receive: Receive, body: IO[bytes], limit_bytes: int, budget: Budget) -> None:
    loop, pause = asyncio.get_running_loop(), asyncio.timeout(None)

    def drop() -> None:
        if not pause.expired():
            pause.reschedule(loop.time())

    try:
        async with pause:
            more = True
            while more:
                pause.reschedule(loop.time() + MAX_PAUSE_SECONDS)
                budget.charge(drop, OVERHEAD_BYTES + body.tell())
                more = await _read_part(receive, body)
                if body.tell() > limit_bytes:
                    raise _too_large(limit_bytes)
    finally:
        budget.release(drop)


async def _read_part(receive: Receive, body: IO[bytes]) -> bool:
    """Returns whether more is to come."""
    message = await receive()
    if message["type"] == "http.disconnect":
        raise Problem(400, "incomplete", "The body was cut off.")
    body.write(message.get("body", b""))
    return bool(message.get("more_body"))


def _content_length(request: FastRequest) -> int:
    return int(request.headers.get(b"content-length", 0))


def _too_large(limit_bytes: int) -> Problem:
    return Problem(413, "too_large", f"The body may be at most {limit_bytes} bytes.")
