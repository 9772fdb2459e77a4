"""The real book, store and loop, with the model following each commit and a crash on call."""

from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

from django.db import transaction

from flashsale.accounts import blocks
from flashsale.db import clock
from inventory import changes
from inventory.models import Sale, Stock, StockChange, Variant
from orders.messages import (
    MAX_TIME_TO_QUEUE,
    NEVER,
    Amend,
    Status,
    decode_results,
    encode,
    encode_frame,
)
from orders.models import Amendment, Order, Payment
from orders.transport.memory import MemoryTransport
from orders.worker.models import Worker
from sequencer import blocking, chores, loop
from sequencer.audit import audit
from sequencer.book import commands, waiting
from sequencer.book.batch import Batch
from sequencer.leadership import Deposed, Lease
from sequencer.models import ParkedCommand
from tests.simulation import model
from tests.support.writer import invite_buyers

CRASH_POINTS = ("before commit", "commit unknown", "before publish", "before ack")
ORDER_FIELDS = ("status", "reason", "position", "price", "expires_at", "extendable_until")
WORKER = "worker"

seen = Counter()  # what has happened in all runs, to show that they went anywhere


class Crash(BaseException):
    """Like a kill, it is nothing that the sequencer can catch."""


class Mismatch(BaseException):
    """The sequencer did what the model would not."""


