"""Everything that `deliver` does, each kind of work on a thread of its own."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from django.db import Error as DatabaseError
from django.db import connection

from flashsale.accounts.pruning import prune_sessions
from flashsale.db import clock
from flashsale.db.outages import Outage
from inventory.files.pruning import prune_files
from orders.erasure import purge_some
from orders.notifications.mailing import send_mail
from orders.notifications.webhooks import WebhookSender, prune_log
from orders.payments.settling import look_after_checkouts
from orders.reminders.sending import ReminderSender, prune_reminders
from orders.review.grouping import follow_orders

logger = logging.getLogger(__name__)

IDLE_SECONDS = 0.25
CLOCK_SECONDS = 5
PRUNE_SECONDS = 600
PURGE_SECONDS = 5
REVIEW_SECONDS = 1


class Deliverer:
    """Any number may run: they share the work through the database."""

    def __init__(self) -> None:
        self._stopping = threading.Event()

    def run(self) -> None:
        with ThreadPoolExecutor(16, thread_name_prefix="deliver") as threads:
            threads.submit(self._repeat, "the clock", _synchronise_clock, CLOCK_SECONDS)
            threads.submit(self._repeat, "mail", send_mail)
            threads.submit(self._repeat, "reminders", ReminderSender().step)
            threads.submit(self._repeat, "old reminders", prune_reminders, PRUNE_SECONDS)
            threads.submit(self._repeat, "files", prune_files, PRUNE_SECONDS)
            threads.submit(self._repeat, "payments", look_after_checkouts)
            threads.submit(self._repeat, "the webhook log", prune_log, PRUNE_SECONDS)
            threads.submit(self._repeat, "sessions", prune_sessions, PRUNE_SECONDS)
            threads.submit(self._repeat, "purges", purge_some, PURGE_SECONDS)
            threads.submit(self._repeat, "the review", follow_orders, REVIEW_SECONDS)
            try:
                with closing(connection), closing(WebhookSender()) as sender:
                    self._repeat("webhooks", sender.step)
            finally:
                self.stop()

    def stop(self) -> None:
        """What is being sent is finished first."""
        self._stopping.set()

    def _repeat(
        self, subject: str, step: Callable[[], bool], idle_seconds: float = IDLE_SECONDS
    ) -> None:
        outage = Outage(f"The database (for {subject})")
        while not self._stopping.is_set():
            try:
                delay = 0 if step() else idle_seconds
                outage.ended()
            except DatabaseError as error:
                connection.close()
                delay = outage.failed(error)
            except Exception:
                logger.exception("A step failed for %s; going on", subject)
                delay = 1
            self._stopping.wait(delay)
        connection.close()


def _synchronise_clock() -> bool:
    clock.synchronise(connection)
    return False
