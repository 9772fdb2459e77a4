"""Blocks and invitations, through the real store and loop."""

from datetime import timedelta

import pytest

from flashsale.accounts.blocks import block
from inventory.lines import Line
from orders.messages import Action
from sequencer import blocking
from sequencer.audit import audit
from tests.support.shoppers import new_shopper
from tests.support.writer import invite_buyers

MINUTE = timedelta(minutes=1)


@pytest.fixture(autouse=True)
def an_audit(writer):
    yield
    assert audit() == []


def outcomes(writer, *orders):
    return [(now := writer.read(order)).reason or now.status for order in orders]


def test_a_block_binds_an_order_that_is_already_queued(writer):
    sale = writer.create_sale({"42": 2})
    writer.send(*(orders := [writer.placing(sale, "42", buyer) for buyer in "ab"]))

    block(buyer="shop:a", by="tests")
    writer.settle()

    assert outcomes(writer, *orders) == ["blocked", "confirmed"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_block_voids_entries_and_waits_and_leaves_wins(writer, monkeypatch, restarts):
    monkeypatch.setattr(blocking, "BUYERS_PER_TURN", 1)
    bots = [new_shopper(f"{name}@bots.example") for name in "ab"]
    listed = writer.create_sale({"42": 1})
    drawn = writer.create_sale({"42": 1}, draw=True, opens_at=writer.now + MINUTE)
    won, waiting, honest = (writer.place(listed, "42", b, waitlist=True) for b in (*bots, "c"))
    entry = writer.place(drawn, "42", bots[0])

    block(domain="bots.example", by="tests")
    if restarts:
        writer.restart()
    writer.settle()

    assert outcomes(writer, won, waiting, entry) == ["confirmed", "blocked", "blocked"]
    writer.amend(won, Action.CANCEL)
    assert outcomes(writer, honest) == ["confirmed"]


def test_nobody_blocked_wins_even_before_their_orders_are_voided(writer, monkeypatch):
    monkeypatch.setattr(blocking.Blocker, "chores", lambda self: [])
    listed = writer.create_sale({"42": 0})
    held = writer.create_sale({"42": 1}, hold_seconds=30)
    drawn = writer.create_sale({"42": 1}, draw=True, opens_at=writer.now + MINUTE)
    orders = [writer.place(sale, "42", "a", waitlist=True) for sale in (listed, drawn, held)]

    block(buyer="shop:a", by="tests")
    writer.restock(listed, Line("42", 1))
    writer.advance(61)
    writer.amend(orders[2], Action.CONFIRM, payment_reference="late")

    assert outcomes(writer, *orders) == ["blocked", "blocked", "refund_due"]


def test_the_invited_buy_early_from_the_same_stock_and_within_the_same_limit(writer):
    early = writer.now + MINUTE
    sale = writer.create_sale({"42": 2}, early_opens_at=early, opens_at=early + MINUTE)
    invite_buyers(sale, "member")

    assert writer.place(sale, "42", "member").reason == "not_open"
    writer.advance(60)
    assert writer.place(sale, "42", "stranger").reason == "not_open"
    assert writer.place(sale, "42", "member").status == "confirmed"
    writer.advance(60)

    public = [writer.place(sale, "42", buyer) for buyer in ("member", "stranger", "third")]
    assert outcomes(writer, *public) == ["over_limit", "confirmed", "sold_out"]


def test_a_limit_holds_for_a_buyer_whose_early_and_public_orders_share_a_batch(writer):
    sale = writer.create_sale({"42": 9}, early_opens_at=writer.now - MINUTE)
    writer.place(sale, "42", "a")
    early = writer.placing(sale, "42", "a", at=sale.opens_at - MINUTE)

    writer.send(early, public := writer.placing(sale, "42", "a"))
    writer.settle()

    assert outcomes(writer, early, public) == ["not_open", "over_limit"]


def test_only_the_invited_buy_in_a_sale_that_is_for_them(writer):
    sale = writer.create_sale({"42": 2}, access="invited")
    invite_buyers(sale, "member")

    orders = [writer.place(sale, "42", buyer) for buyer in ("stranger", "member", "member")]

    assert outcomes(writer, *orders) == ["not_invited", "confirmed", "over_limit"]


def test_invited_entries_are_drawn_first(writer):
    terms = {"draw": True, "early_opens_at": writer.now, "opens_at": writer.now + MINUTE}
    sale = writer.create_sale({"42": 3}, **terms)
    invite_buyers(sale, "x", "y", "z")
    entries = [writer.place(sale, "42", buyer) for buyer in "abcdefghxyz"]

    writer.advance(61)

    assert outcomes(writer, *entries) == ["sold_out"] * 8 + ["confirmed"] * 3
