"""Payments and webhooks on PostgreSQL and Artemis, with two `deliver` and things going down."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.notifications.receivers import Receiver
from tests.payments.connected import ConnectedShop
from tests.payments.steps import TERMS, once_it_is, open_page
from tests.support.services import eventually

pytestmark = pytest.mark.slow

NEW_SHOPPER = """
from flashsale.accounts.tokens import issue_token
print(issue_token(Shopper.objects.create(email="shopper@example.com").buyer).token)
"""


@pytest.fixture(scope="module")
def shop(services_installed, tmp_path_factory):
    with ConnectedShop(tmp_path_factory.mktemp("crashes"), brokered=True) as shop:
        shop.deliverers = [shop.spawn(f"deliver-{n}", "deliver") for n in range(2)]
        yield shop.start()


@pytest.fixture
def receiver(shop):
    with Receiver() as receiver:
        endpoint = shop.api("POST", "webhook-endpoints", json={"url": receiver.url}).json()
        yield receiver
        shop.api("DELETE", f"webhook-endpoints/{endpoint['id']}")


def unsent(shop):
    return shop.query("SELECT 1 FROM notifications_delivery WHERE status <> 'delivered'")


def test_two_processes_send_each_webhook_once(shop, receiver):
    sale = shop.create_sale({"42": 100})

    with ThreadPoolExecutor(20) as threads:
        ids = list(threads.map(lambda n: shop.place(sale, "42", f"b{n}").json()["id"], range(100)))

    eventually(lambda: not unsent(shop))
    assert sorted(event["data"]["id"] for event in receiver.events()) == sorted(ids)


def test_two_processes_send_a_mail_once(shop):
    sale = shop.create_sale({"42": 1})
    token = shop.manage("shell", "--verbosity", 0, "--command", NEW_SHOPPER).stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}

    shop.api("POST", f"sales/{sale}/orders", json={"sku": "42"}, headers=headers)

    eventually(lambda: shop.post.messages and not shop.query("SELECT 1 FROM notifications_mail"))
    assert [message["Subject"] for message in shop.post.messages] == ["Runner: it is yours"]


def test_a_webhook_outlives_the_process_that_was_sending_it(shop, receiver):
    receiver.answering.clear()
    shop.place(shop.create_sale({"42": 1}), "42", "buyer")
    eventually(lambda: receiver.requests)

    for process in shop.deliverers:
        process.kill()
        process.start()
    receiver.answering.set()
    end_leases(shop, "notifications_delivery")

    eventually(lambda: not unsent(shop))
    assert len(receiver.requests) > 1


def test_deliver_ends_cleanly_when_asked(shop):
    process = shop.spawn("deliver-stopped", "deliver")
    eventually(lambda: "Delivering" in process.output())

    assert process.stop() == 0


def end_leases(shop, table):
    """Instead of waiting a minute."""
    shop.query(f"UPDATE {table} SET due_at = now() WHERE due_at IS NOT NULL RETURNING 1")


def test_every_payment_ends_paid_or_refunded_through_restarts_and_repeats(shop):
    stripe, sale = shop.stripe, shop.create_sale({"42": 20}, **TERMS)
    orders = [shop.place(sale, "42", f"b{number}").json() for number in range(20)]
    sessions = [open_page(shop, stripe, order) for order in orders]
    events = [stripe.pay(session, f"b{n}@example.com") for n, session in enumerate(sessions)]
    cancelled = orders[::4]
    for order in cancelled:
        shop.api("POST", f"orders/{order['id']}/cancel")

    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(stripe.send, events[:10])
        next(answers)
        shop.webs[0].kill()
        shop.postgres.kill()
    shop.webs[0].start()
    assert [stripe.send(event) for event in events[10:12]] == [503, 503]
    shop.postgres.start()
    for event in random.Random(0).sample(events * 2, len(events) * 2):
        eventually(lambda event=event: stripe.send(event) == 204)
    end_leases(shop, "payments_checkout")

    for number, (order, session) in enumerate(zip(orders, sessions, strict=True)):
        was_cancelled = order in cancelled
        ended = once_it_is("refunded" if was_cancelled else "confirmed", shop, order)
        assert [payment["reference"] for payment in ended["payments"]] == [
            session["payment_intent"]
        ]
        assert len(stripe.refunds_of(session)) == was_cancelled
        by_email = f"SELECT order_id FROM payments_checkout WHERE email = 'b{number}@example.com'"
        assert [found.hex for (found,) in shop.query(by_email)] == [order["id"]]
    assert shop.stock(sale)["42"]["sold"] == 15
