"""Random histories of orders, payments, merchants' changes and crashes, held against the model.

For a longer run on fresh seeds: SIMULATION_RUNS=2000 pytest tests/simulation --timeout=0
"""

import os
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
from msgspec.structs import replace

from inventory.lines import Line
from orders.ids import order_id
from orders.messages import Action, Amend, PlaceOrder, Status
from sequencer import blocking, deciding
from sequencer.book import deadlines, holds, placing
from sequencer.book.batch import Batch
from sequencer.leadership import Lease
from sequencer.models import Leader
from tests.simulation.rig import CRASH_POINTS, Mismatch, Rig, seen

LONG_RUN = int(os.environ.get("SIMULATION_RUNS", 0))
EVENTS = 50  # in each run
START = datetime(2030, 1, 1, tzinfo=UTC)
SKUS = ("a1", "a2", "b1")
BUYERS = [*(f"shop:{n}" for n in range(9)), "guest:0"]

TERMS = {
    "limit_per_buyer": [None, 1, 2, 3],
    "sale_limit_per_buyer": [None, None, 2],
    "hold_seconds": [2, 2, 5, None],
    "promoted_hold_seconds": [1, 6],
    "max_extension_seconds": [3, 0],
    "waitlist_limit": [3, 100, 1],
    "draw": [False, True],
}
# What is most worth doing to an order in each status. Anything may be tried on any, too.
AIMS = [
    (Action.CONFIRM, "held"),
    (Action.CONFIRM, "expired"),
    (Action.CONFIRM, "expired"),
    (Action.CANCEL, "held"),
    (Action.CANCEL, "confirmed"),
    (Action.CANCEL, "waiting"),
    (Action.CANCEL, "entered"),
    (Action.EXTEND, "held"),
    (Action.REFUNDED, "refund_due"),
    (Action.CONFIRM, "pending"),
]
ODDS = {
    "order": 25, "amend": 22, "wait": 20, "retry": 6, "restock": 7, "change_terms": 5,
    "interrupt": 2, "resume": 6, "change_variant": 5, "take_over": 3, "wake_the_deposed": 5,
    "stall": 7, "unstall": 3, "pause_in_draw": 8, "block": 2, "invite": 6,
}  # fmt: skip
MUST_BE_SEEN = {
    *(f"crash {point}" for point in CRASH_POINTS),
    "duplicate",
    "decide_new: new to blocked",
    "decide_new: new to not_invited",
    "void_if_blocked: waiting to blocked",
    "decide_new: new to pending",
    "decide_new: new to price_changed",
    "decide_in_turn: entered to held",
    "decide_in_turn: entered to waiting",
    "promote_or_refuse: waiting to held",
    "expire: held to expired",
    "confirm: expired to confirmed",
    "confirm: expired to refund_due",
    "refunded: refund_due to refunded",
}


def seconds(count):
    return timedelta(seconds=count)


