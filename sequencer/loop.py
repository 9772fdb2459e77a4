"""The writer: take what is waiting, decide in memory, commit once, publish, acknowledge."""

import itertools
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime, timedelta

from django.core.exceptions import ObjectDoesNotExist
from django.db import DataError, IntegrityError, transaction

from flashsale.db import clock
from orders.messages import Command, Results, Tick, encode, encode_frame
from orders.signals import sales_changed
from orders.transport import Inbox, Transport
from sequencer.book import commands as rules
from sequencer.book.batch import Batch
from sequencer.book.state import LONG_AGO, Book
from sequencer.chores import Chore, Chores
from sequencer.leadership import Lease
from sequencer.parking import park_all, unpack
from sequencer.statistics import Statistics
from sequencer.store.loader import Loader
from sequencer.store.loading import UnknownVariant, load_waiting_lists, prepare
from sequencer.store.saving import save

logger = logging.getLogger(__name__)

MAX_BATCH_BYTES = 256 * 1024  # about 2,500 orders
IDLE_SECONDS = 0.1  # how soon a merchant's change is noticed when no order comes
HEARTBEAT_SECONDS = 1
RESULTS_PER_FRAME = 500
PUT_OFF_SECONDS = 10
# Time for a command that a worker received just before a deadline to reach the broker.
TICK_GRACE = timedelta(milliseconds=500)
TICK_SPACING = timedelta(milliseconds=100)
TICK_PATIENCE = timedelta(seconds=5)  # before another is sent behind one that has not come back

# What a batch can fail with because of what is in it, rather than because of the database.
BAD_DATA = (DataError, IntegrityError, ArithmeticError, LookupError, ValueError)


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
        self._turns = itertools.count()
        self._put_off: dict[str, float] = {}
        self._next_heartbeat = 0.0
        self._last_tick = LONG_AGO
        self._tick_receipt: Future[None] | None = None
        self._load(Book())

    def step(self, idle_seconds: float = IDLE_SECONDS) -> bool:
        """One chore's turn and one batch. Says whether there was anything to do."""
        wait = 0 if self._due_chores() else idle_seconds
        frames = self._inbox.take(MAX_BATCH_BYTES, wait)
        self._refresh()
        if due := self._due_chores():
            self._do_chore(due[next(self._turns) % len(due)])
        if frames:
            commands, taken = unpack([frame.body for frame in frames])
            self._run(commands, taken)
            self._inbox.acknowledge(frames)
        self._loader.trim()
        self._beat()
        return self._tick() or bool(due or frames)

    def resign(self) -> None:
        self._lease.beat(self._statistics.stored(), goes_on=False)

    def _load(self, book: Book) -> None:
        self._loader = Loader(book)
        self._chores = Chores(self._loader)
        self._refresh()
        load_waiting_lists(self._loader)

    def _refresh(self) -> None:
        if self._loader.refresh():
            self._chores.reload()
            sales_changed.send(None)

    def _start_over(self) -> None:
        """Memory has changes in it that were rolled back."""
        self._load(Book(clock=self._loader.book.clock))

    def _do_chore(self, chore: Chore) -> None:
        try:
            self._publish(self._commit(chore.work))
        except (*BAD_DATA, ObjectDoesNotExist):
            logger.exception("Putting off %s, so that everything else can go on", chore.name)
            self._put_off[chore.name] = time.monotonic() + PUT_OFF_SECONDS
            self._start_over()
        self._refresh()

    def _due_chores(self) -> list[Chore]:
        now = time.monotonic()
        return [chore for chore in self._chores.due() if self._put_off.get(chore.name, 0) <= now]

    def _run(self, commands: list[Command], taken: dict[str, int]) -> None:
        """Commits the commands. If that fails on their data, halves them to find the culprit."""
        outcome = self._attempt(commands)
        if isinstance(unknown := outcome, UnknownVariant):
            # A whole crowd may have ordered it, and halving would reload the book for each.
            orphans = map(encode, filter(unknown.stops, commands))
            self._commit(lambda batch: park_all(orphans, unknown))
            self._run([command for command in commands if not unknown.stops(command)], taken)
            return
        if isinstance(outcome, Exception):
            if len(commands) > 1:
                middle = len(commands) // 2
                self._run(commands[:middle], {})
                self._run(commands[middle:], taken)
                return
            outcome = self._attempt(commands)  # the fault may have been in memory, now reloaded
        if isinstance(error := outcome, Exception):
            outcome = self._commit(lambda batch: park_all([encode(commands[0])], error))
        assert isinstance(outcome, Results)
        outcome.taken = taken
        self._publish(outcome)

    def _attempt(self, commands: list[Command]) -> Results | Exception:
        def decide(batch: Batch) -> None:
            prepare(self._loader, batch, commands)
            rules.run(batch, commands)

        clock = self._loader.book.clock
        try:
            return self._commit(decide)
        except BAD_DATA as error:
            self._loader.book.clock = clock  # a tick counts only once what was ahead of it does
            self._start_over()
            return error

    def _commit(self, work: Callable[[Batch], None]) -> Results:
        started = time.perf_counter()
        batch = Batch(self._loader.book, self._now())
        with transaction.atomic():
            work(batch)
            results = save(self._loader, batch, self._lease.last_change)
            self._lease.fence(results.through)
        self._lease.last_change = results.through
        self._chores.note(batch)
        self._statistics.note_commit(results.orders, time.perf_counter() - started, self._now())
        return results

    def _publish(self, results: Results) -> None:
        orders = results.orders
        while len(orders) > RESULTS_PER_FRAME:
            part, orders = orders[:RESULTS_PER_FRAME], orders[RESULTS_PER_FRAME:]
            self._transport.publish(encode(Results(results.after, part[-1].change, part)))
            results.after = part[-1].change
        results.orders = orders
        self._transport.publish(encode(results))
        self._beat()  # the rest of this step may be long

    def _tick(self) -> bool:
        """Deadlines go through the queue too, so that a backlog never costs a timely command."""
        at = self._now() - TICK_GRACE
        if at < self._last_tick + TICK_SPACING or at < self._chores.next_deadline():
            return False
        receipt = self._tick_receipt
        lost = receipt is None or (receipt.done() and receipt.exception() is not None)
        on_its_way = not lost and self._loader.book.clock < self._last_tick
        if on_its_way and at < self._last_tick + TICK_PATIENCE:
            return False
        self._last_tick = at
        self._tick_receipt = self._transport.send(encode_frame([encode(Tick(at))]))
        return True

    def _beat(self) -> None:
        if time.monotonic() >= self._next_heartbeat:
            self._lease.beat(self._statistics.stored())
            self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
