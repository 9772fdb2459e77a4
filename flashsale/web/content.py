"""Bytes that are sent many times: compressed once, with every reply made beforehand."""

import gzip
import hashlib
from collections.abc import Mapping

from django.http import HttpResponse

from flashsale.web.fast import FastRequest, Reply, encode_headers

FOR_GOOD = "public, max-age=31536000, immutable"
_COMPRESSIBLE = ("text/", "image/svg+xml", "application/json")


def digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:16]


class Content:
    """Making one compresses its body, so make a large one off the event loop."""

    def __init__(self, body: bytes, headers: Mapping[str, str]) -> None:
        """`headers` has at least a Content-Type and a Cache-Control."""
        # Weak, since it stands for both encodings.
        self._headers = {**headers, "ETag": f'W/"{digest(body)}"'}
        self._tag = self._headers["ETag"].removeprefix("W/").encode()
        is_compressible = headers["Content-Type"].startswith(_COMPRESSIBLE)
        if is_compressible:
            self._headers["Vary"] = ", ".join(
                filter(None, ["Accept-Encoding", headers.get("Vary")])
            )
        block = encode_headers(self._headers.items())
        self._unchanged = Reply(304, b"", block)
        self._plain = self._compressed = Reply(200, body, block)
        if is_compressible:
            packed = gzip.compress(body, mtime=0)
            self._compressed = Reply(200, packed, block + b"content-encoding: gzip\r\n")

    def reply(self, request: FastRequest) -> Reply:
        if self._tag in request.headers.get(b"if-none-match", b""):
            return self._unchanged
        accepted = request.headers.get(b"accept-encoding", b"")
        return self._compressed if _accepts_gzip(accepted) else self._plain

    def response(self) -> HttpResponse:
        """The same for the full lane."""
        return HttpResponse(self._plain.body, headers=self._headers)


def _accepts_gzip(accepted: bytes) -> bool:
    _, gzip_named, rest = accepted.partition(b"gzip")
    if not rest.startswith(b";"):
        return bool(gzip_named)
    weight = rest.partition(b",")[0].partition(b"=")[2]
    return bool(weight.strip(b"0. "))
