"""What a phone's browser asks for, once it has a sale's page."""

import gzip
import re
from functools import lru_cache
from html.parser import HTMLParser

# A browser loads a lazy picture once it is near the screen. On a phone that is about this many.
LAZY_PICTURES_IN_REACH = 3
FOR_PHONES = re.compile(r"([^\s,]+) 800w")
GZIP_SIGNATURE = b"\x1f\x8b"


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.files: list[str] = []  # styles, scripts and pictures
        self.token_path = "/shopper?guest=allowed"  # unless the page preloads it
        self._lazy_pictures = 0
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "link" and given.get("as") == "fetch":
            self.token_path = given["href"]
        elif tag == "link" and given.get("rel") in ("stylesheet", "icon", "modulepreload"):
            self._need(given["href"])
        elif tag == "script" and "src" in given:
            self._need(given["src"])
        elif tag == "img":
            self._need_picture(given)

    def _need_picture(self, given: dict[str, str]) -> None:
        if given.get("loading") == "lazy":
            self._lazy_pictures += 1
            if self._lazy_pictures > LAZY_PICTURES_IN_REACH:
                return
        for_phones = FOR_PHONES.search(given.get("srcset", ""))
        self._need(for_phones[1] if for_phones else given.get("src", ""))

    def _need(self, address: str) -> None:
        is_on_this_site = address.startswith("/") and not address.startswith("//")
        if is_on_this_site and address not in self.files:
            self.files.append(address)


@lru_cache(maxsize=8)
def read_page(body: bytes) -> Page:
    """Cached, since a whole crowd gets the same bytes."""
    html = gzip.decompress(body) if body.startswith(GZIP_SIGNATURE) else body
    return Page(html.decode())
