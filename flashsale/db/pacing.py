"""Long work on the database, done so that the sequencer never waits long for its turn."""

import time
from collections.abc import Iterator

from django.db import connection

# SQLite has one writer at a time and no queue: a waiting one looks again every 100 ms.
WORK_SECONDS = 0.2
REST_SECONDS = 0.11


def turns(seconds: float = float("inf")) -> Iterator[None]:
    """For a loop that commits a small piece each time round. It ends after this long."""
    started = rested = time.monotonic()
    while time.monotonic() - started < seconds:
        yield
        if connection.vendor == "sqlite" and time.monotonic() - rested > WORK_SECONDS:
            time.sleep(REST_SECONDS)
            rested = time.monotonic()
