"""What the packages below the sequencer may know of it, read from its `Leader` row."""

from datetime import UTC, timedelta
from typing import NamedTuple

from django.db import connection

from flashsale.db import clock

# The leader beats every second, even when idle.
MAX_SILENCE = timedelta(seconds=5)


class Heartbeat(NamedTuple):
    is_running: bool
    last_change: int  # the highest `Order.change` that has been committed


def read_heartbeat() -> Heartbeat:
    with connection.cursor() as cursor:
        cursor.execute("SELECT heartbeat_at, last_change FROM inventory_leader")
        beaten_at, last_change = cursor.fetchone() or (None, 0)
    if beaten_at is None:
        return Heartbeat(False, last_change)
    silence = clock.now() - beaten_at.replace(tzinfo=UTC)  # SQLite gives it without its zone
    return Heartbeat(silence < MAX_SILENCE, last_change)


def sequencer_is_running() -> bool:
    return read_heartbeat().is_running
