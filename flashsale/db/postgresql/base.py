"""A query is ended by the server if it is slow, and by the client if the server is silent.

The client never sends a cancel. That would make a commit visible which is still waiting for the
synchronous standby, and which a fail-over could then lose.
"""

import logging
from types import SimpleNamespace
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg import errors

logger = logging.getLogger(__name__)

DEFAULT_DEADLINE_SECONDS = 30
# The client waits this much longer than the server, whose own time-out says more and costs less.
GRACE_SECONDS = 1
HEALTH_CHECK_SECONDS = 3
MIN_IDLE_TRANSACTION_SECONDS = 60

# So that the server frees the locks of a client that has vanished.
KEEP_ALIVE = """
    SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_user_timeout = 7000
"""


class Connection(psycopg.Connection[Any]):
    patience_seconds: float | None = None

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """psycopg waits here for every answer: to a query, a fetch or a commit."""
        timeout = timeout or self.patience_seconds
        try:
            return super().wait(gen, interval, timeout)
        except errors.QueryCanceled as error:
            logger.warning("The database ended a query: %s", error.diag.message_primary)
            raise
        except errors._WaitTimeout:
            logger.warning("The database has not answered in %g s; disconnecting", timeout)
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer in {timeout:g} seconds") from None


class DatabaseWrapper(base.DatabaseWrapper):
    # Django connects through this module, and has no setting for the class of the connection.
    Database: Any = SimpleNamespace(**vars(psycopg) | {"connect": Connection.connect})

    deadline_seconds: float | None = DEFAULT_DEADLINE_SECONDS
    # A pooler such as PgBouncer lends our session to others, so nothing may be left in it.
    is_pooled = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.patience_seconds = self._patience_seconds()
        return connection

    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            self.is_pooled = cursor.fetchone()[0] != self.connection.info.backend_pid
            if not self.is_pooled:
                cursor.execute(KEEP_ALIVE)
        self.set_deadline(self.deadline_seconds)

    def set_deadline(self, seconds: float | None) -> None:
        """For each later query, on this connection and on those that replace it."""
        self.deadline_seconds = seconds
        if self.connection is None or self.connection.closed:
            return
        self.connection.patience_seconds = self._patience_seconds()
        if not self.is_pooled:
            idle_seconds = max(seconds, MIN_IDLE_TRANSACTION_SECONDS) if seconds else 0
            with self.cursor() as cursor:
                cursor.execute(
                    "SET statement_timeout = %s; SET idle_in_transaction_session_timeout = %s",
                    [f"{seconds or 0}s", f"{idle_seconds}s"],
                )

    def prepare_database(self) -> None:
        """`migrate` calls this first. A migration takes as long as its table is large."""
        self.set_deadline(None)

    def is_usable(self) -> bool:
        """A request begins with this, so a connection that died while idle costs it little."""
        if self.connection is None:
            return False
        self.connection.patience_seconds = HEALTH_CHECK_SECONDS
        try:
            return super().is_usable()
        finally:
            self.connection.patience_seconds = self._patience_seconds()

    def chunked_cursor(self) -> Any:
        """Behind a pooler, a cursor on the server does not outlive its transaction."""
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def _patience_seconds(self) -> float | None:
        return self.deadline_seconds and self.deadline_seconds + GRACE_SECONDS
