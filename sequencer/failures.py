"""What an error in a transaction says of its cause, and so of what to do next."""

from django.db import InterfaceError, OperationalError, connection
from psycopg.errors import LockNotAvailable

from sequencer.leadership import Deposed

# While the sequencer waits for one sale's lock, every sale waits.
LOCK_WAIT_MILLISECONDS = 100


def limit_lock_waits() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET lock_timeout = {LOCK_WAIT_MILLISECONDS}")


def is_lock_timeout(error: Exception) -> bool:
    return isinstance(error.__cause__, LockNotAvailable)


def ends_leadership(error: Exception) -> bool:
    """A connection can drop after its commit went through, so nothing in memory can be trusted."""
    is_lost = isinstance(error, Deposed | OperationalError | InterfaceError)
    return is_lost and not is_lock_timeout(error)
