"""How long this thread's queries may take. SQLite is a local file, and has no deadlines."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from flashsale.db.postgresql.base import DatabaseWrapper

LONG_READ_SECONDS = 900


def set_query_deadline(seconds: float) -> None:
    database = connections[DEFAULT_DB_ALIAS]
    if isinstance(database, DatabaseWrapper):
        database.set_deadline(seconds)


@contextmanager
def long_read() -> Iterator[None]:
    """For audits and exports: queries see one moment, may be slow, and `iterator()` streams."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.in_atomic_block:
        yield
    elif isinstance(database, DatabaseWrapper):
        with _postgresql_snapshot(database):
            yield
    else:
        with database.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take SQLite's one write lock
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


@contextmanager
def _postgresql_snapshot(database: DatabaseWrapper) -> Iterator[None]:
    usual_seconds = database.deadline_seconds
    database.set_deadline(LONG_READ_SECONDS)
    try:
        with transaction.atomic():
            with database.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield
    finally:
        database.set_deadline(usual_seconds)
