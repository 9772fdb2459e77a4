"""Pictures and the shop's own files, served from a worker's memory."""

import asyncio
import mimetypes
import time
from collections import OrderedDict
from collections.abc import Awaitable
from math import inf
from typing import NamedTuple

from flashsale.web.content import FOR_GOOD, Content
from flashsale.web.database import in_database
from flashsale.web.fast import FastRequest, Reply, lanes
from flashsale.web.problems import not_found
from inventory.models import MediaFile

MAX_CACHED_BYTES = 64 * 2**20
OVERHEAD_BYTES = 2000  # of an entry and its replies, so that tiny files count too
REPLACEABLE_SECONDS = 60
# However many names are asked for, the other database threads are left to orders.
LOADS_AT_ONCE = 2
# An SVG that is opened by itself could otherwise run scripts as the shop.
SANDBOX = "default-src 'none'; sandbox"


class Cached(NamedTuple):
    content: Content
    size: int
    fresh_until: float


class MediaCache:
    """The files that were asked for last. All who miss the same one share a query."""

    def __init__(self) -> None:
        self._files: OrderedDict[str, Cached] = OrderedDict()
        self._bytes = 0
        self._loading: dict[str, asyncio.Task[Content | None]] = {}
        self._turn = asyncio.Semaphore(LOADS_AT_ONCE)

    def get(self, name: str) -> Content | None:
        cached = self._files.get(name)
        if cached is None or cached.fresh_until < time.monotonic():
            return None
        self._files.move_to_end(name)
        return cached.content

    async def load(self, name: str) -> Content | None:
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(self._load(name))
        return await asyncio.shield(self._loading[name])

    async def _load(self, name: str) -> Content | None:
        try:
            async with self._turn:
                cached = await in_database(_read, name)
        finally:
            del self._loading[name]
        if replaced := self._files.pop(name, None):
            self._bytes -= replaced.size
        if cached is None:
            return None
        self._files[name] = cached
        self._bytes += cached.size
        while self._bytes > MAX_CACHED_BYTES:
            _, oldest = self._files.popitem(last=False)
            self._bytes -= oldest.size
        return cached.content


def _read(name: str) -> Cached | None:
    file = MediaFile.objects.filter(name=name).first()
    if file is None:
        return None
    body = bytes(file.content)
    headers = {
        "Content-Type": _content_type(name, body),
        "Cache-Control": FOR_GOOD if file.picture else "public, max-age=3600",
        "Content-Security-Policy": SANDBOX,
    }
    fresh_until = inf if file.picture else time.monotonic() + REPLACEABLE_SECONDS
    return Cached(Content(body, headers), len(body) + OVERHEAD_BYTES, fresh_until)


def _content_type(name: str, body: bytes) -> str:
    if body.startswith(b"RIFF") and body[8:12] == b"WEBP":  # also under the name that it once had
        return "image/webp"
    return mimetypes.guess_type(name)[0] or "application/octet-stream"


_cache = MediaCache()


def _serve(request: FastRequest, folder: str, name: str) -> Reply | Awaitable[Reply]:
    if content := _cache.get(f"{folder}/{name}"):
        return content.reply(request)
    return _load_and_serve(request, f"{folder}/{name}")


async def _load_and_serve(request: FastRequest, name: str) -> Reply:
    if content := await _cache.load(name):
        return content.reply(request)
    return Reply.of_problem(not_found("file"))


picture = lanes(GET=_serve)
