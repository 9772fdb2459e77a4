from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models import F
from django.utils import timezone

from flashsale.accounts.models import ApiKey, Shopper
from inventory.models import Invitation, Sale
from orders.erasure import order_purge, purge_some
from orders.messages import Action
from orders.models import Order
from sequencer.audit import audit
from tests.support.shoppers import new_shopper


def prune(*arguments):
    call_command("prune", *arguments, stdout=(out := StringIO()))
    return " ".join(out.getvalue().split())


def sold_out(writer):
    """One winner, one refusal with a payment, and three plain ones."""
    sale = writer.create_sale({"S": 1})
    _, paid, *_ = [writer.place(sale, "S", buyer) for buyer in "abcde"]
    writer.amend(paid, Action.CONFIRM, payment_reference=sale.slug)
    return sale


def test_prune_takes_only_the_old_unpaid_refusals_of_archived_sales(writer):
    old, recent, live = sales = [sold_out(writer) for _ in range(3)]
    Sale.objects.exclude(pk=live.pk).update(archived=True)
    Order.objects.exclude(sale=recent).update(received_at=F("received_at") - timedelta(days=31))

    assert f"3 refused orders of {old.slug}" in prune("--older-than", "30", "--dry-run")
    assert not purge_some()
    assert Order.objects.count() == 15

    report = prune("--older-than", "30")

    assert f"3 refused orders of {old.slug}" in report
    assert "12 orders_order" in report
    assert [sale.orders.count() for sale in sales] == [2, 5, 5]
    assert audit() == []


def test_prune_takes_the_invitations_of_old_archived_sales(writer):
    old, recent, live = sales = [writer.create_sale({"S": 1}) for _ in range(3)]
    for sale in sales:
        Invitation.objects.create(id=sale.pk, sale=sale, kind="email", invitee="kim@example.com")
    Sale.objects.update(opens_at=timezone.now() - timedelta(days=31))
    Sale.objects.exclude(pk=live.pk).update(archived=True)
    Sale.objects.filter(pk=recent.pk).update(closes_at=timezone.now())

    prune("--older-than", "30")

    assert {each.sale for each in Invitation.objects.all()} == set(sales) - {old}


@pytest.mark.parametrize("days", ["-1", "1.5", "x", "9" * 12])
def test_prune_refuses_a_bad_age(days):
    with pytest.raises(CommandError, match="whole number of days"):
        prune(f"--older-than={days}")


def test_a_purge_spares_refusals_that_came_after_it(writer):
    sale = sold_out(writer)
    sale.archived = True
    order_purge(sale)
    later = writer.place(sale, "S", "later")
    Order.objects.filter(pk=later.id).update(received_at=sale.purged_at + timedelta(seconds=1))
    Sale.objects.update(archived=True)

    assert [purge_some(), purge_some()] == [True, False]
    assert sale.orders.count() == 3
    assert sale.orders.filter(pk=later.id).exists()


@pytest.fixture
def erase(db, client):
    headers = {"Authorization": f"Bearer {ApiKey(name='shop').issue()}"}
    return lambda body: client.post("/api/v1/erasures", body, "application/json", headers=headers)


def test_the_api_erases_a_shops_buyer_or_an_account_and_may_be_asked_again(writer, erase):
    sale, account = writer.create_sale({"S": 9}), new_shopper("kim@example.com")
    for buyer in ("12", "13", account):
        writer.place(sale, "S", buyer)

    assert erase({"buyer": "12"}).json() == {"orders": 1, "account": False}
    assert erase({"email": "Kim+x@example.com"}).json() == {"orders": 1, "account": True}
    assert erase({"email": "kim@example.com"}).json() == {"orders": 0, "account": False}

    named = Order.objects.exclude(buyer__startswith="guest:erased-")
    assert [order.buyer for order in named] == ["shop:13"]
    assert not Shopper.objects.exists()


def test_the_api_erases_nobody_with_an_order_under_way(writer, erase):
    account = new_shopper("kim@example.com")
    writer.place(writer.create_sale({"S": 1}, hold_seconds=60), "S", account)

    answer = erase({"buyer": account.removeprefix("account:"), "buyer_kind": "account"})

    assert (answer.status_code, answer.json()["code"]) == (409, "not_erasable")
    assert Shopper.objects.get().is_active


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        {"email": "x"},
        {"buyer": "1", "email": "a@b.example"},
        {"buyer": "1", "kind": "guest"},
    ],
)
def test_the_api_does_not_guess_whom_to_erase(erase, body):
    assert erase(body).status_code == 422
