"""Static files, the admin's too: read once, and served from memory on the fast lane.

`{% static %}` gives a name with the content's hash in it, which may be cached for good. The plain
name answers as well. Only installed files are kept, so no request can make the memory grow past
their size.
"""

import asyncio
import mimetypes
import posixpath
import re
from collections.abc import Awaitable
from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from flashsale.storefront.bundling import bundle
from flashsale.web.content import FOR_GOOD, Content, digest
from flashsale.web.fast import FastRequest, Reply

STYLESHEET = "storefront/shop.css"
SCRIPTS = Path(__file__).parent / "static/storefront"
BRIEFLY = "public, max-age=60"

_HASH = re.compile(r"\.[0-9a-f]{16}(?=\.\w+$)")
# A font or picture beside a stylesheet.
_RELATIVE_URL = re.compile(r"""(?<=url\()(["']?)([\w.][\w./-]*\.(?:woff2?|svg|png))\1(?=\))""")
# Python's own table, which is the same on every machine.
_types = mimetypes.MimeTypes()
_types.add_type("text/javascript", ".js")
_types.add_type("font/woff2", ".woff2")

_ready: dict[str, Content] = {}  # by the name that is asked for
_preparing = asyncio.Lock()


class HashedNames(StaticFilesStorage):
    def url(self, name: str | None) -> str:
        return super().url(_hashed(name) if name in _installed() else name)


def fast_static_file(request: FastRequest, name: str) -> Reply | Awaitable[Reply | None]:
    content = _ready.get(name)
    return content.reply(request) if content else _prepare_and_reply(request, name)


@require_safe
def static_file(request: HttpRequest, name: str) -> HttpResponse:
    if content := _find(name):
        return content.response()
    raise Http404


def theme(request: FastRequest) -> Reply:
    """The shop's colour alone, for templates that link to it."""
    return _theme().reply(request)


async def _prepare_and_reply(request: FastRequest, name: str) -> Reply | None:
    async with _preparing:  # so that a crowd's first requests compress a file only once
        content = await asyncio.to_thread(_find, name)
    return content.reply(request) if content else None


def _find(name: str) -> Content | None:
    if name in _ready:
        return _ready[name]
    if name in _installed():
        return _ready.setdefault(name, _content(name, _installed()[name].read_bytes(), BRIEFLY))
    plain_name = _HASH.sub("", name)
    if plain_name not in _installed():
        return None
    if name != _hashed(plain_name):
        return _of_another_release(plain_name)
    return _ready.setdefault(name, _content(plain_name, _built(plain_name), FOR_GOOD))


@cache
def _of_another_release(name: str) -> Content:
    """During an upgrade, a page may name a hash that this worker lacks. No cache may keep ours."""
    return _content(name, _built(name), "no-store")


@cache
def _theme() -> Content:
    return _content("theme.css", _theme_rules(), BRIEFLY)


def _content(name: str, body: bytes, cache_control: str) -> Content:
    content_type = _types.guess_type(name)[0] or "application/octet-stream"
    if content_type.startswith("text/"):
        content_type += "; charset=utf-8"
    return Content(body, {"Content-Type": content_type, "Cache-Control": cache_control})


@cache
def _installed() -> dict[str | None, Path]:
    """Every app's static files. Of two with one name the first counts, as in Django."""
    found: dict[str | None, Path] = {}
    for finder in finders.get_finders():
        for name, storage in finder.list([]):
            found.setdefault(name, Path(storage.path(name)))
    return found


@cache
def _hashed(name: str) -> str:
    stem, extension = posixpath.splitext(name)
    return f"{stem}.{digest(_built(name))}{extension}"


def _built(name: str) -> bytes:
    """What is served under the hashed name."""
    path = _installed()[name]
    if path.parent == SCRIPTS and path.suffix == ".js":
        return bundle(path).encode()
    if name == STYLESHEET:
        return path.read_bytes() + _theme_rules()
    if path.suffix == ".css":
        return _with_hashed_urls(posixpath.dirname(name), path.read_text("utf-8")).encode()
    return path.read_bytes()


def _theme_rules() -> bytes:
    return render_to_string("storefront/theme.css").encode()


def _with_hashed_urls(folder: str, stylesheet: str) -> str:
    def replace(url: re.Match[str]) -> str:
        name = posixpath.normpath(posixpath.join(folder, url[2]))
        return HashedNames().url(name)

    return _RELATIVE_URL.sub(replace, stylesheet)
