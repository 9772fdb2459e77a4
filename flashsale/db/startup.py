"""What every long-running command asks of the database before it begins."""

import sqlite3

import psycopg
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from psycopg import pq
from psycopg.conninfo import make_conninfo


def check_database(*, migrated: bool = True) -> bool:
    """Whether it is up. One that is away may be started after us; one that refuses us is wrong."""
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < (3, 33):  # UPDATE ... FROM
        raise ImproperlyConfigured(f"SQLite must be 3.33 or later, not {sqlite3.sqlite_version}.")
    if _is_away():
        return False
    try:
        executor = MigrationExecutor(connection)
    except DatabaseError as error:
        if _is_away() or _awaits_promotion():
            return False
        cause = str(error).splitlines()[0].rpartition("FATAL:")[2].strip()
        raise ImproperlyConfigured(f"DATABASE_URL cannot be used: {cause}.") from None
    if migrated and executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise ImproperlyConfigured(
            "The database at DATABASE_URL is not migrated: run `flashsale migrate` first."
        )
    return True


def _awaits_promotion() -> bool:
    """In a fail-over a standby answers and takes our login, but there is no primary yet."""
    given = connection.get_connection_params()
    if "target_session_attrs" not in given:
        return False
    given["target_session_attrs"] = "any"
    try:
        psycopg.connect(**given).close()
    except psycopg.OperationalError:
        return False
    return True


def _is_away() -> bool:
    if connection.vendor == "sqlite":
        return False
    # A failure to connect has no error code, so only a ping tells a wrong password from an outage.
    given = connection.get_connection_params()
    address = {name: given[name] for name in ("host", "port", "user", "dbname") if name in given}
    answer = pq.PGconn.ping(make_conninfo(**address, connect_timeout=2).encode())
    return answer in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)
