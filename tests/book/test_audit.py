import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F

from flashsale.accounts.models import Block
from inventory.models import LedgerEntry, Sale, Stock
from orders.messages import Action
from orders.models import Order, Payment, SaleTotals
from sequencer import audit as auditing
from sequencer.audit import audit
from tests.support.writer import Writer


@pytest.fixture
def sold(writer):
    """A sale with an order in most states, at positions 1 to 6."""
    sale = writer.create_sale({"41": 5, "42": 1}, slug="drop", hold_seconds=60)
    paid, owed, cancelled = (writer.place(sale, "41", buyer) for buyer in "abc")
    held = writer.place(sale, "42", "d")
    waiting = writer.place(sale, "42", "e", waitlist=True)
    refused = writer.place(sale, "42", "f")
    writer.amend(paid, Action.CONFIRM, payment_reference="first")
    writer.amend(cancelled, Action.CANCEL)
    writer.amend(owed, Action.CANCEL)
    writer.amend(owed, Action.CONFIRM, payment_reference="late")
    orders = {"paid": paid, "owed": owed, "held": held, "waiting": waiting, "refused": refused}
    return SimpleNamespace(sale=sale, **{name: order.id for name, order in orders.items()})


def edit(order_id, **fields):
    Order.objects.filter(pk=order_id).update(**fields)


def stock(sku):
    return Stock.objects.filter(variant__sku=sku)


def pay(order_id, status):
    Payment.objects.create(
        order_id=order_id, reference="stray", status=status, recorded_at="2030-01-01T00:00Z"
    )


DAMAGE = {
    "SKU '41' has 5 in total, but the ledger gives 6": lambda s: LedgerEntry.objects.filter(
        variant__sku="41"
    ).update(units=6),
    "SKU '41' has 2 sold, but its orders give 1": lambda s: stock("41").update(sold=2, available=3),
    "SKU '42' has 0 held, but its orders give 1": lambda s: stock("42").update(held=0, available=1),
    "SKU '42' has 0 available, but ledger and orders give -1": lambda s: edit(
        s.waiting, status="confirmed"
    ),
    "SKU '42' has no counts": lambda s: stock("42").delete(),
    "there are orders for variant 999, which is not in this sale": lambda s: edit(
        s.refused, variant_id=999
    ),
    "the tally has 1 orders as waiting, but there are 0": lambda s: edit(
        s.waiting, status="cancelled"
    ),
    "the tally's revenue is 19.900, but the orders give 19.910": lambda s: edit(
        s.paid, price="19.91"
    ),
    "6 positions were given out, but orders have 5": lambda s: Order.objects.filter(
        pk=s.refused
    ).delete(),
    "an order has position 7, but the last was 6": lambda s: edit(s.refused, position=7),
    "order {held} costs 19.900, but its buyer accepted 10.000": lambda s: edit(
        s.held, max_price=10
    ),
    "SKU '42' went to an entry of the draw although a luckier one had lost": lambda s: (
        edit(s.refused, draw_rank=1),
        edit(s.held, draw_rank=2),
    ),
    "order {waiting} is waiting, but its buyer is blocked": lambda s: Block.objects.create(
        kind="buyer", value="shop:e", created_at="2020-01-01T00:00Z"
    ),
    "buyer 'shop:f' is to be drawn first, but is not invited": lambda s: edit(
        s.refused, status="entered", draw_rank=-1
    ),
    "2 orders share position 1": lambda s: edit(s.refused, position=1),
    "order {held} is held, but has no position": lambda s: edit(s.held, position=None),
    "order {held} is held, but a payment for it was kept": lambda s: pay(s.held, "kept"),
    "order {paid} has 2 kept payments": lambda s: pay(s.paid, "kept"),
    "order {owed} is refund_due, but no payment is owed back": lambda s: Payment.objects.filter(
        order=s.owed
    ).delete(),
    "order {owed} is refunded, but no payment was refunded": lambda s: edit(
        s.owed, status="refunded"
    ),
    "order {owed} is refunded, but a payment is still owed back": lambda s: edit(
        s.owed, status="refunded"
    ),
    "order {owed} is cancelled, but a payment is still owed back": lambda s: edit(
        s.owed, status="cancelled"
    ),
    "buyer 'shop:a' has 2 units of 'Runner', but the limit is 1": lambda s: edit(
        s.waiting, buyer="shop:a"
    ),
    "buyer 'shop:a' has 2 units of the whole sale, but the limit is 1": lambda s: (
        Sale.objects.update(limit_per_buyer=None, sale_limit_per_buyer=1),
        edit(s.held, buyer="shop:a"),
    ),
}


