"""One sale's trouble stays its own, and loses nothing."""

from contextlib import closing

import pytest

from inventory.catalogue import Catalogue
from inventory.lines import Line
from inventory.models import Stock
from orders.messages import Action
from orders.models import Order, SaleTotals, Tally, claim_key
from orders.notifications.models import Delivery, Endpoint
from sequencer.audit import audit
from sequencer.book import placing
from sequencer.models import DeferredCommand, ParkedCommand
from sequencer.store.loader import Loader
from tests.support.services import eventually
from tests.support.tampering import refusing


def statuses(writer, *orders):
    return [stored.status if (stored := writer.read(order)) else "pending" for order in orders]


def paying(writer, order):
    return writer.amending(order, Action.CONFIRM, payment_reference="card")


def settle_anew(writer):
    """As once the time for which a chore is put off has passed."""
    writer.restart()
    writer.settle()


def test_a_waiting_order_that_cannot_be_written_holds_up_its_own_sale_alone(writer, monkeypatch):
    troubled, other = writer.create_sale({"42": 0}), writer.create_sale({"42": 20})
    stuck = writer.place(troubled, "42", "first", waitlist=True)
    loaded, load = [], Loader._load_sale
    monkeypatch.setattr(Loader, "_load_sale", lambda self, pk: loaded.append(pk) or load(self, pk))

    with refusing("UPDATE ON orders_order", "OLD.status = 'waiting'"):
        writer.restock(troubled, Line("42", 2))
        writer.send(*(orders := [writer.placing(other, "42", f"b-{n}") for n in range(20)]))
        writer.settle()
        assert statuses(writer, *orders) == ["confirmed"] * 20
        assert loaded == [troubled.pk]

        writer.send(late := writer.placing(troubled, "42", "late"))
        writer.settle()
        assert statuses(writer, stuck, late) == ["waiting", "pending"]

    settle_anew(writer)
    assert statuses(writer, stuck, late) == ["confirmed", "confirmed"]
    assert not ParkedCommand.objects.exists()


def test_a_hold_that_cannot_be_written_stops_no_expiry_in_another_sale(writer):
    sales = [writer.create_sale({"42": 1}, hold_seconds=60) for _ in range(2)]
    holds = [writer.place(sale, "42", "a") for sale in sales]

    with refusing("UPDATE ON orders_order", f"OLD.sale_id = {sales[0].pk}"):
        writer.advance(61)

    assert statuses(writer, *holds) == ["held", "expired"]


def test_orders_for_stock_that_cannot_be_written_keep_their_turn(writer):
    troubled, other = writer.create_sale({"42": 1}), writer.create_sale({"42": 1})
    orders = [writer.placing(sale, "42", buyer) for buyer in "ab" for sale in (troubled, other)]

    with refusing("UPDATE ON inventory_stock", f"OLD.variant_id = {orders[0].variant_id}"):
        writer.send(*orders)
        writer.settle()
    assert statuses(writer, *orders) == ["pending", "confirmed", "pending", "refused"]

    settle_anew(writer)
    assert statuses(writer, *orders) == ["confirmed", "confirmed", "refused", "refused"]


def test_a_healthy_sale_in_a_failed_batch_decides_as_it_would_have(writer):
    troubled, other = writer.create_sale({"42": 1}), writer.create_sale({"42": 9}, hold_seconds=60)
    lapsed = writer.place(other, "42", "late")
    writer.advance(61)
    stuck, new = writer.placing(troubled, "42", "a"), writer.placing(other, "42", "a")

    with refusing("UPDATE ON inventory_stock", f"OLD.variant_id = {stuck.variant_id}"):
        writer.send(stuck, new, paying(writer, new), paying(writer, lapsed))
        writer.settle()

    assert statuses(writer, stuck, new, lapsed) == ["pending", "confirmed", "confirmed"]


