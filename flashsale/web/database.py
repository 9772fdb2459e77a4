"""Reading the database from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from django.db import InterfaceError, OperationalError, connection

from flashsale.db.deadlines import set_query_deadline
from flashsale.web.problems import unavailable

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

CONNECTION_ERRORS = (OperationalError, InterfaceError)

# A caller that gives up does not free its thread. Only this does.
QUERY_SECONDS = 9

_threads = ThreadPoolExecutor(
    4, thread_name_prefix="database", initializer=set_query_deadline, initargs=(QUERY_SECONDS,)
)


async def in_database(
    query: Callable[[*Arguments], T], *arguments: *Arguments, timeout_seconds: float | None = 5
) -> T:
    """Runs a function that is safe to repeat on a thread; a 503 if the database is away or slow."""
    loop = asyncio.get_running_loop()
    try:
        async with asyncio.timeout(timeout_seconds):
            return await loop.run_in_executor(_threads, _reconnecting, lambda: query(*arguments))
    except (TimeoutError, *CONNECTION_ERRORS) as error:
        raise unavailable("The database is not answering.") from error


def _reconnecting(query: Callable[[], T]) -> T:
    # Cheaper than a health check before every query, for a connection that was closed while idle.
    try:
        return query()
    except CONNECTION_ERRORS:
        connection.close()
        return query()
