"""The pure book, with no database: one row for each line of the tables in docs/rules.md."""

import itertools
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from orders.messages import NEVER, Action, Amend, PlaceOrder, Status
from sequencer.book import commands, deadlines, holds, waiting
from sequencer.book.batch import Batch
from sequencer.book.placing import decide_in_turn
from sequencer.book.state import Book, Sale, Terms, Variant, WaitingList

NOW = datetime(2030, 1, 1, tzinfo=UTC)
INSTANT, MINUTE, HOUR = timedelta(microseconds=1), timedelta(minutes=1), timedelta(hours=1)
SOON = NOW + MINUTE


class Desk:
    """One sale and one long batch. Sizes 41 and 42 are one product, and the cap is another."""

    def __init__(self, stock=1, **terms):
        terms = {"opens_at": NOW - HOUR, "waitlist_limit": 100} | terms
        self.sale = Sale(1, Terms("sale", **terms))
        self.variants = {
            sku: Variant(pk, self.sale, sku, product, Decimal(10), False, stock, 0, 0)
            for pk, (sku, product) in enumerate([("41", 1), ("42", 1), ("cap", 2)])
        }
        self.shoe = self.variants["42"]
        self.batch = Batch(Book({1: self.sale}, {v.id: v for v in self.variants.values()}), NOW)
        self._ids = map(str, itertools.count())

    def place(self, buyer="a", quantity=1, sku="42", waitlist=False, at=NOW, max_price=None):
        buyer = buyer if ":" in buyer else f"shop:{buyer}"
        command = PlaceOrder(
            next(self._ids), self.variants[sku].id, buyer, quantity, waitlist, at, max_price
        )
        commands.run(self.batch, [command])
        return self.batch.changed[command.id]

    def amend(self, order, action, **details):
        commands.run(self.batch, [Amend(next(self._ids), order.id, action, NOW, "", **details)])
        return self.batch.amendments[-1][1]

    def pay(self, order, reference="first"):
        return self.amend(order, Action.CONFIRM, payment_reference=reference)

    def cancel(self, order, **details):
        return self.amend(order, Action.CANCEL, **details)

    def tick(self, at):
        self.batch.now = at
        deadlines.advance_clock(self.batch.book, at)
        waiting.serve(self.batch, self.sale)

    def expire(self, order):
        self.tick(order.expires_at)
        holds.expire(self.batch, order)
        waiting.serve(self.batch, self.sale)

    def change(self, add=0, **terms):
        self.shoe.available += add
        self.sale.terms = replace(self.sale.terms, **terms)
        waiting.look_again(self.sale)
        waiting.serve(self.batch, self.sale)

    def order_that_is(self, state):
        self.sale.terms = replace(self.sale.terms, hold=None if state == "unpaid" else MINUTE)
        if state == "entered":
            self.change(draw=True, opens_at=SOON)
        self.sale.restocking = state == "pending"
        quantity = 2 if state in ("waiting", "refused") else 1
        order = self.place(quantity=quantity, waitlist=state == "waiting")
        if state in ("paid", "refund_due", "refunded"):
            self.pay(order)
        if state in ("cancelled", "refund_due", "refunded"):
            self.cancel(order)
        if state == "refunded":
            self.amend(order, Action.REFUNDED)
        if state == "expired":
            self.expire(order)
        assert order.status == ("confirmed" if state in ("paid", "unpaid") else state)
        return order


def outcome(order):
    return order.reason or order.status


