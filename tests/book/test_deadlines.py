"""Openings, holds and draws through the real store and loop, on a clock that the test moves."""

import itertools
from datetime import timedelta
from decimal import Decimal
from functools import partial

import pytest
from django.core.exceptions import ValidationError

from inventory.changes import request_change
from inventory.copying import duplicate
from inventory.lines import Line
from inventory.models import Sale
from orders.messages import MAX_TIME_TO_QUEUE, Action, encode, encode_frame
from orders.worker.models import Worker
from sequencer import loop
from sequencer.audit import audit
from sequencer.book.batch import Batch

SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)


@pytest.fixture(autouse=True)
def short_turns_and_an_audit(writer, monkeypatch):
    monkeypatch.setattr(loop, "Batch", partial(Batch, turn_left=2))
    yield
    assert audit() == []


def outcomes(writer, *orders):
    return [(now := writer.read(order)).reason or now.status for order in orders]


def pay(writer, order, reference="card"):
    return writer.amend(order, Action.CONFIRM, payment_reference=reference)


def edit(sale, **terms):
    vars(sale).update(terms)
    sale.save()


def sale_with_draw(writer, stock, **terms):
    sale = writer.create_sale({"42": stock}, draw=True, opens_at=writer.now + MINUTE, **terms)
    Sale.objects.update(draw_seed="the same for every sale")
    edit(sale)
    return sale


def step_until_drawing(writer, sale):
    writer.now = sale.opens_at + SECOND
    while not sale.drawn_at:
        assert writer.sequencer.step(idle_seconds=0)
        sale.refresh_from_db()
    assert sale.orders.filter(status="entered").exists()


def by_position(sale):
    return list(sale.orders.order_by("position").values_list("buyer", "status"))


def test_the_window_is_judged_by_when_an_order_was_received(writer):
    opening = writer.now + MINUTE
    sale = writer.create_sale({"42": 2}, opens_at=opening, closes_at=opening + MINUTE)

    writer.advance(61)
    assert writer.place(sale, "42", "a", at=sale.opens_at - SECOND).reason == "not_open"
    writer.advance(61)
    assert writer.place(sale, "42", "a", at=sale.closes_at - SECOND).status == "confirmed"


@pytest.mark.parametrize(("rival", "status"), [(True, "refund_due"), (False, "confirmed")])
def test_a_late_payment_gets_the_unit_only_if_nobody_took_it(writer, rival, status):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    late = writer.place(sale, "42", "a")
    writer.advance(61)
    if rival:
        assert pay(writer, writer.place(sale, "42", "b"))

    assert pay(writer, late) is not rival
    assert outcomes(writer, late) == [status]
    assert writer.counts(sale, "42") == (0, 0, 1)


@pytest.mark.parametrize("cancels_before_expiry", range(4))
def test_a_unit_returns_once_however_many_things_end_its_hold(writer, cancels_before_expiry):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    order = writer.place(sale, "42", "a")
    cancels = [writer.amending(order, Action.CANCEL, by_buyer=n == 0) for n in range(3)]

    writer.send(*cancels[:cancels_before_expiry])
    writer.advance(61)
    writer.send(*cancels)
    writer.settle()

    assert outcomes(writer, order) == ["cancelled" if cancels_before_expiry else "expired"]
    assert (writer.read(order).version, writer.counts(sale, "42")) == (2, (1, 0, 0))


