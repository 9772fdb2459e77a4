import re
from decimal import Decimal

import pytest

from flashsale.accounts.blocks import blocked_buyers
from flashsale.accounts.models import Shopper
from flashsale.web.links import url_of
from flashsale.web.problems import unavailable
from orders.erasure import erase_buyer
from orders.messages import Action
from orders.models import Order
from orders.payments.models import Checkout
from orders.review import grouping
from orders.review.models import Group, Member
from orders.signals import card_learnt
from tests.backoffice.conftest import merchant, staff  # noqa: F401


@pytest.fixture
def writer(writer, monkeypatch):
    def amend_in_order(commands):
        writer.send(*commands)
        writer.settle()
        return True

    monkeypatch.setattr("orders.review.admin.amend_in_order", amend_in_order)
    monkeypatch.setattr(grouping, "ORDERS_AT_ONCE", 2)
    return writer


def account(email, network=""):
    return Shopper.objects.create(email=email, network=network).buyer


def groups(sale):
    while grouping.follow_orders():
        pass
    found = Group.objects.filter(sale=sale)
    assert all(group.size == group.members.count() for group in found)
    return {(group.kind, group.label): group.size for group in found}


def pay(writer, order, **payer):
    Checkout.objects.create(
        id=order.id, order_id=order.id, amount=Decimal(1), expires_at=writer.now, state="paid",
        payment_reference=order.id, **payer,
    )  # fmt: skip
    writer.amend(order, Action.CONFIRM, payment_reference=order.id)


def test_a_group_counts_the_buyers_of_one_sale_who_are_still_in_the_running(writer):
    sale = writer.create_sale({"42": 3}, limit_per_buyer=None)
    twice, once, waiting, refused = (account(f"{name}@bots.example", "n1") for name in "abcd")
    first, _, only = (writer.place(sale, "42", buyer) for buyer in (twice, twice, once))
    writer.place(sale, "42", waiting, 3, waitlist=True)
    writer.place(sale, "42", refused)
    writer.place(writer.create_sale({"42": 1}), "42", refused)
    assert groups(sale) == {("domain", "bots.example"): 3, ("network", "n1"): 3}

    writer.amend(first, Action.CANCEL)
    writer.amend(only, Action.CANCEL)

    assert groups(sale) == {("domain", "bots.example"): 2, ("network", "n1"): 2}


def test_spellings_of_a_postal_address_and_a_card_that_is_learnt_later_make_groups(writer):
    sale = writer.create_sale({"42": 3}, hold_seconds=600)
    orders = [writer.place(sale, "42", buyer) for buyer in "abc"]
    lines = [("Müllerstraße 1", ""), ("mullerstrasse-1.", "Flat 9"), ("Müllerstraße 11", "")]
    for order, (line1, line2) in zip(orders, lines, strict=True):
        pay(writer, order, line1=line1, line2=line2, postal_code="01067", country="DE")
    assert sorted(groups(sale).values()) == [1, 2]

    Checkout.objects.update(card_fingerprint="f1")
    for order in Order.objects.all():
        card_learnt.send(Checkout, order=order)

    assert groups(sale)["card", "f1"] == 3


def test_an_erased_buyer_leaves_nothing_behind(writer):
    sale = writer.create_sale({"42": 1}, hold_seconds=600)
    buyer = account("a@own.example")
    pay(writer, writer.place(sale, "42", buyer), line1="1 Road", card_fingerprint="f1")
    assert len(groups(sale)) == 3

    erase_buyer(buyer)

    assert (groups(sale), Member.objects.count()) == ({}, 0)
    assert Checkout.objects.get().card_fingerprint == ""


@pytest.fixture
def ring(writer):
    """Two of a ring have won, a third waits, and behind them waits someone honest."""
    sale = writer.create_sale({"42": 2})
    emails = ["a@ring.example", "b@ring.example", "c@ring.example", "d@honest.example"]
    orders = [writer.place(sale, "42", account(email), waitlist=True) for email in emails]
    groups(sale)
    return sale, orders, Group.objects.get(label="ring.example")


def test_block_and_cancel_spares_the_unticked_and_serves_the_next_in_line(writer, ring, merchant):  # noqa: F811
    sale, orders, group = ring
    page = merchant.get(url_of(Group, "changelist", sale=sale.pk)).text
    assert url_of(group) in page
    assert "honest.example" not in page
    page = merchant.get(url_of(group)).text
    assert "1 waiting" in page
    offered = re.findall(r'name="buyer" value="(.+?)"', page)
    spared, outsider = orders[1].buyer_id, orders[3].buyer_id
    ticked = {*offered, outsider} - {spared}

    done = merchant.post(url_of(group, "block_and_cancel"), {"buyer": list(ticked)}, follow=True)

    assert "Buyers blocked: 2." in done.text
    assert blocked_buyers() == {orders[0].buyer_id, orders[2].buyer_id}
    first, second, third, honest = (writer.read(order).status for order in orders)
    assert (first, second, honest) == ("cancelled", "confirmed", "confirmed")
    assert third in ("cancelled", "refused")  # the block alone voids a waiting place
    assert groups(sale)["domain", "ring.example"] == 1


def test_a_queue_that_is_away_is_not_reported_as_success(ring, merchant, monkeypatch):  # noqa: F811
    _, orders, group = ring

    def away(commands):
        raise unavailable("Away.")

    monkeypatch.setattr("orders.review.admin.amend_in_order", away)
    ticked = {"buyer": orders[0].buyer_id}

    done = merchant.post(url_of(group, "block_and_cancel"), ticked, follow=True)

    assert "not all orders are cancelled yet" in done.text


def test_staff_see_and_do_only_what_they_may(writer, ring, staff):  # noqa: F811
    sale, orders, group = ring
    for order in orders[:2]:
        pay(writer, order, line1="1 Secret Road")
    review, clerk = url_of(Group, "changelist", sale=sale.pk), staff("view_order")
    assert "not counted yet: 2." in clerk.get(review).text
    groups(sale)
    by_address = url_of(Group.objects.get(kind="address"))

    assert staff("view_sale").get(review).status_code == 403
    assert "Secret Road" not in clerk.get(f"{review}&kind=address").text
    assert clerk.get(by_address).status_code == 404
    assert "Secret Road" in staff("view_order", "view_checkout").get(by_address).text
    assert staff("change_order").post(url_of(group, "block_and_cancel")).status_code == 403