class Rig(ExitStack):
    def __init__(self, now, *, turn_orders, chunk_lines, batch_bytes):
        super().__init__()
        self.now = now
        self.sales = {}  # the model's, by primary key
        self.blocked = set()
        self.amendments = {}  # whether each was done, by id
        self._batch_bytes = batch_bytes
        self._unseen = {}  # commands that no commit has dealt with, and when they were sent
        self.stalled = []  # what the one worker has received, and the broker has yet to get
        self._moves = []  # what the model is to do if the open transaction commits
        self._crash_point = self._deposed = self._stepping = None

        self.enter_context(transaction.atomic())
        self.callback(transaction.set_rollback, True)
        self._patch(clock, "now", lambda: self.now)
        self._patch(changes, "CHUNK_LINES", chunk_lines)
        self._patch(loop, "Batch", partial(Batch, turn_left=turn_orders))
        self._patch(loop, "transaction", SimpleNamespace(atomic=self._watched_transaction))
        self._watch_the_book()
        self.transport = MemoryTransport()
        self.transport.listen(self._on_results)
        Worker.objects.create(name=WORKER, backlog=0, open_sockets=0, reported_at=NEVER)
        self.leader = self._start_sequencer()

    # What shoppers and merchants do

    def add_sale(self, stock, seed, **terms):
        """`stock` has a total for each SKU, whose first letter names its product."""
        row = Sale.objects.create(slug=f"sale-{len(self.sales)}", published=True, **terms)
        Sale.objects.filter(pk=row.pk).update(draw_seed=seed)
        row.draw_seed = seed
        sale = self.sales[row.pk] = model.Sale(row, world=self)
        for sku in stock:
            product, _ = row.products.get_or_create(name=sku[0])
            variant = Variant.objects.create(product=product, sku=sku, price=Decimal("19.90"))
            sale.variants[variant.pk] = model.Variant(sku, product.name, 0, variant.price)
        self.restock(sale, [changes.Line(sku, total) for sku, total in stock.items()])

    def send(self, commands):
        for command in commands:
            if not self._is_known(command):
                self._unseen.setdefault(command.id, self.now)
        self.transport.send(encode_frame([encode(command) for command in commands]))

    def stall(self, commands):
        """They are received now, and reach the broker late, but in time for a 202."""
        self.stalled += [(self.now, command) for command in commands]

    def unstall(self):
        late, self.stalled = self.stalled, []
        if late:
            self.send([command for _, command in late])
            self._unseen |= {command.id: at for at, command in late}
            self._report_progress()

    def wait(self, length):
        if self.stalled and self.now + length > self.stalled[0][0] + MAX_TIME_TO_QUEUE:
            self.unstall()
        self.now += length

    def _report_progress(self):
        if not self.stalled:
            self.transport.send(encode_frame([], WORKER, sent_until=self.now))

    def restock(self, sale, lines):
        sale.changes[changes.request_change(sale.terms, lines, by="tests").pk] = model.Change(lines)

    def block(self, buyer):
        self.blocked.add(buyer)
        blocks.block(buyer=buyer, by="tests")

    def invite(self, sale, buyer):
        sale.invited.add(buyer)
        invite_buyers(sale.terms, buyer)

    def change_terms(self, sale, **terms):
        if terms.get("paused", sale.terms.paused) != sale.terms.paused:
            started_at = self.now if terms["paused"] else sale.pauses.pop()[0]
            sale.pauses.append((started_at, None if terms["paused"] else self.now))
        vars(sale.terms).update(terms)
        sale.terms.save()

    def change_variant(self, sale, pk, **fields):
        row = Variant.objects.get(pk=pk)
        for variant in (row, sale.variants[pk]):
            vars(variant).update(fields)
        row.save()

    # What sequencers do

    def step(self, crash_point=None):
        """Whether there was anything to do."""
        self._crash_point = crash_point
        try:
            return self._step(self.leader)
        except Crash:
            seen[f"crash {crash_point}"] += 1
            self.leader.inbox.close()
            self.leader = self._start_sequencer()
            return True
        finally:
            self._crash_point = None

    def take_over(self):
        """The leader freezes between two steps, and a standby replaces it."""
        self._deposed, self.leader = self.leader, self._start_sequencer()

    def wake_the_deposed(self):
        if deposed := self._deposed:
            self._deposed = None
            with suppress(Deposed):
                self._step(deposed)
            deposed.inbox.close()

    def settle(self):
        self.unstall()
        assert any(not self.step() for _ in range(1000)), "it never comes to rest"
        assert not self._unseen, "a command was lost"
        for sale in self.sales.values():
            sale.check_nothing_is_left_to_do()

    def check_the_books(self):
        self._compare()
        assert dict(Amendment.objects.values_list("id", "done")) == self.amendments
        assert not ParkedCommand.objects.exists()
        assert audit() == []

    def has_seen_all_before(self, deadline):
        under_way = [*self._unseen.values(), *(at for at, _ in self.stalled)]
        return deadline <= self.now and all(at >= deadline for at in under_way)

    def _start_sequencer(self):
        inbox = self.transport.consume()

        def acknowledge(frames):
            self._crash_at("before ack")
            inbox.acknowledge(frames)

        narrow = SimpleNamespace(
            take=lambda _, wait: inbox.take(self._batch_bytes, wait), acknowledge=acknowledge
        )
        sequencer = loop.Sequencer(Lease(), self.transport, narrow, lambda: self.now)
        return SimpleNamespace(sequencer=sequencer, inbox=inbox)

    def _step(self, process):
        self._stepping = process
        return process.sequencer.step(idle_seconds=0)

    def _crash_at(self, point):
        if point == self._crash_point:
            raise Crash

    # Following the sequencer

    def _patch(self, module, name, value):
        self.enter_context(patch.object(module, name, value))

    def _watch_the_book(self):
        def watch(module, name, follow):
            real = getattr(module, name)

            def watched(batch, subject, *arguments):
                real(batch, subject, *arguments)
                self._moves.append(follow(batch, subject))

            self._patch(module, name, watched)

        def decide_new(batch, command):
            order = batch.changed.get(command.id)
            return partial(self._decide_new, command, order and order.status is Status.PENDING)

        def amend(batch, command):
            order = batch.changed.get(command.order_id) or batch.orders.get(command.order_id)
            # The book may err towards a refund while it checks a stock change, or has yet to find
            # that those who were waiting for their turn have all left.
            sale = order and order.variant.sale
            busy = sale and (sale.restocking or sale.has_pending or sale.has_entries)
            return partial(self._amend, command, busy)

        watch(commands, "decide_new", decide_new)
        watch(commands, "amend", amend)
        for module, name in (
            (chores, "expire"),
            (chores, "decide_in_turn"),
            (blocking, "void_if_blocked"),
            (waiting, "promote_or_refuse"),
        ):
            watch(module, name, lambda _, order, name=name: partial(self._move, name, order.id))

    @contextmanager
    def _watched_transaction(self):
        self._moves = []
        try:
            with transaction.atomic():
                yield
                self._crash_at("before commit")
            assert self._stepping is self.leader, "a deposed leader committed"
            self._follow_merchants_business()
            for move in self._moves:
                move()
            self._compare()
        except Exception as error:
            # The loop would recover, and so hide a difference or a broken constraint.
            if self._stepping is self.leader or isinstance(error, AssertionError):
                raise Mismatch(error) from error
            raise
        self._crash_at("commit unknown")

    def _follow_merchants_business(self):
        for pk, sale in self.sales.items():
            if sale.changes:
                rows = StockChange.objects.filter(pk__in=sale.changes).order_by("pk")
                for row in rows.values_list("pk", "status", "lines_applied"):
                    sale.note_change(*row)
            if not sale.drawn and Sale.objects.filter(pk=pk, drawn_at__isnull=False).exists():
                sale.begin_draw()

    def _decide_new(self, command, deferred):
        if self._is_first_sight(command):
            sale = next(s for s in self.sales.values() if command.variant_id in s.variants)
            sale.decide_new(command, deferred)
            self._note("decide_new", "new", sale.orders[command.id])

    def _amend(self, command, busy):
        if self._is_first_sight(command):
            self.amendments[command.id] = False
            if sale := self._sale_of(command.order_id):
                order = sale.orders[command.order_id]
                before = order.status
                self.amendments[command.id] = getattr(sale, command.action)(order, command, busy)
                self._note(command.action, before, order)

    def _move(self, name, order_id):
        sale = self._sale_of(order_id)
        order = sale.orders[order_id]
        before = order.status
        getattr(sale, name)(order)
        self._note(name, before, order)

    def _note(self, cause, before, order):
        seen[f"{cause}: {before} to {order.reason or order.status}"] += 1

    def _is_first_sight(self, command):
        if self._is_known(command):
            seen["duplicate"] += 1
            return False
        assert command.id == next(iter(self._unseen)), "commands were dealt with out of order"
        del self._unseen[command.id]
        return True

    def _is_known(self, command):
        if isinstance(command, Amend):
            return command.id in self.amendments
        return self._sale_of(command.id) is not None

    def _sale_of(self, order_id):
        return next((sale for sale in self.sales.values() if order_id in sale.orders), None)

    def _compare(self):
        orders = [order for sale in self.sales.values() for order in sale.orders.values()]
        assert {pk: state for pk, *state in Order.objects.values_list("pk", *ORDER_FIELDS)} == {
            order.id: [getattr(order, name) for name in ORDER_FIELDS] for order in orders
        }
        assert set(Payment.objects.values_list("order_id", "reference", "status")) == {
            (order.id, *payment) for order in orders for payment in order.payments.items()
        }
        assert set(Stock.objects.values_list("pk", "available", "held", "sold")) == {
            (pk, sale.available(v), sale.units(v, "held"), sale.units(v, "confirmed"))
            for sale in self.sales.values()
            for pk, v in sale.variants.items()
        }

    def _on_results(self, body):
        self._crash_at("before publish")
        results = decode_results(body)
        if results.deadline:
            self._report_progress()
        for told in results.orders:
            order = self._sale_of(told.id).orders[told.id]
            assert (told.status, told.position) == (order.status, order.position), "not committed"
        assert results.amendments.items() <= self.amendments.items()
