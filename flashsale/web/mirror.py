"""A worker's copy of something in the database, kept fresh by polling."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Generic, TypeVar

from flashsale.db.outages import Outage
from flashsale.web.database import in_database
from flashsale.web.problems import Problem, unavailable

T = TypeVar("T")

# How long a copy is trusted while the database is away.
GRACE_SECONDS = 300
# However many requests miss, the database is asked no more often than this.
RECHECK_SPACING_SECONDS = 0.02
RECHECK_TIMEOUT_SECONDS = 5


class Mirror(ABC, Generic[T]):
    subject: str
    poll_seconds: float

    def __init__(self) -> None:
        self._trusted_until = 0.0
        self._wanted = asyncio.Event()
        self._next_refresh: asyncio.Future[bool] | None = None

    @abstractmethod
    def fetch(self) -> T:
        """Reads what has changed. Runs on a database thread, and changes nothing."""

    @abstractmethod
    def apply(self, fetched: T) -> None:
        """Takes it in. Runs on the event loop, so views never see half a change."""

    def is_fresh(self) -> bool:
        return time.monotonic() < self._trusted_until

    async def recheck(self) -> None:
        """Waits for a refresh that begins after this call, so that a miss can be believed."""
        if self._next_refresh is None:
            self._next_refresh = asyncio.get_running_loop().create_future()
            self._wanted.set()
        refresh = self._next_refresh
        await asyncio.wait([refresh], timeout=RECHECK_TIMEOUT_SECONDS)
        has_succeeded = refresh.done() and refresh.result()
        if not has_succeeded:
            raise unavailable("The database is not answering.")

    async def run(self) -> None:
        outage = Outage(f"The database (for {self.subject})")
        while True:
            waiters, self._next_refresh = self._next_refresh, None
            self._wanted.clear()
            refreshed = await self._refresh(outage)
            if waiters:
                waiters.set_result(refreshed)
            await asyncio.sleep(RECHECK_SPACING_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(self.poll_seconds - RECHECK_SPACING_SECONDS):
                    await self._wanted.wait()

    async def _refresh(self, outage: Outage) -> bool:
        try:
            self.apply(await in_database(self.fetch, timeout_seconds=None))
        except Exception as error:
            # Anything else, such as a table that is not migrated yet, may pass too.
            cause = error.__cause__ if isinstance(error, Problem) else repr(error)
            await asyncio.sleep(outage.failed(cause))
            return False
        outage.ended()
        self._trusted_until = time.monotonic() + GRACE_SECONDS
        return True