class History:
    def __init__(self, random):
        self.random = random
        self.sent = []
        self.story = []
        self.rig = Rig(
            START,
            turn_orders=self.random.choice([1, 1, 2, 4000]),
            chunk_lines=self.random.choice([1, 2, 2000]),
            batch_bytes=self.random.choice([1, 500, 100_000]),
        )

    def play(self):
        with self.rig as rig:
            for _ in range(self.random.choice([1, 1, 2])):
                self._add_sale()
            for event in self.random.choices(list(ODDS), ODDS.values(), k=EVENTS):
                sale = self.random.choice(list(rig.sales.values()))
                self.story.append(f"{sale.terms.slug} {event}: {getattr(self, event)(sale)}")
                self._let_the_sequencer_work()
            rig.settle()
            rig.check_the_books()

    def _add_sale(self):
        terms = {name: self.random.choice(values) for name, values in TERMS.items()}
        terms["opens_at"] = START + seconds(self.random.choice([2, 5] if terms["draw"] else [0, 1]))
        terms["closes_at"] = self.random.choice(
            [None, START + seconds(self.random.randint(10, 30))]
        )
        terms["early_opens_at"] = self.random.choice([None, START - seconds(4)])
        terms["access"] = self.random.choice(["accounts"] * 7 + ["invited"])
        stock = {sku: self.random.randint(0, 4) for sku in SKUS}
        self.story.append(f"A sale of {stock}, on {terms}")
        self.rig.add_sale(stock, seed=self.random.randbytes(32).hex(), **terms)

    def _let_the_sequencer_work(self):
        """Often too little, so that the next event finds it halfway through something."""
        if self.random.random() < 0.15:
            self.rig.settle()
        for _ in range(self.random.randint(0, 3)):
            self.rig.step(self.random.choice(CRASH_POINTS) if self.random.random() < 0.25 else None)

    def order(self, sale):
        return self._send([self._placing(sale) for _ in range(self.random.randint(1, 6))])

    def amend(self, sale):
        commands = []
        for _ in range(self.random.randint(1, 4)):
            if self.random.random() < 0.2:
                commands.append(self._placing(sale))
            elif amending := self._amending(sale):
                commands.append(amending)
        return self._send(commands)

    def retry(self, sale):
        again = self.random.choices(self.sent[-8:] + self.sent, k=3) if self.sent else []
        changed = [replace(c, quantity=2) for c in again[:1] if isinstance(c, PlaceOrder)]
        return self._send(again + changed)

    def wait(self, sale):
        self.rig.wait(seconds(self.random.choice([1, 1, 2, 3, 6])))
        return self.rig.now

    def stall(self, sale):
        commands = [self._placing(sale), *filter(None, [self._amending(sale)])]
        self.rig.stall(commands)
        return commands

    def block(self, sale):
        hopeful = [order.buyer for order in sale.having("entered", "waiting")]
        self.rig.block(buyer := self.random.choice(hopeful or BUYERS))
        return buyer

    def invite(self, sale):
        self.rig.invite(sale, buyer := self.random.choice(BUYERS[:-1]))
        return buyer

    def unstall(self, sale):
        self.rig.unstall()

    def pause_in_draw(self, sale):
        """Enters a crowd, lets the draw begin, and adds stock while it is paused."""
        if sale.drawn or not sale.terms.draw:
            return None
        crowd = [self._placing(sale, f"shop:fan-{n}") for n in range(6)]
        self._send(crowd)
        self.rig.settle()
        self.rig.wait(max(sale.terms.opens_at - self.rig.now, seconds(0)) + seconds(1))
        for _ in range(self.random.randint(5, 7)):
            self.rig.step()
        self.rig.change_terms(sale, paused=True)
        self.rig.restock(sale, [Line(sku, add=2) for sku in SKUS])
        self.rig.settle()
        self.rig.change_terms(sale, paused=False)
        return crowd

    def restock(self, sale):
        lines = [
            self.random.choice(
                [Line(sku, add=self.random.randint(-1, 3)), Line(sku, self.random.randint(0, 6))]
            )
            for sku in self.random.sample(SKUS, self.random.randint(1, 3))
        ]
        self.rig.restock(sale, lines)
        return lines

    def change_terms(self, sale):
        name = self.random.choice([*TERMS, "opens_at", "closes_at"])
        value = self.random.choice(
            TERMS.get(name) or [self.rig.now + seconds(self.random.randint(-2, 4))]
        )
        terms = vars(sale.terms) | {name: value}
        if sale.drawn and name in ("draw", "opens_at"):
            return None
        if terms["closes_at"] and terms["closes_at"] <= terms["opens_at"]:
            return None
        self.rig.change_terms(sale, **{name: value})
        return name, value

    def interrupt(self, sale):
        terms = self.random.choice(
            [{"paused": True}] * 3 + [{"published": False}, {"archived": True}]
        )
        self.rig.change_terms(sale, **terms)
        return terms

    def resume(self, sale):
        self.rig.change_terms(sale, paused=False, published=True, archived=False)

    def change_variant(self, sale):
        pk = self.random.choice(list(sale.variants))
        fields = {
            "archived": self.random.random() < 0.15,
            "price": Decimal(self.random.choice([0, 10, 20, 30])),
        }
        self.rig.change_variant(sale, pk, **fields)
        return pk, fields

    def take_over(self, sale):
        self.rig.take_over()

    def wake_the_deposed(self, sale):
        commands = self.order(sale)
        self.rig.wake_the_deposed()
        return commands

    def _placing(self, sale, buyer=None):
        buyer = buyer or self.random.choice(BUYERS)
        return PlaceOrder(
            id=order_id(sale.terms.slug, buyer, self.random.randbytes(16)),
            variant_id=self.random.choice(list(sale.variants)),
            buyer=buyer,
            quantity=self.random.choice([1, 1, 1, 2, 3]),
            waitlist=self.random.random() < 0.6,
            received_at=self.rig.now + seconds(self.random.choice([0, 0, 0, 0, -1, -3, 2])),
            max_price=self.random.choice([None, None, Decimal(20)]),
        )

    def _amending(self, sale):
        aims = [(action, orders) for action, status in AIMS if (orders := sale.having(status))]
        if aims and self.random.random() < 0.7:
            action, orders = self.random.choice(aims)
        else:
            action = self.random.choice(list(Action))
            orders = [command for command in self.sent[-12:] if isinstance(command, PlaceOrder)]
        if not orders:
            return None
        return Amend(
            id=self.random.randbytes(16).hex(),
            order_id=self.random.choice(orders).id,
            action=action,
            received_at=self.rig.now,
            by="tests",
            by_buyer=self.random.random() < 0.3,
            payment_reference=self.random.choice(
                ["x", "y", "z" if action is Action.CONFIRM else ""]
            ),
            seconds=self.random.choice([None, 1, 60]),
            if_status=self.random.choice([None, None, None, Status.WAITING, Status.HELD]),
        )

    def _send(self, commands):
        if commands and self.random.random() < 0.3:
            commands.append(self.random.choice(commands))  # a double click
        self.sent += commands
        self.rig.send(commands)
        return commands


