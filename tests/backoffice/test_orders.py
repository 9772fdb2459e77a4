import csv
from io import StringIO

import pytest
from django.urls import reverse

from flashsale.accounts.models import Shopper
from flashsale.web.links import url_of
from inventory.lines import Line
from orders.admin.orders import OrderAdmin
from orders.erasure import purge_some
from orders.messages import Action
from orders.models import Order, Payment
from orders.payments.models import Checkout
from sequencer.audit import audit
from tests.support.shoppers import new_shopper


def row(document):
    return Order.objects.get(pk=document.id)


def listed(client, **query):
    page = client.get(url_of(Order, "changelist", **query))
    return [order.id for order in page.context["cl"].result_list]


def exported(client, **query):
    response = client.get(reverse("admin:orders_order_export"), query)
    return list(csv.DictReader(StringIO(b"".join(response).decode("utf-8-sig"))))


def pay_with_stripe(writer, order, reference, **payer):
    writer.amend(order, Action.CONFIRM, payment_reference=reference)
    Checkout.objects.create(
        id=reference,
        order_id=order.id,
        state="paid",
        amount=1,
        expires_at=writer.now,
        payment_reference=reference,
        **payer,
    )


def test_orders_are_found_by_id_buyer_email_and_payment_reference(merchant, writer):
    sale = writer.create_sale({"S": 9}, hold_seconds=60)
    by_shop, guest = writer.place(sale, "S", "customer 7"), writer.place(sale, "S", "guest:x")
    signed_in = writer.place(sale, "S", new_shopper("ann@example.com"))
    pay_with_stripe(writer, guest, "pi_123", email="bob@example.com")

    for term, order in {
        by_shop.id.upper(): by_shop,
        by_shop.id[:12]: by_shop,
        " customer 7 ": by_shop,
        "shop:customer 7": by_shop,
        "Ann+drop@example.com": signed_in,
        "BOB@example.com": guest,
        "pi_123": guest,
    }.items():
        assert listed(merchant, q=term) == [order.id], term
    assert listed(merchant, q="nobody@example.com") == []
    assert listed(merchant, q="pi_123", sale=sale.pk, status="confirmed") == [guest.id]
    assert listed(merchant, q="pi_123", status="held") == []
    assert listed(merchant, q="pi_123", sale=writer.create_sale({"S": 1}).pk) == []


def test_pages_follow_each_other_through_every_filter(merchant, writer, monkeypatch):
    monkeypatch.setattr(OrderAdmin, "list_per_page", 2)
    sales = [writer.create_sale({"S": 2}) for _ in range(2)]
    for number in range(9):
        writer.place(sales[number % 2], "S", f"buyer-{number}")
    sale = {"sale": sales[0].pk}

    for query in ({}, sale, {"status": "refused"}, sale | {"status": "refused"}):
        seen, address = [], url_of(Order, "changelist", **query)
        while address:
            page = merchant.get(address).context["cl"]
            seen += page.result_list
            address = page.older and url_of(Order, "changelist") + page.older
        assert seen == list(Order.objects.filter(**query).order_by("-change")), query


@pytest.mark.parametrize(
    "query",
    [{"sale": "x"}, {"sale": "9" * 30}, {"before": "x"}, {"status": "\0"}, {"q": "\0"}, {"o": "3"}],
)
def test_a_mangled_address_gets_a_page(merchant, writer, query):
    assert merchant.get(url_of(Order, "changelist"), query, follow=True).status_code == 200


def test_a_paid_order_that_is_cancelled_is_owed_back_until_marked(merchant, writer, press):
    sale = writer.create_sale({"S": 1}, hold_seconds=60)
    order = row(writer.place(sale, "S", "ann"))
    refunds = url_of(Payment, "changelist")

    press(order, "mark_paid", reference="transfer-1")
    assert "The order is paid" in press(order, "mark_paid", reference="transfer-1")
    assert writer.counts(sale, "S") == (0, 0, 1)
    assert "transfer-1" not in merchant.get(refunds).text

    press(order, "cancel", **{f"status-{order.id}": "confirmed"})
    assert (row(order).status, writer.counts(sale, "S")) == ("refund_due", (1, 0, 0))
    assert "transfer-1" in merchant.get(refunds).text
    assert "One payment is owed back" in merchant.get(reverse("admin:index")).text

    press(order, "mark_refunded", reference="transfer-1")
    assert row(order).status == "refunded"
    assert "transfer-1" not in merchant.get(refunds).text
    assert set(order.amendments.values_list("by", flat=True)) == {"admin"}


