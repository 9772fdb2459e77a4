import csv
from decimal import Decimal
from unittest.mock import Mock

import pytest
from django.contrib.auth.models import Permission, User
from django.urls import reverse
from django.utils import timezone

from orders.messages import Action
from orders.payments import settling
from orders.payments.models import Checkout
from orders.signals import erasing_buyer
from tests.support.shoppers import new_shopper

LIST = "/admin/payments/checkout/"


@pytest.fixture
def sale(writer):
    return writer.create_sale({"42": 10}, hold_seconds=300, currency="EUR")


def paid_with_stripe(writer, sale, buyer, **fields):
    order = writer.place(sale, "42", buyer)
    writer.amend(order, Action.CONFIRM, payment_reference=f"pi_{buyer}")
    payer = {"name": buyer, "email": f"{buyer}@example.com", "city": "Köln", "country": "DE"}
    Checkout.objects.create(
        id=f"cs_{buyer}",
        order_id=order.id,
        amount=Decimal("24.80"),
        currency="EUR",
        expires_at=timezone.now(),
        payment_reference=f"pi_{buyer}",
        **{"state": "paid"} | payer | fields,
    )
    return order


def to_ship(client, sale):
    return client.get(reverse("admin:payments_checkout_to_ship", args=[sale.pk]))


def test_the_list_to_ship_has_what_is_paid_and_still_stands(writer, sale, admin_client):
    paid = paid_with_stripe(writer, sale, "a", name="=1+1")
    writer.amend(paid, Action.CONFIRM, payment_reference="pi_twice")
    writer.amend(paid_with_stripe(writer, sale, "cancelled"), Action.CANCEL)
    writer.place(sale, "42", "unpaid")
    paid_with_stripe(writer, writer.create_sale({"42": 1}), "elsewhere")
    by_hand = writer.place(sale, "42", new_shopper("b@example.com"))
    writer.amend(by_hand, Action.CONFIRM, payment_reference="cash")

    text = to_ship(admin_client, sale).getvalue().decode("utf-8-sig")

    columns = ["name", "city", "e-mail", "SKU", "size", "quantity", "amount", "payment reference"]
    assert [[row[name] for name in columns] for row in csv.DictReader(text.splitlines())] == [
        ["'=1+1", "Köln", "a@example.com", "42", "42", "1", "24.80", "pi_a"],
        ["", "", "b@example.com", "42", "42", "1", "19.90", "cash"],
    ]


def test_the_list_to_ship_takes_both_permissions(sale, client):
    clerk = User.objects.create(username="clerk", is_staff=True)
    client.force_login(clerk, "django.contrib.auth.backends.ModelBackend")

    def status_with(*codenames):
        clerk.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        return to_ship(client, sale).status_code

    assert status_with("view_order") == status_with("view_checkout") == 403
    assert status_with("view_order", "view_checkout") == 200


@pytest.mark.parametrize("term", ["A@Example.com", "pi_a"])
def test_a_payment_and_its_order_are_found_by_email_or_reference(writer, sale, admin_client, term):
    order = paid_with_stripe(writer, sale, "a")
    other = paid_with_stripe(writer, sale, "b")

    checkouts = admin_client.get(LIST, {"q": term}).context["cl"].result_list
    orders = admin_client.get(reverse("admin:orders_order_changelist"), {"q": term}, follow=True)

    assert [checkout.pk for checkout in checkouts] == ["cs_a"]
    assert "Köln" in admin_client.get(f"{LIST}cs_5Fa/change/").text
    assert order.id in orders.text
    assert other.id not in orders.text


def test_only_what_is_unfinished_is_tried_again(writer, sale, admin_client):
    paid_with_stripe(writer, sale, "a", state="refunding", attempts=13)
    paid_with_stripe(writer, sale, "b", state="refunded")

    admin_client.post(LIST, {"action": "try_again", "_selected_action": ["cs_a", "cs_b"]})

    assert Checkout.objects.values_list("pk", "attempts").get(due_at__isnull=False) == ("cs_a", 0)


def test_asking_again_during_an_attempt_is_not_put_off(writer, sale, admin_client, monkeypatch):
    paid_with_stripe(writer, sale, "a", state="refunding", attempts=5)

    def still_pending(checkout):
        admin_client.post(LIST, {"action": "try_again", "_selected_action": [checkout.pk]})
        return False

    monkeypatch.setitem(settling.STEPS, "refunding", still_pending)
    monkeypatch.setattr(settling, "connection", Mock())  # the test's own must stay open
    settling._look_after(Checkout.objects.get())

    assert Checkout.objects.get().due_at <= timezone.now()


def test_erasing_a_buyer_keeps_the_payment_and_nothing_of_the_payer(writer, sale):
    order = paid_with_stripe(writer, sale, "a")
    paid_with_stripe(writer, sale, "b")

    erasing_buyer.send(None, buyer="shop:a", order_ids=[order.id])

    assert [(c.payment_reference, c.name, c.email, c.address) for c in Checkout.objects.all()] == [
        ("pi_a", "", "", ""),
        ("pi_b", "b", "b@example.com", "Köln, DE"),
    ]


def test_only_a_failed_refund_can_be_marked_as_given_back(writer, sale, admin_client):
    paid_with_stripe(writer, sale, "a", state="refund_failed")
    paid_with_stripe(writer, sale, "b")

    admin_client.post(LIST, {"action": "mark_given_back", "_selected_action": ["cs_a", "cs_b"]})

    assert dict(Checkout.objects.values_list("pk", "state")) == {"cs_a": "refunded", "cs_b": "paid"}