def simulate(runs):
    first = Random().getrandbits(64) if LONG_RUN else 0
    for seed in range(first, first + runs):
        history = History(Random(seed))
        try:
            history.play()
        except (Exception, Mismatch) as error:
            error.add_note("\n".join([f"With seed {seed}:", *history.story]))
            raise


def test_the_sequencer_does_what_the_model_does(db):
    seen.clear()

    simulate(LONG_RUN or 40)

    print(*(f"{count:7} {what}" for what, count in sorted(seen.items())), sep="\n")
    assert seen.keys() >= MUST_BE_SEEN


def forget_stored_ids(monkeypatch):
    def prepare(loader, batch, commands, real=deciding.prepare):
        real(loader, batch, commands)
        batch.seen_ids.clear()

    monkeypatch.setattr(deciding, "prepare", prepare)


def drop_the_fence(monkeypatch):
    def fence(lease, last_change):
        Leader.objects.update(last_change=last_change)

    monkeypatch.setattr(Lease, "fence", fence)


def ignore_limits(monkeypatch):
    monkeypatch.setattr(Batch, "is_over_limit", lambda batch, order: False)


def ignore_max_price(monkeypatch):
    monkeypatch.setattr(placing, "_costs_more_than_accepted", lambda order: False)


def charge_entries_the_price_at_the_draw(monkeypatch):
    def fix(order, real=placing._fix_position_and_price):
        order.price = None
        real(order)

    monkeypatch.setattr(placing, "_fix_position_and_price", fix)


def ignore_if_status(monkeypatch):
    def cancel(batch, order, command):
        return holds._cancel(batch, order, replace(command, if_status=None))

    monkeypatch.setitem(holds._ACTIONS, Action.CANCEL, cancel)


def pass_luckier_entries(monkeypatch):
    monkeypatch.setattr(placing, "_luckier_entry_has_lost", lambda order: False)


def invite_everyone(monkeypatch):
    monkeypatch.setattr(Batch, "is_invited", lambda batch, order: True)


def block_nobody(monkeypatch):
    monkeypatch.setattr(blocking, "blocked_buyers", set)


def wait_for_no_worker(monkeypatch):
    monkeypatch.setattr(deadlines.Progress, "seen_until", lambda self, workers: self.ticked_at)


@pytest.mark.slow
@pytest.mark.parametrize(
    "sabotage",
    [
        forget_stored_ids,
        drop_the_fence,
        ignore_limits,
        ignore_max_price,
        charge_entries_the_price_at_the_draw,
        ignore_if_status,
        pass_luckier_entries,
        wait_for_no_worker,
        invite_everyone,
        block_nobody,
    ],
)
def test_it_catches_a_sequencer_that_was_broken_on_purpose(db, monkeypatch, sabotage):
    sabotage(monkeypatch)

    with pytest.raises(Mismatch):
        simulate(200)