@pytest.mark.parametrize(
    ("terms", "order", "expected"),
    [
        ({}, {}, "confirmed"),
        ({"hold": MINUTE}, {}, "held"),
        ({"published": False, "closes_at": NOW}, {}, "withdrawn"),
        ({"archived": True}, {}, "withdrawn"),
        ({"closes_at": NOW, "pauses": ((NOW, NEVER),)}, {}, "closed"),
        ({"closes_at": NOW}, {"at": NOW - INSTANT}, "confirmed"),
        ({"opens_at": NOW}, {}, "confirmed"),
        ({"opens_at": NOW}, {"at": NOW - INSTANT}, "not_open"),
        ({"opens_at": SOON}, {"at": SOON}, "not_open"),  # the worker's clock is fast
        ({"opens_at": SOON, "draw": True}, {}, "entered"),
        ({"opens_at": SOON, "draw": True}, {"buyer": "account:1"}, "entered"),
        ({"opens_at": SOON, "draw": True}, {"buyer": "guest:1"}, "not_open"),
        ({"opens_at": SOON, "draw": True}, {"quantity": 2}, "over_limit"),
        ({"opens_at": SOON, "draw": True, "pauses": ((NOW, NEVER),)}, {}, "paused"),
        ({"opens_at": NOW, "draw": True}, {}, "pending"),
        ({"pauses": ((NOW, NEVER),)}, {"quantity": 2}, "paused"),
        ({"pauses": ((NOW, NEVER),)}, {"at": NOW - INSTANT}, "confirmed"),
        ({"pauses": ((NOW - MINUTE, NOW),)}, {"at": NOW - INSTANT}, "paused"),
        ({"pauses": ((NOW - MINUTE, NOW),)}, {}, "confirmed"),
        ({"stock": 0}, {"quantity": 2, "waitlist": True}, "over_limit"),
        ({"limit_per_buyer": None}, {"quantity": 2}, "sold_out"),
        ({"stock": 0}, {"waitlist": True}, "waiting"),
        ({}, {"max_price": Decimal(10)}, "confirmed"),
        ({}, {"max_price": Decimal("9.99"), "quantity": 2}, "price_changed"),
        ({"stock": 0}, {"max_price": Decimal(9), "waitlist": True}, "price_changed"),
        ({"opens_at": SOON, "draw": True}, {"max_price": Decimal(9)}, "price_changed"),
        ({"closes_at": NOW}, {"max_price": Decimal(9)}, "closed"),
        ({"stock": 0, "waitlist_limit": 0}, {"waitlist": True}, "sold_out"),
    ],
)
def test_the_first_rule_that_applies_decides_an_order(terms, order, expected):
    desk = Desk(**terms)
    before = desk.shoe.available

    assert outcome(desk.place(**order)) == expected
    assert before - desk.shoe.available == (expected in ("confirmed", "held"))


@pytest.mark.parametrize(
    ("terms", "second", "expected"),
    [
        ({}, {"sku": "41"}, "over_limit"),
        ({}, {"sku": "cap"}, "confirmed"),
        ({}, {"buyer": "account:a"}, "confirmed"),
        ({"limit_per_buyer": 2}, {"sku": "41"}, "confirmed"),
        ({"limit_per_buyer": 2}, {"quantity": 2}, "over_limit"),
        ({"sale_limit_per_buyer": 1}, {"sku": "cap"}, "over_limit"),
        ({"sale_limit_per_buyer": 1, "limit_per_buyer": None}, {}, "over_limit"),
        ({"draw": True, "opens_at": SOON, "limit_per_buyer": None}, {"sku": "41"}, "over_limit"),
        ({"draw": True, "opens_at": SOON, "sale_limit_per_buyer": 1}, {"sku": "cap"}, "entered"),
    ],
)
def test_limits_span_a_buyers_orders(terms, second, expected):
    desk = Desk(stock=5, **terms)
    desk.place()

    assert outcome(desk.place(**second)) == expected


@pytest.mark.parametrize(
    ("state", "counts"),
    {"held": True, "paid": True, "waiting": True, "refused": False, "expired": False,
     "cancelled": False, "refund_due": False}.items(),
)  # fmt: skip
def test_only_live_orders_count_towards_a_limit(state, counts):
    desk = Desk(limit_per_buyer=None)
    desk.order_that_is(state)
    desk.change(limit_per_buyer=1)

    assert outcome(desk.place(sku="41")) == ("over_limit" if counts else "held")


@pytest.mark.parametrize(
    ("state", "status", "payment", "sold"),
    [
        ("held", "confirmed", "kept", 1),
        ("unpaid", "confirmed", "kept", 1),
        ("paid", "confirmed", "refund_due", 1),
        ("expired", "confirmed", "kept", 1),
        ("waiting", "waiting", "refund_due", 0),
        ("entered", "entered", "refund_due", 0),
        ("refused", "refused", "refund_due", 0),
        ("pending", "refund_due", "refund_due", 0),
        ("cancelled", "refund_due", "refund_due", 0),
        ("refund_due", "refund_due", "refund_due", 0),
        ("refunded", "refund_due", "refund_due", 0),
    ],
)
def test_a_payment_buys_a_unit_or_is_owed_back_and_counts_once(state, status, payment, sold):
    desk = Desk(limit_per_buyer=None)
    order = desk.order_that_is(state)

    assert desk.pay(order, "new") == (payment == "kept")
    version = order.version
    assert desk.pay(order, "new") == (payment == "kept")

    assert (order.status, order.payments["new"], order.version) == (status, payment, version)
    assert (desk.shoe.available, desk.shoe.held, desk.shoe.sold) == (1 - sold, 0, sold)


