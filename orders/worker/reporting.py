"""Writing this worker's figures to the database, where `/metrics` and the dashboard add them up."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError
from django.db.models.functions import Now

from flashsale.web.database import in_database
from flashsale.web.problems import Problem
from orders.worker.intake import intake
from orders.worker.models import WORKER_LAPSE, Worker

REPORT_SECONDS = 1
REPEAT_SECONDS = WORKER_LAPSE.total_seconds() / 3  # for figures that have not changed


async def report_figures(open_sockets: Callable[[], int]) -> None:
    reported, repeat_at = None, 0.0
    while True:
        figures = intake.backlog, open_sockets()
        if figures != reported or time.monotonic() > repeat_at:
            # The mirrors log an outage; a word from here would only repeat it.
            with suppress(Problem, DatabaseError):
                await in_database(_store, *figures, timeout_seconds=None)
                reported, repeat_at = figures, time.monotonic() + REPEAT_SECONDS
        await asyncio.sleep(REPORT_SECONDS)


def _store(backlog: int, sockets: int) -> None:
    figures = {"backlog": backlog, "open_sockets": sockets, "reported_at": Now()}
    if not Worker.objects.filter(name=intake.name).update(**figures):
        Worker.objects.lapsed().delete()
        Worker.objects.create(name=intake.name, **figures)
