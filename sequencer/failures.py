"""What an error in a transaction says of its cause, and so of what to do next."""

from django.db import DataError, IntegrityError, InterfaceError, OperationalError, connection
from psycopg.errors import LockNotAvailable

from sequencer.leadership import Deposed

# While the sequencer waits for one sale's lock, every sale waits.
LOCK_WAIT_MILLISECONDS = 100


def limit_lock_waits() -> None:
    _set_in_postgresql(f"SET lock_timeout = {LOCK_WAIT_MILLISECONDS}")


def wait_for_locks_in_this_transaction() -> None:
    _set_in_postgresql("SET LOCAL lock_timeout = 0")


def is_lock_timeout(error: Exception) -> bool:
    return isinstance(error.__cause__, LockNotAvailable)


def is_bad_data(error: Exception) -> bool:
    """The database has refused a value. Nothing that our own code raises by mistake is this."""
    return isinstance(error, DataError | IntegrityError)


def ends_leadership(error: Exception) -> bool:
    """A connection can drop after its commit went through, so nothing in memory can be trusted."""
    is_lost = isinstance(error, Deposed | OperationalError | InterfaceError)
    return is_lost and not is_lock_timeout(error)


def _set_in_postgresql(statement: str) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(statement)
