"""Being the one writer: a lock says who should write, and the epoch stops anyone else."""

import fcntl
import logging
import os
import socket
import time
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models.functions import Now

from flashsale.db import clock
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
# Ending a session that waits for the synchronous standby would make its commit visible, though a
# fail-over could still lose it. No other leader could commit meanwhile, so nothing is gained.
END_SESSION = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid = %s AND wait_event IS DISTINCT FROM 'SyncRep'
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
        clock.synchronise(connections[DEFAULT_DB_ALIAS])
        with transaction.atomic():
            self.fence(self.last_change)
            Leader.objects.update(heartbeat_at=Now() if goes_on else None, statistics=statistics)


class Sighting(NamedTuple):
    """What a standby sees of the leader."""

    session: int | None  # the id of the database's process that holds the lock
    heartbeat_at: datetime | None


class WriterLock:
    """An advisory lock on this thread's own connection; with SQLite, a lock on a file beside it."""

    def __init__(self) -> None:
        self._file: IO[str] | None = None
        self._last_seen: Sighting | None = None
        self._lapse_seconds = LAPSE_SECONDS
        self._unchanged_since = 0.0
        self._own_session: int | None = None  # the one in which we last held the lock

    def acquire(self) -> bool:
        with connection.cursor() as cursor:
            if connection.vendor == "sqlite":
                for pragma in SQLITE_SETTINGS:
                    cursor.execute(pragma)
                return self._lock_file()
            cursor.execute("SELECT pg_try_advisory_lock(%s), pg_backend_pid()", [LOCK_KEY])
            is_ours, session = cursor.fetchone()
            if is_ours:
                self._own_session = session
                cursor.execute(SESSION_SETTINGS)
                return True
        self._watch_holder()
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

    def _watch_holder(self) -> None:
        """Ends the session that holds the lock, if no leader is at work in it."""
        asked_at = time.monotonic()
        seen = _look_at_leader()
        if seen.session is None:
            return
        if seen.session == self._own_session:
            _end_session(seen.session)  # we have closed it, and the server has not heard
            return
        has_changed = seen != self._last_seen
        if has_changed and self._last_seen and self._last_seen.session == seen.session:
            self._lapse_seconds = LAPSE_SECONDS  # it beats
        # If our own query was slow then the database stalled, and the leader is not to blame.
        if has_changed or time.monotonic() - asked_at > 1:
            self._last_seen, self._unchanged_since = seen, time.monotonic()
        elif time.monotonic() - self._unchanged_since > self._lapse_seconds:
            self._last_seen = None
            if _end_session(seen.session):
                logger.warning("The leader has not beaten for %d s; ending it", self._lapse_seconds)
                # It may only be slow, as we will be: two must not end each other for ever.
                self._lapse_seconds = min(2 * self._lapse_seconds, MAX_LAPSE_SECONDS)


def _look_at_leader() -> Sighting:
    with connection.cursor() as cursor:
        cursor.execute(LOCK_HOLDER, [LOCK_KEY])
        (session,) = cursor.fetchone() or (None,)
    return Sighting(session, Leader.objects.values_list("heartbeat_at", flat=True).first())


def _end_session(session: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(END_SESSION, [session])
        return cursor.fetchone() is not None