def test_ticked_orders_are_cancelled_after_a_question(merchant, writer):
    sale = writer.create_sale({"S": 3})
    ids = [writer.place(sale, "S", buyer).id for buyer in "abcd"]
    action = {"action": "cancel_selected", "_selected_action": ids[1:], "select_across": "1"}

    question = merchant.post(url_of(Order, "changelist"), action | {"index": 0})
    assert writer.counts(sale, "S") == (0, 0, 3)

    answer = action | {name: value for name, value in question.context["hidden"] if "-" in name}
    page = merchant.post(url_of(Order, "changelist"), answer, follow=True)
    assert writer.counts(sale, "S") == (2, 0, 1)
    assert "it has ended, or has changed since you looked. (1/3)" in page.text


def test_an_order_that_wins_while_the_question_is_open_is_not_cancelled(merchant, writer, press):
    sale = writer.create_sale({"S": 0})
    order = row(writer.place(sale, "S", "ann", waitlist=True))
    answer = dict(merchant.get(url_of(order, "cancel")).context["hidden"])

    writer.restock(sale, Line("S", 1))

    assert "has changed since you looked" in press(order, "cancel", **answer)
    assert row(order).status == "confirmed"


def test_no_form_writes_or_deletes_an_order(merchant, writer):
    order = row(writer.place(writer.create_sale({"S": 1}), "S", "ann"))

    assert merchant.post(url_of(order), {"status": "cancelled"}).status_code == 405
    assert merchant.post(url_of(order, "delete"), {"post": "yes"}).status_code == 403
    assert merchant.get(url_of(Order, "add")).status_code == 403


def test_the_export_has_the_filtered_orders_in_the_time_of_the_sale(merchant, writer):
    sale = writer.create_sale({"S": 2}, limit_per_buyer=2, time_zone="Asia/Shanghai")
    won = writer.place(sale, "S", new_shopper("ann@example.com"), 2)
    writer.amend(won, Action.CONFIRM, payment_reference="transfer-1")
    writer.place(sale, "S", "late")
    writer.place(writer.create_sale({"S": 1}), "S", "elsewhere")

    [line] = exported(merchant, sale=sale.pk, status="confirmed")

    assert (line["order"], line["sku"], line["total"]) == (won.id, "S", "39.80")
    assert (line["email"], line["payment_references"]) == ("ann@example.com", "transfer-1")
    assert line["received"].endswith("+08:00")
    assert len(exported(merchant)) == 3


def test_no_cell_of_the_export_can_become_a_formula(merchant, writer):
    sale = writer.create_sale({"=S": 9})
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1+1"]
    for name in names:
        writer.place(sale, "=S", name)

    lines = exported(merchant)

    assert [line["buyer"] for line in lines] == [f"'{name}" for name in names]
    assert lines[0]["sku"] == "'=S"


def test_only_an_archived_sales_unpaid_refusals_are_purged(writer, press, monkeypatch):
    monkeypatch.setattr("orders.erasure.PIECE", 2)
    sale, other = writer.create_sale({"S": 1}), writer.create_sale({"S": 0})
    won, paid, *_ = (writer.place(sale, "S", buyer) for buyer in "abcdefg")
    writer.amend(paid, Action.CONFIRM, payment_reference="all-the-same")
    elsewhere = writer.place(other, "S", "a")
    assert "Only an archived sale" in press(sale, "purge")
    assert Order.objects.count() == 8

    press(sale, "archive")
    press(sale, "purge")
    while purge_some():
        pass

    assert set(Order.objects.values_list("id", flat=True)) == {won.id, paid.id, elsewhere.id}
    assert audit() == []


def test_an_erased_buyer_leaves_orders_and_nothing_personal(merchant, writer, press, monkeypatch):
    monkeypatch.setattr("orders.erasure.PIECE", 2)
    sale, ann = writer.create_sale({"S": 5}), new_shopper("ann@example.com")
    won, *_ = (writer.place(sale, "S", ann) for _ in range(3))
    pay_with_stripe(writer, won, "pi_1", email="ann@example.com", name="Ann", city="Oslo")
    other = writer.place(sale, "S", "bob")

    page = press(row(won), "erase_buyer")

    assert "ann@example.com" not in page + str(exported(merchant))
    assert listed(merchant, q="ann@example.com") == listed(merchant, q=ann) == []
    assert not Order.objects.filter(buyer=ann).exists()
    assert not Shopper.objects.filter(email="ann@example.com").exists()
    assert Checkout.objects.values_list("name", "city").get() == ("", "")
    assert (row(won).status, row(other).buyer) == ("confirmed", "shop:bob")
    assert audit() == []


def test_a_buyer_is_not_erased_with_an_order_under_way_or_money_owed(writer, press):
    held = writer.place(writer.create_sale({"S": 1}, hold_seconds=60), "S", "ann")
    assert "Cancel it first" in press(row(held), "erase_buyer")

    writer.amend(held, Action.CONFIRM, payment_reference="transfer-1")
    writer.amend(held, Action.CANCEL)

    assert "Refund it first" in press(row(held), "erase_buyer")
    assert row(held).buyer == "shop:ann"
