"""When each sale's reminders must begin to go out, so that the last is in good time."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

NOTICE = timedelta(minutes=30)  # between the last mail and the opening
SHARE_OF_PACE = 0.8  # the rest is left for mail about orders, and for hitches


class Mailing(NamedTuple):
    """A sale's unsent reminders of one of its two openings."""

    opening: datetime
    sale_id: int
    is_early: bool
    unsent: int


def under_way(mailings: Iterable[Mailing], now: datetime, mail_per_second: float) -> list[Mailing]:
    """Those that must be going out by now, the most urgent first.

    All share one pace, so they are laid end to end, backwards from the last opening.
    """
    started: list[Mailing] = []
    next_start: datetime | None = None
    for mailing in sorted(mailings, reverse=True):
        end = mailing.opening - NOTICE
        if next_start is not None:
            end = min(end, next_start)
        next_start = end - timedelta(seconds=mailing.unsent / (SHARE_OF_PACE * mail_per_second))
        if next_start <= now:
            started.insert(0, mailing)
    return started
