"""The one clock of all processes: the database's, followed by an offset.

Times from different machines meet in every decision, so none may trust its own.
"""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from django.db.backends.base.base import BaseDatabaseWrapper

logger = logging.getLogger(__name__)

SKEW_WORTH_A_WARNING_SECONDS = 1

# A local clock, and what to add to it. SQLite's clock is this machine's, and stays so.
_source: tuple[Callable[[], float], float] = time.time, 0.0
_logged_skew_seconds = 0.0


def timestamp() -> float:
    """Seconds since 1970."""
    read, offset = _source
    return read() + offset


def now() -> datetime:
    return datetime.fromtimestamp(timestamp(), UTC)


def skew_seconds() -> float:
    """How far this machine's own clock is ahead of the database's."""
    return time.time() - timestamp()


def synchronise(connection: BaseDatabaseWrapper, **signal: object) -> None:
    """Runs on each new connection. A process that lives long also calls it now and then."""
    global _source
    if connection.vendor == "sqlite":
        return
    with connection.cursor() as cursor:
        asked_at = time.monotonic()
        cursor.execute("SELECT date_part('epoch', clock_timestamp())")
        answered_at = time.monotonic()
        (theirs,) = cursor.fetchone()
    # It was read at some moment of the round trip. Moving no further than that demands keeps our
    # clock steady, however slow the answer was.
    least, most = theirs - answered_at, theirs - asked_at
    present = timestamp() - time.monotonic()
    # On the monotonic clock, so that setting this machine's time changes nothing.
    _source = time.monotonic, min(max(present, least), most)
    _log_skew()


def _log_skew() -> None:
    global _logged_skew_seconds
    skew = skew_seconds()
    if abs(skew - _logged_skew_seconds) > SKEW_WORTH_A_WARNING_SECONDS:
        logger.warning("This machine's clock is %+.1f s from the database's, which is used", skew)
        _logged_skew_seconds = skew
