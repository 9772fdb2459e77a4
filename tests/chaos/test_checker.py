"""The checker passes a true history, and catches each way of breaking it."""

from collections import Counter

import pytest
from msgspec.structs import replace

from flashsale.rehearsal.crowd.history import Acceptance, Amended, History, Sighting, Wish
from orders.messages import Action, PaymentDocument, PaymentStatus, Reason, Status
from tests.chaos.checker import Offer, check, lot
from tests.chaos.stored import StoredOrder, StoredSale

SEED = "seed"
OPENING = 100.0
KEPT = PaymentDocument("first", PaymentStatus.KEPT)


class Story:
    """A draw for two units. One winner pays; one cancels, and the first in line gets their unit."""

    def __init__(self):
        self.offer = Offer("sale", {"42": 2}, limit=1, drawn_at=OPENING)
        self.history = History()
        self.stored = StoredSale({}, {"42": (0, 0, 2)}, Counter(), SEED)
        drawn = sorted("abcd", key=lambda buyer: lot(SEED, buyer))
        self.add("paid", drawn[0], Status.HELD, Status.CONFIRMED)
        self.add("gone", drawn[1], Status.HELD, Status.CANCELLED)
        self.add("promoted", drawn[2], Status.WAITING, Status.CONFIRMED)
        self.add("waiting", drawn[3], Status.WAITING)
        self.add("late", "e", Status.REFUSED, entered=False)
        self.store("paid", payments=(KEPT,))
        self.amend("paid", Action.CONFIRM, "first")
        self.amend("gone", Action.CANCEL)

    def add(self, order_id, buyer, *statuses, entered=True):
        at = OPENING + (-1 if entered else 1)
        self.history.accepted.append(Acceptance(Wish("sale", buyer, "key", "42"), order_id, at))
        reason = Reason.SOLD_OUT if statuses[0] is Status.REFUSED else None
        first = Sighting(order_id, statuses[0], reason, len(self.stored.orders) + 1, version=1)
        self.history.seen.append(first)
        last = replace(first, status=statuses[-1], version=len(statuses))
        self.stored.orders[order_id] = StoredOrder(last, buyer, "42", 1, entered)

    def amend(self, order_id, action, reference=None, done=True):
        self.history.amended.append(Amended(order_id, action, reference, done))
        self.stored.amendments[order_id, action.value] += 1

    def store(self, order_id, **state):
        order = self.stored.orders[order_id]
        order.state = replace(order.state, **state)

    def see(self, order_id, **state):
        self.history.seen.append(replace(self.stored.orders[order_id].state, **state))

    def alter(self, order_id, **fields):
        self.stored.orders[order_id] = replace(self.stored.orders[order_id], **fields)

    def answer_a_key_again(self, order_id):
        self.history.accepted.append(replace(self.history.accepted[0], order_id=order_id))

    def swap(self, first, second):
        positions = [self.stored.orders[each].state.position for each in (first, second)]
        self.store(first, position=positions[1])
        self.store(second, position=positions[0])

    def restock(self):
        self.offer.supplied["42"] += 1
        self.stored.counts["42"] = (1, 0, 2)

    def refuse_with_stock_left(self):
        self.offer.gets_units_back = False
        self.store("waiting", status=Status.CANCELLED, version=2)
        self.restock()

    def violations(self):
        return check(self.offer, self.history, self.stored)


# By name: the kind of violation, words from its detail, and how to bring it about.
BREAKAGES = {
    "an order is gone": ("lost", "stored as None", lambda s: s.stored.orders.pop("late")),
    "never decided": ("lost", "pending", lambda s: s.store("late", status=Status.PENDING)),
    "never drawn": ("lost", "entered", lambda s: s.store("waiting", status=Status.ENTERED)),
    "a cancel is gone": ("lost", "cancel of", lambda s: s.stored.amendments.clear()),
    "another body": ("altered", "quantity=2", lambda s: s.alter("late", quantity=2)),
    "two ids for a key": ("duplicated", "also", lambda s: s.answer_a_key_again("gone")),
    "an order nobody placed": ("duplicated", "nobody", lambda s: s.history.accepted.pop()),
    "decided twice": ("duplicated", "positions", lambda s: s.store("late", position=6)),
    "told a win": ("contradicted", "late", lambda s: s.see("late", status=Status.CONFIRMED)),
    "told another position": ("contradicted", "late", lambda s: s.see("late", position=9)),
    "a change is rolled back": ("contradicted", "paid", lambda s: s.see("paid", version=3)),
    "a refusal becomes a win": (
        "contradicted", "late", lambda s: s.store("late", status=Status.HELD, version=2),
    ),
    "a later position": ("contradicted", "paid", lambda s: s.store("paid", position=9)),
    "a cancel is undone": ("contradicted", "left", lambda s: s.amend("paid", Action.CANCEL)),
    "a payment is gone": ("payment", "left", lambda s: s.store("paid", payments=())),
    "an owed payment is kept": (
        "payment", "left", lambda s: s.amend("paid", Action.CONFIRM, "first", done=False),
    ),
    "a kept payment is owed": (
        "payment", "left",
        lambda s: s.store("paid", payments=(replace(KEPT, status=PaymentStatus.REFUND_DUE),)),
    ),
    "money for nothing": ("payment", "nothing", lambda s: s.store("gone", payments=(KEPT,))),
    "three win two units": (
        "oversold", "3 of 42", lambda s: s.store("waiting", status=Status.CONFIRMED, version=2),
    ),
    "one buyer has two": (
        "over limit", "has 2", lambda s: s.alter("promoted", buyer=s.stored.orders["paid"].buyer),
    ),
    "a unit is not returned": (
        "stranded", "not (1, 0, 1)", lambda s: s.store("promoted", status=Status.EXPIRED),
    ),
    "a hold never ends": ("stranded", "with counts", lambda s: s.store("gone", status=Status.HELD)),
    "stock passes a line by": ("stranded", "'waiting'", Story.restock),
    "sold out with stock left": ("stranded", "'late'", Story.refuse_with_stock_left),
    "the line is jumped": ("unfair", "waits", lambda s: s.swap("promoted", "waiting")),
    "the lots are ignored": ("unfair", "ahead", lambda s: s.swap("paid", "gone")),
    "a latecomer goes first": ("unfair", "ahead", lambda s: s.swap("waiting", "late")),
    "an entry is left out": (
        "unfair", "not in the draw", lambda s: s.alter("waiting", was_entered=False),
    ),
}  # fmt: skip


def test_a_true_history_passes():
    assert Story().violations() == []


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_broken_promise_is_caught(name):
    kind, words, break_it = BREAKAGES[name]
    story = Story()

    break_it(story)

    assert any(found.kind == kind and words in found.detail for found in story.violations())