@pytest.mark.parametrize(
    ("state", "by_buyer", "done", "status"),
    [
        ("held", True, True, "cancelled"),
        ("unpaid", True, True, "cancelled"),
        ("paid", True, False, "confirmed"),
        ("paid", False, True, "refund_due"),
        ("waiting", True, True, "cancelled"),
        ("entered", True, True, "cancelled"),
        ("expired", False, False, "expired"),
        ("refused", False, False, "refused"),
        ("pending", False, False, "pending"),
        ("cancelled", False, True, "cancelled"),
        ("refunded", False, True, "refunded"),
    ],
)
def test_a_cancellation_returns_what_the_order_had(state, by_buyer, done, status):
    desk = Desk(limit_per_buyer=None)
    order = desk.order_that_is(state)

    assert (desk.cancel(order, by_buyer=by_buyer), order.status) == (done, status)
    assert desk.shoe.available == (status != "confirmed")
    assert not desk.sale.waiting_lists


@pytest.mark.parametrize(("seen", "done"), [(Status.WAITING, False), (Status.HELD, True)])
def test_a_cancellation_for_one_status_leaves_an_order_that_has_moved_on(seen, done):
    desk = Desk(limit_per_buyer=None)
    order = desk.order_that_is("waiting")
    desk.change(add=1)

    assert desk.cancel(order, if_status=seen) == done
    assert order.status == ("cancelled" if done else "held")


@pytest.mark.parametrize(("price_at_draw", "owed"), [(30, 10), (5, 5)])
@pytest.mark.parametrize("stock", [1, 0])
def test_an_entry_pays_the_lower_of_the_prices_at_entering_and_drawing(stock, price_at_draw, owed):
    desk = Desk(stock, draw=True, opens_at=SOON)
    entry = desk.place(waitlist=True, max_price=Decimal(10))

    desk.shoe.price = Decimal(price_at_draw)
    decide_in_turn(desk.batch, entry)

    assert (entry.status, entry.price) == ("confirmed" if stock else "waiting", owed)


@pytest.mark.parametrize(
    "obstacle",
    [
        pytest.param(lambda desk: desk.place("b", 2), id="sold"),
        pytest.param(lambda desk: desk.place("b", 3, waitlist=True), id="someone waits"),
        pytest.param(
            lambda desk: (desk.change(limit_per_buyer=1), desk.place(sku="41")), id="over the limit"
        ),
        pytest.param(lambda desk: desk.change(archived=True), id="archived"),
        pytest.param(lambda desk: setattr(desk.shoe, "withdrawn", True), id="withdrawn"),
        pytest.param(lambda desk: setattr(desk.sale, "restocking", True), id="restocking"),
    ],
)
def test_a_late_payment_takes_nothing_that_another_has_a_claim_on(obstacle):
    desk = Desk(stock=2, limit_per_buyer=None)
    order = desk.order_that_is("expired")
    obstacle(desk)

    assert (desk.pay(order), order.status) == (False, "refund_due")


def test_a_payment_that_is_owed_back_never_buys_anything_later():
    desk = Desk(limit_per_buyer=None)
    order = desk.order_that_is("waiting")
    desk.pay(order, "early")
    desk.change(add=1)

    assert (desk.pay(order, "early"), order.status) == (False, "held")
    assert (desk.pay(order, "timely"), order.status) == (True, "confirmed")
    assert order.payments == {"early": "refund_due", "timely": "kept"}


def test_an_order_is_refunded_when_its_last_payment_is():
    desk = Desk()
    order = desk.order_that_is("refund_due")
    desk.pay(order, "second")

    for reference, done, status in [
        ("unknown", False, "refund_due"),
        ("first", True, "refund_due"),
        ("second", True, "refunded"),
    ]:
        assert desk.amend(order, Action.REFUNDED, payment_reference=reference) == done
        assert order.status == status


def test_a_hold_is_extended_up_to_its_cap_and_expires_only_then():
    desk = Desk(max_extension=3 * MINUTE)
    order = desk.order_that_is("held")

    for seconds, done, minutes in [(None, True, 2), (60, True, 3), (600, True, 4), (1, False, 4)]:
        assert desk.amend(order, Action.EXTEND, seconds=seconds) == done
        assert order.expires_at == NOW + minutes * MINUTE
    desk.tick(order.expires_at - INSTANT)
    holds.expire(desk.batch, order)
    assert order.status == "held"
    desk.expire(order)
    assert not desk.amend(order, Action.EXTEND)


