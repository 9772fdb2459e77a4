"""The short cut to the fast lane.

ASGI's scope, task and messages cost more than placing an order does. So an ordinary request goes
straight to its fast view. Any other goes by ASGI, where `TwoLanes` gives the same answers.
"""

from functools import lru_cache

import msgspec

from flashsale.server.asgi import Scope
from flashsale.server.fast_lane import MAX_FAST_BODY_BYTES, Target, find_target
from flashsale.server.heads import Head, split_url

REMEMBERED_URLS = 4096
# So that they take a few megabytes at most. Looking one up anew takes some microseconds.
MAX_REMEMBERED_HEAD_BYTES = 2048


class ShortCut(msgspec.Struct):
    scope: Scope
    target: Target


def find_short_cut(head: Head, is_from_proxy: bool) -> ShortCut | None:
    headers = head.headers
    if (
        head.repeats_a_header
        or head.content_length > MAX_FAST_BODY_BYTES
        or b"transfer-encoding" in headers
        or b"expect" in headers
    ):
        return None
    look_up = _remembered if head.size <= MAX_REMEMBERED_HEAD_BYTES else _look_up
    scheme = headers.get(b"x-forwarded-proto") if is_from_proxy else None
    return look_up(head.method, head.url, scheme, headers.get(b"host", b""), headers.get(b"origin"))


def _look_up(
    method: bytes, url: bytes, forwarded_scheme: bytes | None, host: bytes, origin: bytes | None
) -> ShortCut | None:
    if forwarded_scheme not in (None, b"http", b"https") or not (parts := split_url(url)):
        return None
    path, query = parts
    scope = {
        "method": method.decode(),
        "scheme": (forwarded_scheme or b"http").decode(),
        "path": path,
        "query_string": query,
    }
    target = find_target(scope, host, origin)
    return ShortCut(scope, target) if target else None


_remembered = lru_cache(REMEMBERED_URLS)(_look_up)
