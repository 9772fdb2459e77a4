"""Being the one writer: a lock says who should write, and the epoch stops anyone else."""

import fcntl
import logging
import os
import socket
import time
from pathlib import Path
from typing import IO

from django.db import connection, transaction
from django.db.models.functions import Now

from sequencer.models import Leader

logger = logging.getLogger(__name__)

LOCK_KEY = 0x464C5348
# A leader beats every second. One that has not for this long is frozen, and a standby ends it.
LAPSE_SECONDS = 10
MAX_LAPSE_SECONDS = 320

# Statistics lag far behind a table that grows by a million rows in a minute, and one bad plan
# would read all of it for every batch. Each of the sequencer's queries has an index made for it.
SESSION_SETTINGS = """
    SET enable_seqscan = off; SET enable_sort = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET jit = off
"""
# Order ids are random, so each dirties an index page of its own. Keep those in memory (128 MB), and
# copy them from the log to the database not after each batch, but at 200 MB at the latest.
SQLITE_SETTINGS = (
    "PRAGMA cache_size = -128000",
    "PRAGMA wal_autocheckpoint = 50000",
    "PRAGMA temp_store = MEMORY",  # or an INSERT of many rows would copy those pages to a file
)
# In SQL, since the ORM would take longer over it than the database does, for every batch.
FENCE = "UPDATE inventory_leader SET last_change = %s WHERE epoch = %s AND last_change = %s"
LOCK_HOLDER = """
    SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = %s
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Deposed(Exception):
    """Another sequencer has taken over."""


class Lease:
    """The right to write, for as long as the epoch is ours."""

    def __init__(self) -> None:
        with transaction.atomic():
            leader, _ = Leader.objects.select_for_update().get_or_create(pk=1)
            leader.epoch += 1
            leader.name = f"{socket.gethostname()}:{os.getpid()}"
            leader.heartbeat_at = Now()
            leader.save()
        self.epoch = leader.epoch
        self.last_change = leader.last_change
        self.statistics = leader.statistics

    def fence(self, last_change: int) -> None:
        """Ends every transaction. A lock alone would not do: it can be lost without our knowing."""
        with connection.cursor() as cursor:
            cursor.execute(FENCE, [last_change, self.epoch, self.last_change])
            if not cursor.rowcount:
                raise Deposed(f"epoch {self.epoch} is over")

    def beat(self, statistics: object, *, goes_on: bool = True) -> None:
        with transaction.atomic():
            self.fence(self.last_change)
            Leader.objects.update(heartbeat_at=Now() if goes_on else None, statistics=statistics)


class WriterLock:
    """An advisory lock on this thread's own connection; with SQLite, a lock on a file beside it."""

    def __init__(self) -> None:
        self._file: IO[str] | None = None
        self._last_seen: tuple[object, object] | None = None
        self._lapse_seconds = LAPSE_SECONDS
        self._unchanged_since = 0.0

    def acquire(self) -> bool:
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                for pragma in SQLITE_SETTINGS:
                    cursor.execute(pragma)
                return self._lock_file()
            cursor.execute("SELECT pg_try_advisory_lock(%s)", [LOCK_KEY])
            if cursor.fetchone()[0]:
                cursor.execute(SESSION_SETTINGS)
                return True
        self._end_frozen_holder()
        return False

    def release(self) -> None:
        connection.close()
        self._last_seen = None
        if self._file:
            self._file.close()
            self._file = None

    def _lock_file(self) -> bool:
        self._file = self._file or Path(f"{connection.settings_dict['NAME']}.lock").open("a")  # noqa: SIM115
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _end_frozen_holder(self) -> None:
        with connection.cursor() as cursor:
            asked_at = time.monotonic()
            cursor.execute(LOCK_HOLDER, [LOCK_KEY])
            holder = cursor.fetchone()
            seen = holder, Leader.objects.values_list("heartbeat_at", flat=True).first()
            if self._last_seen and self._last_seen[0] == holder and self._last_seen != seen:
                self._lapse_seconds = LAPSE_SECONDS  # it beats
            # If our own query was slow then the database stalled, and the leader is not to blame.
            if seen != self._last_seen or time.monotonic() - asked_at > 1:
                self._last_seen, self._unchanged_since = seen, time.monotonic()
            elif holder and time.monotonic() - self._unchanged_since > self._lapse_seconds:
                logger.warning("The leader has not beaten for %d s; ending it", self._lapse_seconds)
                cursor.execute("SELECT pg_terminate_backend(%s)", holder)
                self._last_seen = None
                # It may only be slow, as we will be: two must not end each other for ever.
                self._lapse_seconds = min(2 * self._lapse_seconds, MAX_LAPSE_SECONDS)
