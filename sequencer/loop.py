"""The writer: take what is waiting, decide in memory, commit once, publish, acknowledge."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from django.db import transaction

from flashsale.db import clock
from orders.messages import Command, Results, encode
from orders.transport import Inbox, ReceivedFrame, Transport
from sequencer import failures
from sequencer.book import commands as rules
from sequencer.book.batch import Batch
from sequencer.chores import Chore, Chores
from sequencer.leadership import Lease
from sequencer.parking import park_commands, park_orphans, unpack
from sequencer.statistics import Statistics
from sequencer.store.adopting import adopt_guests
from sequencer.store.loader import Loader
from sequencer.store.preparing import prepare
from sequencer.store.saving import save
from sequencer.timekeeping import Timekeeper

logger = logging.getLogger(__name__)

MAX_BATCH_BYTES = 256 * 1024  # about 2,500 orders
IDLE_SECONDS = 0.1  # how soon a merchant's change is noticed when no order comes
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
        self._chores = Chores(self._loader)
        self._timekeeper = Timekeeper(self._book, transport, now)
        self._turns = itertools.count()
        self._put_off_until: dict[str, float] = {}  # by chore
        self._next_heartbeat = 0.0
        self._refresh()
        failures.limit_lock_waits()

    def step(self, idle_seconds: float = IDLE_SECONDS) -> bool:
        """One chore's turn and one batch. Says whether there was anything to do."""
        wait = 0 if self._due_chores() else idle_seconds
        frames = self._inbox.take(MAX_BATCH_BYTES, wait)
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

    def _do_frames(self, frames: list[ReceivedFrame]) -> None:
        commands, taken = unpack([frame.body for frame in frames], self._timekeeper.progress)
        for results in self._run(commands):
            results.taken = taken
            self._publish(results)
        self._inbox.acknowledge(frames)

    def _run(self, commands: list[Command]) -> Iterator[Results]:
        """One commit, or if that fails, as many as it takes."""
        commands = park_orphans(self._loader, commands)
        batch = Batch(self._book, self._now())
        try:
            yield self._commit(batch, partial(self._decide, commands))
        except Exception as error:
            self._recover(batch, error)
            logger.warning("A batch failed, so its orders will be decided sale by sale: %r", error)
            yield from self._run_deferring(commands)

    def _run_deferring(self, commands: list[Command]) -> Iterator[Results]:
        """Stores new orders undecided. If even that is refused, halves them to find the culprit."""
        commands = park_orphans(self._loader, commands)
        batch = Batch(self._book, self._now(), defers=True)
        try:
            yield self._commit(batch, partial(self._decide, commands))
        except Exception as error:
            if not failures.is_bad_data(error):
                raise
            self._recover(batch, error)
            if middle := len(commands) // 2:
                yield from self._run_deferring(commands[:middle])
                yield from self._run_deferring(commands[middle:])
            else:
                park_commands(commands, error)

    def _decide(self, commands: list[Command], batch: Batch) -> None:
        if batch.defers:
            failures.wait_for_locks_in_this_transaction()  # there is no way round them left
        commands = adopt_guests(self._loader, batch, commands)
        prepare(self._loader, batch, commands)
        rules.run(batch, commands)

    def _do_chore(self, chore: Chore) -> None:
        batch = Batch(self._book, self._now())
        try:
            results = self._commit(batch, chore.work)
        except Exception as error:
            self._recover(batch, error, chore.sale_id)
            self._put_off(chore, error)
        else:
            self._put_off_until.pop(str(chore), None)
            self._publish(results)
        self._refresh()

    def _commit(self, batch: Batch, work: Callable[[Batch], None]) -> Results:
        started = time.perf_counter()
        with transaction.atomic():
            work(batch)
            results = save(self._loader, batch, self._lease.last_change)
            self._lease.fence(results.through)
        self._lease.last_change = results.through
        self._statistics.note_commit(results.orders, time.perf_counter() - started, self._now())
        return results

    def _recover(self, batch: Batch, error: Exception, *also_touched: int) -> None:
        """Memory has changes in it that were rolled back. Sales that have none are left alone."""
        if failures.ends_leadership(error):
            raise error
        # A deposed leader's clash with the new one looks like bad data.
        self._lease.fence(self._lease.last_change)
        touched = {*batch.sale_ids(), *also_touched}
        self._loader.reload(touched)
        self._chores.find_stock_changes(forgetting=touched)
        self._beat()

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
        return [chore for chore in self._chores.due() if put_off_until.get(str(chore), 0) <= now]

    def _refresh(self) -> None:
        if self._loader.refresh():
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