@pytest.mark.parametrize("mismatch", DAMAGE)
def test_each_mismatch_is_named(sold, mismatch):
    assert audit() == []

    DAMAGE[mismatch](sold)

    assert f"drop: {mismatch.format(**vars(sold))}" in audit()


def test_the_command_fails_on_a_mismatch_in_the_sales_that_it_was_asked_about(sold, writer, capsys):
    writer.create_sale({"43": 1}, slug="sound")
    SaleTotals.objects.update(revenue=0)

    call_command("audit", sale="sound")
    assert "agree" in capsys.readouterr().out
    with pytest.raises(CommandError) as failure:
        call_command("audit")
    assert failure.value.returncode == 1
    assert capsys.readouterr().out.startswith("drop: the tally's revenue")
    with pytest.raises(CommandError, match="no sale 'nope'"):
        call_command("audit", sale="nope")


def test_a_flood_of_mismatches_is_cut_short_and_says_so(sold, monkeypatch):
    monkeypatch.setattr(auditing, "MAX_NAMED", 2)
    LedgerEntry.objects.update(units=F("units") + 1)

    assert audit()[2:] == ["drop: there are more of this kind than these 2"]


def test_a_purge_excuses_missing_refusals_and_nothing_else(sold):
    Sale.objects.update(purged_at=sold.sale.opens_at)

    Order.objects.filter(status="refused").delete()
    assert audit() == []
    Order.objects.filter(pk=sold.waiting).delete()
    assert "drop: 5 positions were given out, but orders have 4" in audit()


def test_an_erased_buyer_is_no_mismatch(sold):
    edit(sold.paid, buyer="guest:erased-1")

    assert audit() == []


def test_a_lowered_limit_binds_only_those_who_order_afterwards(writer):
    sale = writer.create_sale({"42": 5}, limit_per_buyer=2)
    order = writer.place(sale, "42", "a", 2)

    sale.limit_per_buyer = 1
    sale.save()
    assert audit() == []
    edit(order.id, received_at=sale.limits_changed_at + timedelta(minutes=1))
    assert len(audit()) == 1


def test_on_sqlite_it_sees_one_moment_and_lets_the_writer_go_on(transactional_db, monkeypatch):
    writer = Writer()
    sale = writer.create_sale({"42": 5})
    recount = auditing.recount

    def sell():
        writer.place(sale, "42", "a")
        connection.close()

    def recount_then_sell(sale):
        counted = recount(sale)
        seller = threading.Thread(target=sell)
        seller.start()
        seller.join()
        return counted

    monkeypatch.setattr(auditing, "recount", recount_then_sell)

    assert audit() == []
    assert writer.counts(sale, "42") == (4, 0, 1)


def test_it_finds_nothing_wrong_with_a_sale_that_is_selling(shop):
    sale = shop.create_sale({"42": 1_000_000}, limit_per_buyer=None)
    auditor = shop.spawn("audit", "audit", "--sale", sale)

    while auditor.is_running():
        shop.place(sale, "42", "a", wait=0).raise_for_status()

    assert auditor.stop() == 0, auditor.output()
    assert shop.stock(sale)["42"]["sold"] > 0
