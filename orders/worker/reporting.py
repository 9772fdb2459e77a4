"""Writing down that this worker runs, for deadlines to wait for it, and its figures with that."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from django.db import DatabaseError, connection

from flashsale.db import clock
from flashsale.web.database import in_database
from flashsale.web.mirror import GRACE_SECONDS
from flashsale.web.problems import Problem
from orders.worker.intake import intake
from orders.worker.models import WORKER_LAPSE, Worker

REPORT_SECONDS = 1
REPEAT_SECONDS = WORKER_LAPSE.total_seconds() / 3  # for figures that have not changed


class Reporter:
    def __init__(self, open_sockets: Callable[[], int]) -> None:
        self._open_sockets = open_sockets
        self._reported: dict[str, int] | None = None
        self._reported_at = time.monotonic()

    @asynccontextmanager
    async def reporting(self) -> AsyncIterator[None]:
        await self._report()  # before the first order is accepted
        repeating = asyncio.create_task(self._repeat())
        try:
            yield
        finally:
            repeating.cancel()
            intake.sign_off()
            with suppress(Problem, DatabaseError):
                await in_database(Worker.objects.filter(name=intake.name).delete)

    async def _repeat(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            await self._report()

    async def _report(self) -> None:
        figures = {
            "backlog": intake.backlog,
            "stalled_seconds": intake.stalled_seconds,
            "open_sockets": self._open_sockets(),
        }
        silent_seconds = time.monotonic() - self._reported_at
        try:
            await in_database(_synchronise_clock)
            if figures != self._reported or silent_seconds > REPEAT_SECONDS:
                await in_database(_store, figures)
                self._reported, self._reported_at = figures, time.monotonic()
        except (Problem, DatabaseError):
            # The mirrors log the outage. While they are trusted we take orders, and must be known.
            if silent_seconds < GRACE_SECONDS:
                intake.report_progress()


def _synchronise_clock() -> None:
    clock.synchronise(connection)


def _store(figures: dict[str, int]) -> None:
    row = {**figures, "clock_skew_seconds": abs(clock.skew_seconds()), "reported_at": clock.now()}
    if not Worker.objects.filter(name=intake.name).update(**row):
        Worker.objects.lapsed().delete()
        Worker.objects.create(name=intake.name, **row)
