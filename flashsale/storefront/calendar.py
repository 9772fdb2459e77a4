"""A sale's opening as a calendar file (RFC 5545)."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _

from flashsale.db import clock
from flashsale.web.content import Content
from flashsale.web.fast import FastRequest, Reply
from flashsale.web.languages import language_of
from flashsale.web.problems import not_found
from inventory.catalogue import catalogue
from inventory.models import Sale

LENGTH = timedelta(minutes=15)
MAX_LINE_BYTES = 75
HEADERS = {
    "Content-Type": "text/calendar; charset=utf-8",
    "Content-Disposition": "attachment",
    "Cache-Control": "private, no-cache",
}


async def calendar_file(request: FastRequest, slug: str) -> Reply:
    """With `?early`, of the opening for those who are invited."""
    if (listing := await catalogue.find(slug)) is None:
        raise not_found("sale")
    key = language, is_early = language_of(request), "early" in request.query
    files: dict[tuple[str, bool], Content] = listing.rendered.setdefault("calendars", {})
    if key not in files:
        with translation.override(language):
            files[key] = Content(render_calendar(listing.sale, is_early), HEADERS)
    return files[key].reply(request)


def render_calendar(sale: Sale, is_early: bool) -> bytes:
    url = settings.SITE_URL + sale.get_absolute_url()
    start = (is_early and not sale.draw and sale.early_opens_at) or sale.opens_at
    title = _("%(sale)s: the draw closes") if sale.draw else _("%(sale)s opens")
    summary = _text(title % {"sale": sale.name})
    lines = [
        "BEGIN:VCALENDAR",
        "VERSION:2.0",
        "PRODID:-//Flashsale//EN",
        "BEGIN:VEVENT",
        f"UID:{url}",
        f"SEQUENCE:{sale.revision}",  # so that a later download replaces this one
        f"DTSTAMP:{_moment(clock.now())}",
        f"DTSTART:{_moment(start)}",
        f"DTEND:{_moment(start + LENGTH)}",
        f"SUMMARY:{summary}",
        f"DESCRIPTION:{_text(url)}",
        f"URL:{url}",
        "BEGIN:VALARM",
        "ACTION:DISPLAY",
        f"DESCRIPTION:{summary}",
        "TRIGGER:-PT15M",
        "END:VALARM",
        "END:VEVENT",
        "END:VCALENDAR",
    ]
    return b"".join(part + b"\r\n" for line in lines for part in _folded(line))


def _moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def _text(text: str) -> str:
    return re.sub(r"[\\;,]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f]+", " ", text))


def _folded(line: str) -> Iterator[bytes]:
    """A long line goes on after a space, and never in the middle of a character."""
    part = b""
    for character in map(str.encode, line):
        if len(part + character) > MAX_LINE_BYTES:
            yield part
            part = b" "
        part += character
    yield part