def test_a_troubled_sales_deadlines_wait_for_the_commands_that_it_has_deferred(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    held, rival = (writer.place(sale, "42", buyer, waitlist=True) for buyer in "ab")

    with refusing("UPDATE ON inventory_stock"):
        writer.send(paying(writer, held))
        writer.settle()
    writer.advance(61)
    assert statuses(writer, held, rival) == ["held", "waiting"]

    settle_anew(writer)
    assert statuses(writer, held, rival) == ["confirmed", "waiting"]
    assert not DeferredCommand.objects.exists()


def test_orders_go_on_once_a_deleted_row_of_stock_is_put_back(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=60)
    held, next_up = (writer.place(sale, "42", buyer, waitlist=True) for buyer in "ab")
    row = Stock.objects.get()
    Stock.objects.all().delete()
    writer.restart()
    writer.advance(61)

    row.save()
    writer.advance(1)

    assert statuses(writer, held, next_up) == ["expired", "held"]


def test_a_variant_without_its_row_of_stock_stops_nothing_else(writer):
    sale = writer.create_sale({"41": 2, "42": 2}, hold_seconds=60)
    held, other = writer.place(sale, "41", "a"), writer.place(sale, "42", "b")
    Stock.objects.filter(variant__sku="41").delete()
    writer.restart()

    writer.send(writer.placing(sale, "41", "c"), writer.amending(held, Action.CANCEL))
    assert writer.place(sale, "42", "d").status == "held"
    assert ParkedCommand.objects.count() == 2
    assert writer.restock(sale, Line("41", 5)).status == "refused"
    writer.advance(61)
    assert statuses(writer, other) == ["expired"]
    (catalogue := Catalogue()).apply(catalogue.fetch())
    assert "42" in catalogue.listings[sale.slug].items


@pytest.mark.parametrize("mistake", [KeyError, ValueError, ZeroDivisionError])
def test_a_programming_error_parks_nothing_and_loses_nothing(writer, monkeypatch, caplog, mistake):
    def fail(*_):
        raise mistake

    sale = writer.create_sale({"42": 2})
    with monkeypatch.context() as patch:
        patch.setattr(placing, "win", fail)
        writer.send(first := writer.placing(sale, "42", "a"))
        writer.settle()
        writer.send(second := writer.placing(sale, "42", "b"))
        writer.settle()
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [mistake]

    settle_anew(writer)
    assert statuses(writer, first, second) == ["confirmed", "confirmed"]
    assert not ParkedCommand.objects.exists()


def test_an_order_changes_together_with_its_messages_or_not_at_all(writer):
    sale = writer.create_sale({"42": 2}, hold_seconds=60)
    held = writer.place(sale, "42", "a")
    Endpoint.objects.create(url="https://shop.example/hook")

    with refusing("INSERT ON notifications_delivery"):
        writer.send(new := writer.placing(sale, "42", "b"))
        writer.settle()
        writer.send(writer.amending(held, Action.CANCEL))
        writer.settle()
    assert statuses(writer, held, new) == ["held", "pending"]

    settle_anew(writer)
    assert set(Delivery.objects.values_list("order_id", "event")) == {
        (new.id, "order.held"),
        (held.id, "order.cancelled"),
    }


@pytest.mark.parametrize("deleted", [[Tally], [Tally, SaleTotals]])
def test_positions_go_on_when_the_dashboards_rows_are_deleted(writer, deleted):
    sale = writer.create_sale({"42": 2})
    for buyer in "abc":
        writer.place(sale, "42", buyer)
        writer.advance(1)

    for model in deleted:
        assert model.objects.all().delete()[0]
    assert writer.place(sale, "42", "d").position == 4
    writer.restart()

    assert writer.place(sale, "42", "e").position == 5
    assert audit() == []


def test_a_buyers_claims_are_read_through_their_index_and_in_one_sale_alone(writer):
    unlimited = writer.create_sale({"42": 9}, limit_per_buyer=None)
    limited = writer.create_sale({"42": 9})
    writer.place(unlimited, "42", "a")
    writer.amend(writer.place(limited, "42", "a"), Action.CANCEL)
    live = writer.place(limited, "42", "a")

    claims = Order.objects.claiming([claim_key(limited.pk, "shop:a")])

    assert [order.id for order in claims] == [live.id]
    assert "USING INDEX order_claims" in claims.explain()


def test_locks_that_others_hold_on_one_sale_stop_no_other(site):
    locked, other = (site.create_sale({"42": 2}, hold_seconds=600) for _ in range(2))
    locked_id = f"(SELECT id FROM inventory_sale WHERE slug = '{locked}')"
    variant_id = f"(SELECT id FROM inventory_variant WHERE sale_id = {locked_id})"
    epoch = site.epoch()

    with closing(site.connect()) as admin:
        admin.execute(f"BEGIN; SELECT FROM inventory_sale WHERE id = {locked_id} FOR UPDATE")
        assert site.place(locked, "42", "a").json()["status"] == "held"
        admin.execute(f"SELECT FROM inventory_stock WHERE variant_id = {variant_id} FOR UPDATE")
        [held_up] = site.accept(locked, [1])
        assert site.place(other, "42", "a").json()["status"] == "held"
        eventually(lambda: "has a lock on it" in site.logged(site.sequencer))

    assert site.read(held_up)["status"] == "held"
    assert site.epoch() == epoch