def test_a_payment_delivered_again_after_a_cancellation_changes_nothing(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    order = writer.place(sale, "42", "a")
    payment = writer.amending(order, Action.CONFIRM, payment_reference="card")
    writer.send(payment)
    writer.amend(order, Action.CANCEL)
    cancelled = writer.read(order)

    writer.restart()
    writer.send(payment)  # by the broker
    assert not pay(writer, order)  # by the shop

    assert (writer.read(order), cancelled.status) == (cancelled, "refund_due")
    assert writer.counts(sale, "42") == (1, 0, 0)


def test_a_first_payment_after_a_cancellation_is_owed_back(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    order = writer.place(sale, "42", "a")
    writer.amend(order, Action.CANCEL, by_buyer=True)

    assert not pay(writer, order)
    assert (outcomes(writer, order), writer.counts(sale, "42")) == (["refund_due"], (1, 0, 0))


def test_a_hold_expires_on_time_across_a_restart_and_goes_to_the_next_who_waits(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    waiters = [writer.place(sale, "42", buyer, waitlist=True) for buyer in "abc"]

    writer.advance(30)
    writer.restart()
    writer.advance(29.9)
    assert outcomes(writer, *waiters) == ["held", "waiting", "waiting"]
    writer.advance(0.7)

    assert outcomes(writer, *waiters) == ["expired", "held", "waiting"]
    assert writer.read(waiters[1]).expires_at == writer.now + timedelta(hours=12)
    assert writer.read(waiters[2]).place == 1


def test_a_timely_payment_counts_though_the_sequencer_returns_after_the_deadline(
    writer, monkeypatch
):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    order, waiter = (writer.place(sale, "42", buyer, waitlist=True) for buyer in "ab")
    monkeypatch.setattr(loop, "MAX_BATCH_BYTES", 1)  # so that the payment is several batches away
    for buyer in "cdefg":
        writer.send(writer.placing(sale, "42", buyer))
    writer.send(writer.amending(order, Action.CONFIRM, payment_reference="card"))

    writer.now += 10 * MINUTE
    writer.restart()
    writer.settle()

    assert outcomes(writer, order, waiter) == ["confirmed", "waiting"]


def test_queued_entries_are_all_drawn_ahead_of_every_later_order(writer, monkeypatch):
    sale = sale_with_draw(writer, 6)
    monkeypatch.setattr(loop, "MAX_BATCH_BYTES", 1)
    entries = [writer.placing(sale, "42", buyer) for buyer in "abcde"]
    writer.now += 2 * MINUTE
    later = [writer.placing(sale, "42", buyer) for buyer in "vwxyz"]
    for command in itertools.chain(*zip(later, entries, strict=True)):
        writer.send(command)

    writer.restart()
    writer.settle()

    assert outcomes(writer, *entries) == ["confirmed"] * 5
    assert outcomes(writer, *later) == ["confirmed"] + ["sold_out"] * 4
    assert [writer.read(order).position for order in later] == [6, 7, 8, 9, 10]


def test_neither_the_order_of_entry_nor_a_crash_halfway_changes_a_draw(writer):
    results = []
    for buyers, crashing in (("abcdefghi", False), ("ihgfedcba", False), ("abcdefghi", True)):
        sale = sale_with_draw(writer, 3, hold_seconds=1, promoted_hold_seconds=1)
        writer.send(*(writer.placing(sale, "42", buyer, waitlist=True) for buyer in buyers))
        step_until_drawing(writer, sale)
        while sale.orders.filter(status="entered").exists():
            if crashing:
                writer.now += MINUTE  # so that the first winners' holds are overdue
                writer.restart()
            for _ in range(2):  # after a restart, the first goes to a look at the waiting list
                writer.sequencer.step(idle_seconds=0)
        results.append(by_position(sale))
        edit(sale, archived=True)
        writer.advance(60)

    assert results[0] == results[1] == results[2]
    assert [status for _, status in results[0]] == ["held"] * 3 + ["waiting"] * 6


def test_stock_from_before_a_draw_is_in_it_and_stock_from_halfway_waits(writer):
    sale = sale_with_draw(writer, 0)
    writer.send(*(writer.placing(sale, "42", buyer) for buyer in "abcdefg"))
    writer.settle()

    request_change(sale, [Line("42", add=1)], by="tests")
    step_until_drawing(writer, sale)
    writer.restock(sale, Line("42", add=2))

    assert [status for _, status in by_position(sale)] == ["confirmed"] + ["refused"] * 6
    assert writer.counts(sale, "42") == (2, 0, 1)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("waitlist", [False, True])
@pytest.mark.parametrize("source", ["restocked", "cancelled", "expired"])
def test_units_that_come_during_a_pause_in_a_draw_pass_no_luckier_entry(
    writer, source, waitlist, restarts
):
    sale = sale_with_draw(writer, 1, hold_seconds=60)
    writer.send(*(writer.placing(sale, "42", buyer, waitlist=waitlist) for buyer in "abcdefg"))
    step_until_drawing(writer, sale)
    edit(sale, paused=True)

    if source == "restocked":
        writer.restock(sale, Line("42", add=1))
    elif source == "cancelled":
        writer.amend(sale.orders.get(status="held"), Action.CANCEL)
    else:
        writer.advance(61)
    if restarts:
        writer.restart()
    edit(sale, paused=False)
    writer.settle()

    later = [status for _, status in by_position(sale)][1:]
    assert later == (["held"] + ["waiting"] * 5 if waitlist else ["refused"] * 6)


def test_an_order_that_waited_for_its_sale_is_refused_if_the_price_rose_meanwhile(writer):
    sale = sale_with_draw(writer, 1)
    writer.now = sale.opens_at
    writer.send(order := writer.placing(sale, "42", "a", max_price=Decimal("19.90")))
    writer.settle()

    writer.restock(sale, Line("42", price=Decimal(199)))
    writer.restart()
    writer.advance(1)

    assert (outcomes(writer, order), writer.read(order).price) == (["price_changed"], 199)


def test_a_draw_waits_for_what_a_running_worker_has_yet_to_send(writer):
    sale = sale_with_draw(writer, 1)
    writer.now = sale.opens_at - SECOND
    entry = writer.placing(sale, "42", "a")
    Worker.objects.create(name="slow", backlog=0, open_sockets=0, reported_at=writer.now + MINUTE)

    writer.advance(5)
    assert Sale.objects.get().drawn_at is None
    writer.transport.send(encode_frame([encode(entry)], "slow", 1, sent_until=writer.now))
    writer.settle()

    assert outcomes(writer, entry) == ["confirmed"]
    assert sale.orders.get().draw_rank is not None


def test_a_silent_worker_is_awaited_only_while_it_could_still_answer_202(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=5)
    order = writer.place(sale, "42", "a")
    writer.transport.send(encode_frame([], "known only by its frames", 0, writer.now + 4 * SECOND))

    writer.advance(5 + MAX_TIME_TO_QUEUE.total_seconds())
    assert outcomes(writer, order) == ["held"]
    writer.advance(1)
    assert outcomes(writer, order) == ["expired"]


def test_an_entry_is_withdrawn_and_placed_again_for_another_size(writer):
    sale = writer.create_sale({"41": 1, "42": 1}, draw=True, opens_at=writer.now + MINUTE)
    first = writer.place(sale, "41", "a")
    assert writer.place(sale, "42", "a").reason == "over_limit"

    writer.amend(first, Action.CANCEL, by_buyer=True)
    second = writer.place(sale, "42", "a")
    writer.advance(61)

    assert outcomes(writer, first, second) == ["cancelled", "confirmed"]


def test_a_pause_defers_a_draw_whose_opening_is_frozen_only_once_drawn(writer):
    sale = sale_with_draw(writer, 1)
    entry = writer.place(sale, "42", "a")
    edit(sale, paused=True)
    writer.advance(120)
    assert outcomes(writer, entry) == ["entered"]

    edit(sale, paused=False, opens_at=sale.opens_at + SECOND)
    writer.settle()

    assert outcomes(writer, entry) == ["confirmed"]
    with pytest.raises(ValidationError, match="draw"):
        edit(sale, opens_at=writer.now + MINUTE)


def test_archiving_ends_entries_at_once_and_gives_nothing_of_the_seed_away(writer):
    sale = sale_with_draw(writer, 1)
    entries = [writer.place(sale, "42", buyer) for buyer in "abcdefg"]

    edit(sale, archived=True)
    writer.settle()

    assert outcomes(writer, *entries) == ["withdrawn"] * 7
    assert [writer.read(entry).position for entry in entries] == [1, 2, 3, 4, 5, 6, 7]
    assert Sale.objects.get().drawn_at is None


def test_an_order_behind_a_draw_is_answered_when_the_sale_is_unpublished(writer):
    sale = sale_with_draw(writer, 1)
    writer.now = sale.opens_at
    order = writer.placing(sale, "42", "a")
    writer.send(order)
    writer.settle()
    assert writer.read(order) is None

    edit(sale, published=False)
    writer.settle()

    assert outcomes(writer, order) == ["withdrawn"]


def test_another_sale_is_served_between_the_turns_of_a_draw(writer):
    other, sale = writer.create_sale({"42": 1}), sale_with_draw(writer, 1)
    writer.send(*(writer.placing(sale, "42", buyer) for buyer in "abcdefg"))
    step_until_drawing(writer, sale)

    writer.send(order := writer.placing(other, "42", "a"))
    writer.sequencer.step(idle_seconds=0)

    assert outcomes(writer, order) == ["confirmed"]
    assert sale.orders.filter(status="entered").exists()


def test_a_copy_of_a_sale_has_a_seed_of_its_own(writer):
    sale = sale_with_draw(writer, 1)

    assert duplicate(sale, slug="copy", by="tests").draw_seed != sale.draw_seed
