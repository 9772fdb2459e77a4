"""A guest's orders follow them into their account."""

from datetime import timedelta

from flashsale.accounts.buyers import BuyerKind
from inventory.lines import Line
from orders.erasure import erase_buyer
from orders.messages import Adopt
from orders.models import Adoption, Order
from orders.sockets.buyers import standing_orders
from sequencer.audit import audit
from sequencer.store import adopting

GUEST, ACCOUNT = "guest:g", "account:1"


def adoption(writer, guest=GUEST):
    return Adopt(guest, ACCOUNT, writer.now)


def test_they_are_found_as_the_accounts_and_count_towards_its_limits(writer):
    sale = writer.create_sale({"41": 1, "42": 1})
    first = writer.place(sale, "42", GUEST)

    writer.send(adoption(writer), second := writer.placing(sale, "41", ACCOUNT))
    writer.send(adoption(writer))  # delivered again
    writer.settle()

    assert writer.read(second).reason == "over_limit"
    assert (writer.read(first).buyer_id, writer.read(first).version) == (ACCOUNT, 2)
    assert {order.id for order in Order.objects.of_buyer(ACCOUNT)} == {first.id, second.id}
    assert len(standing_orders([(sale.slug, ACCOUNT)])) == 2
    assert not Order.objects.of_buyer(GUEST)


def test_an_order_in_the_same_batch_follows_too(writer):
    sale = writer.create_sale({"42": 2})
    orders = [writer.placing(sale, "42", buyer) for buyer in (GUEST, ACCOUNT)]

    writer.send(orders[0], adoption(writer), orders[1])
    writer.settle()

    assert [writer.read(order).status for order in orders] == ["confirmed", "refused"]
    assert Order.objects.of_buyer(ACCOUNT).count() == 2


def test_waiting_and_pending_orders_keep_their_turns(writer):
    listed = writer.create_sale({"42": 0})
    drawn = writer.create_sale({"42": 1}, draw=True, opens_at=writer.now + timedelta(seconds=1))
    waiting = [writer.place(listed, "42", buyer, waitlist=True) for buyer in (GUEST, "other")]
    writer.now = drawn.opens_at
    writer.send(*(pending := [writer.placing(drawn, "42", buyer) for buyer in (GUEST, "other")]))
    writer.settle()

    writer.send(adoption(writer))
    writer.settle()
    writer.restock(listed, Line("42", 1))
    writer.advance(1)

    for order in (writer.read(waiting[0]), writer.read(pending[0])):
        assert (order.status, order.buyer_kind) == ("confirmed", BuyerKind.ACCOUNT)


def test_what_both_had_won_stays_and_erasing_the_account_erases_both(writer):
    sale = writer.create_sale({"42": 2})
    for buyer in (GUEST, ACCOUNT):
        writer.place(sale, "42", buyer)
    writer.send(adoption(writer))
    writer.settle()
    assert (writer.counts(sale, "42"), audit()) == ((0, 0, 2), [])

    erase_buyer(ACCOUNT)

    assert not Order.objects.filter(buyer=ACCOUNT)
    assert not Adoption.objects.exists()


def test_only_so_many_guests_are_kept_and_none_without_an_order(writer, monkeypatch):
    monkeypatch.setattr(adopting, "MAX_GUESTS_PER_ACCOUNT", 1)
    sale = writer.create_sale({"42": 0})
    for guest in ("guest:a", "guest:b"):
        writer.place(sale, "42", guest)

    for guest in ("guest:idle", "guest:a", "guest:b"):
        writer.send(adoption(writer, guest))
        writer.settle()

    assert list(Adoption.objects.values_list("guest", flat=True)) == ["guest:a"]