@pytest.mark.parametrize(
    ("wanted", "added", "promoted"),
    [
        ([1, 1, 1], 2, [0, 1]),
        ([3, 1, 2], 2, [1]),
        ([3, 1, 2], 3, [0]),
        ([2, 2, 1, 1], 3, [0, 2]),
        ([1, 2, 1, 2], 4, [0, 1, 2]),
        ([5, 4, 3, 2], 2, [3]),
        ([2, 3], 1, []),
    ],
)
def test_stock_goes_to_the_first_waiting_who_can_use_it(wanted, added, promoted):
    desk = Desk(stock=0, limit_per_buyer=None)
    waiters = [desk.place(quantity=quantity, waitlist=True) for quantity in wanted]
    assert [order.place for order in waiters] == list(range(1, len(waiters) + 1))

    desk.change(add=added)

    assert [index for index, order in enumerate(waiters) if order.status == "confirmed"] == promoted


def test_a_promotion_does_not_search_the_list(monkeypatch):
    desk = Desk(stock=0, limit_per_buyer=None, waitlist_limit=2000)
    for quantity in [1] * 500 + list(range(2, 1000)):
        desk.place(quantity=quantity, waitlist=True)
    looks, head = [], WaitingList._head
    monkeypatch.setattr(WaitingList, "_head", lambda *asked: looks.append(1) or head(*asked))

    desk.change(add=500)

    assert desk.shoe.sold == 500
    assert len(looks) <= 3 * 500


@pytest.mark.parametrize(("promoted_hold", "given"), [(HOUR, HOUR), (INSTANT, MINUTE)])
def test_a_promoted_buyer_has_the_longer_hold(promoted_hold, given):
    desk = Desk(stock=0, hold=MINUTE, promoted_hold=promoted_hold)
    order = desk.place(waitlist=True)

    desk.change(add=1)

    assert (order.status, order.expires_at) == ("held", NOW + given)


def test_a_released_unit_passes_a_newcomer_in_the_same_batch():
    desk = Desk()
    winner, waiter = desk.place("a"), desk.place("b", waitlist=True)
    newcomer = PlaceOrder("new", desk.shoe.id, "shop:c", 1, False, NOW)

    commands.run(desk.batch, [Amend("cancel", winner.id, Action.CANCEL, NOW, ""), newcomer])

    assert (waiter.status, outcome(desk.batch.changed["new"])) == ("confirmed", "sold_out")


def test_a_full_list_has_room_again_when_someone_leaves():
    desk = Desk(stock=0, waitlist_limit=1)
    first = desk.place("a", waitlist=True)

    assert outcome(desk.place("b", waitlist=True)) == "sold_out"
    desk.cancel(first, by_buyer=True)
    assert desk.place("b", waitlist=True).place == 1


def test_a_list_ends_only_when_the_sale_has_closed_and_no_hold_is_left():
    desk = Desk(hold=HOUR, closes_at=SOON)
    first, second, third = (desk.place(buyer, waitlist=True) for buyer in "abc")

    desk.tick(SOON)
    desk.expire(first)
    assert (second.status, third.status) == ("held", "waiting")
    desk.pay(second)
    assert outcome(third) == "sold_out"


def test_a_pause_defers_a_promotion_but_not_the_expiry_that_allows_it():
    desk = Desk(hold=MINUTE)
    first, second = (desk.place(buyer, waitlist=True) for buyer in "ab")
    desk.change(pauses=((SOON, NEVER),))

    desk.expire(first)
    assert (first.status, second.status, desk.place("c").status) == (
        "expired",
        "waiting",
        "pending",
    )
    desk.change(pauses=())
    assert second.status == "held"


def test_the_chances_in_a_draw_do_not_depend_on_the_time_of_entry():
    seeds, wins = random.Random(6), Counter()
    entrants, units, draws = 20, 5, 1000
    for _ in range(draws):
        desk = Desk(units, draw=True, opens_at=SOON, draw_seed=seeds.randbytes(32).hex())
        entries = [desk.place(str(n), at=NOW - (entrants - n) * MINUTE) for n in range(entrants)]
        for entry in sorted(entries, key=lambda entry: entry.draw_rank):
            decide_in_turn(desk.batch, entry)
        wins.update(n for n, entry in enumerate(entries) if entry.status == "confirmed")

    chance = units / entrants
    variance = draws * chance * (1 - chance) * entrants / (entrants - 1)
    chi_squared = sum((wins[n] - draws * chance) ** 2 for n in range(entrants)) / variance
    assert wins.total() == draws * units
    assert chi_squared < 36.2  # which a fair draw exceeds once in 100, at 19 degrees of freedom
