"""The writer: take what is waiting, decide in memory, commit once, publish, acknowledge."""

import itertools
import logging
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.db import transaction

from flashsale.db import clock
from orders.messages import Results, encode
from orders.transport import Inbox, ReceivedFrame, Transport
from sequencer import failures
from sequencer.blocking import Blocker
from sequencer.book.batch import Batch
from sequencer.chores import Chore, Chores
from sequencer.deciding import Decider
from sequencer.leadership import Lease
from sequencer.parking import unpack
from sequencer.statistics import Statistics
from sequencer.store.errors import BadCommand
from sequencer.store.loader import Loader
from sequencer.store.saving import save
from sequencer.timekeeping import Timekeeper

logger = logging.getLogger(__name__)

MAX_BATCH_BYTES = 256 * 1024  # about 2,500 orders
IDLE_SECONDS = 0.1  # how soon a merchant's change is noticed when no order comes
# A commit costs as much as a hundred orders. So in a rush, unless a request is waiting for its
# decision, batches are this far apart.
RUSH_COMMANDS = 100
RUSH_SPACING_SECONDS = 0.05
HEARTBEAT_SECONDS = 1
RESULTS_PER_FRAME = 500
RETRY_AFTER_LOCK_SECONDS = 1
RETRY_AFTER_ERROR_SECONDS = 10


class Sequencer:
    """Any exception from `step` leaves memory in doubt: discard the object and make another."""

    def __init__(
        self,
        lease: Lease,
        transport: Transport,
        inbox: Inbox,
        now: Callable[[], datetime] = clock.now,
    ) -> None:
        self._lease = lease
        self._transport = transport
        self._inbox = inbox
        self._now = now
        self._statistics = Statistics.restore(lease.statistics)
        self._loader = Loader()
        self._book = self._loader.book
        self._decider = Decider(self._loader)
        self._blocker = Blocker(self._loader)
        self._chores = Chores(self._loader)
        self._timekeeper = Timekeeper(self._book, transport, now)
        self._turns = itertools.count()
        self._put_off_until: dict[str, float] = {}  # by chore
        self._next_heartbeat = 0.0
        self._next_batch = 0.0
        self._refresh()
        failures.limit_lock_waits()

    def step(self, idle_seconds: float = IDLE_SECONDS) -> bool:
        """One chore's turn and one batch. Says whether there was anything to do."""
        frames = self._take_frames(idle_seconds)
        self._refresh()
        if due := self._due_chores():
            self._do_chore(due[next(self._turns) % len(due)])
        if frames:
            self._do_frames(frames)
        self._loader.trim()
        self._beat()
        has_kept_time = self._timekeeper.step(self._lease.last_change)
        return has_kept_time or bool(due or frames)

    def resign(self) -> None:
        self._lease.beat(self._statistics.stored(), goes_on=False)

    def _take_frames(self, idle_seconds: float) -> list[ReceivedFrame]:
        if self._due_chores():
            return self._inbox.take(MAX_BATCH_BYTES, 0)
        if (rest := self._next_batch - time.monotonic()) > 0:
            time.sleep(rest)
        return self._inbox.take(MAX_BATCH_BYTES, idle_seconds)

    def _do_frames(self, frames: list[ReceivedFrame]) -> None:
        unpacked = unpack([frame.body for frame in frames], self._timekeeper.progress)
        commands = unpacked.commands
        if len(commands) >= RUSH_COMMANDS and not unpacked.is_awaited:
            self._next_batch = time.monotonic() + RUSH_SPACING_SECONDS
        batch = self._new_batch()
        try:
            results = self._commit(batch, partial(self._decider.decide, commands))
        except Exception as error:
            self._recover(error, batch.sale_ids())
            logger.warning("A batch failed, so each of its sales will be tried alone: %r", error)
            results = self._commit(self._new_batch(), partial(self._decider.defer, commands))
        results.taken = unpacked.taken
        self._publish(results)
        self._inbox.acknowledge(frames)

    def _do_chore(self, chore: Chore) -> None:
        batch = self._new_batch()
        try:
            results = self._commit(batch, chore.work)
        except Exception as error:
            self._recover(error, {chore.sale_id, *batch.sale_ids()})
            if chore.on_bad_command and isinstance(error, BadCommand):
                chore.on_bad_command(error)
            else:
                self._put_off(chore, error)
        else:
            self._put_off_until.pop(str(chore), None)
            self._publish(results)
        self._refresh()

    def _new_batch(self) -> Batch:
        return Batch(self._book, self._now())

    def _commit(self, batch: Batch, work: Callable[[Batch], None]) -> Results:
        started = time.perf_counter()
        with transaction.atomic():
            work(batch)
            results = save(self._loader, batch, self._lease.last_change)
            self._lease.fence(results.through)
        self._lease.last_change = results.through
        self._statistics.note_commit(results.orders, time.perf_counter() - started, self._now())
        return results

    def _recover(self, error: Exception, sale_ids: set[int]) -> None:
        """These sales have changes in memory that were rolled back. The others are left alone."""
        if failures.ends_leadership(error):
            raise error
        # A deposed leader's clash with the new one looks like bad data.
        self._lease.fence(self._lease.last_change)
        self._loader.reload(sale_ids)
        self._decider.find_deferred()
        self._chores.find_stock_changes(forgetting=sale_ids)

    def _put_off(self, chore: Chore, error: Exception) -> None:
        if failures.is_lock_timeout(error):
            seconds = RETRY_AFTER_LOCK_SECONDS
            if str(chore) not in self._put_off_until:
                logger.warning("Putting off %s: another transaction has a lock on it", chore)
        else:
            seconds = RETRY_AFTER_ERROR_SECONDS
            logger.error("Putting off %s, so that all else can go on", chore, exc_info=error)
        self._put_off_until[str(chore)] = time.monotonic() + seconds

    def _due_chores(self) -> list[Chore]:
        now, put_off_until = time.monotonic(), self._put_off_until
        due = [*self._decider.chores(), *self._blocker.chores(), *self._chores.due()]
        return [chore for chore in due if put_off_until.get(str(chore), 0) <= now]

    def _refresh(self) -> None:
        self._blocker.refresh()
        if self._loader.refresh():
            self._decider.find_deferred()
            self._chores.find_stock_changes()

    def _publish(self, results: Results) -> None:
        orders = results.orders
        while len(orders) > RESULTS_PER_FRAME:
            part, orders = orders[:RESULTS_PER_FRAME], orders[RESULTS_PER_FRAME:]
            self._transport.publish(encode(Results(results.after, part[-1].change, part)))
            results.after = part[-1].change
        results.orders = orders
        self._transport.publish(encode(results))
        self._beat()  # the rest of this step may be long

    def _beat(self) -> None:
        if time.monotonic() >= self._next_heartbeat:
            self._lease.beat(self._statistics.stored())
            self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
