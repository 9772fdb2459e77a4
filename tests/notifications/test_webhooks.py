from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from standardwebhooks.webhooks import Webhook

from flashsale.db.retrying import claim
from orders.messages import Action, Status, encode
from orders.notifications import webhooks
from orders.notifications.models import Delivery, Endpoint
from orders.signals import erasing_buyer
from sequencer.leadership import Deposed, Lease
from tests.notifications.receivers import Receiver
from tests.support.services import eventually


@pytest.fixture
def sale(writer):
    return writer.create_sale({"42": 1}, hold_seconds=300)


@pytest.fixture
def endpoint(receiver, sale):
    return Endpoint.objects.create(url=receiver.url)


def make_due():
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())


def test_a_webhook_is_signed_and_carries_the_whole_order(writer, sale, endpoint, receiver, deliver):
    order = writer.place(sale, "42", "zoë")

    deliver()

    [(headers, body)] = receiver.requests
    assert Webhook(endpoint.secret).verify(body, headers)["type"] == "order.held"
    assert b'"data":' + encode(order) in body
    assert Delivery.objects.values_list("status", "answer").get() == ("delivered", "HTTP 204")


def test_every_version_is_sent_but_no_refusal(writer, sale, endpoint, receiver, deliver):
    order = writer.place(sale, "42", "a")
    writer.place(sale, "42", "b")
    writer.amend(order, Action.EXTEND)
    writer.amend(order, Action.CONFIRM, payment_reference="p")

    deliver()

    assert sorted((event["data"]["version"], event["type"]) for event in receiver.events()) == [
        (1, "order.held"),
        (2, "order.held"),
        (3, "order.confirmed"),
    ]
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 3


def test_a_change_of_events_holds_from_the_next_order(writer, sale, endpoint):
    endpoint.events = ["order.refused"]
    endpoint.save()

    writer.place(sale, "42", "a")
    writer.place(sale, "42", "b")

    assert [delivery.event for delivery in Delivery.objects.all()] == ["order.refused"]


def test_a_rehearsal_sends_nothing(writer, endpoint):
    rehearsal = writer.create_sale({"42": 1}, rehearsal=True)

    assert writer.place(rehearsal, "42", "a").status is Status.CONFIRMED
    assert not Delivery.objects.exists()


def test_a_batch_with_nothing_to_send_only_reads_the_endpoints(writer, sale, endpoint, settings):
    settings.MAIL_IS_SET_UP = True
    writer.place(sale, "42", "a")

    with CaptureQueriesContext(connection) as queries:
        assert writer.place(sale, "42", "account:1").status is Status.REFUSED

    [asked] = [query["sql"] for query in queries if "notifications_" in query["sql"]]
    assert asked.startswith("SELECT")


def test_a_message_is_rolled_back_with_its_batch(writer, sale, endpoint):
    Lease()

    with pytest.raises(Deposed):
        writer.place(sale, "42", "a")

    assert not Delivery.objects.exists()


def test_a_failure_is_retried_for_three_days_and_can_be_resent(
    writer, sale, endpoint, receiver, deliver
):
    receiver.status = 500
    writer.place(sale, "42", "a")

    deliver()
    waits = []
    while due_at := Delivery.objects.get().due_at:
        waits.append(due_at - timezone.now())
        make_due()
        deliver()

    assert waits == sorted(waits)
    assert timedelta(days=3) < sum(waits, timedelta()) < timedelta(days=4)
    assert Delivery.objects.values_list("status", "answer").get() == ("failed", "HTTP 500")

    receiver.status = 200
    Delivery.objects.resend()
    deliver()

    assert Delivery.objects.get().status == "delivered"
    assert len({(headers["webhook-id"], body) for headers, body in receiver.requests}) == 1


def test_a_receiver_may_ask_for_a_longer_wait(writer, sale, endpoint, receiver, deliver):
    receiver.status, receiver.headers = 429, {"Retry-After": "9" * 30}
    writer.place(sale, "42", "a")

    deliver()

    wait = Delivery.objects.get().due_at - timezone.now()
    assert timedelta(hours=23) < wait <= timedelta(hours=24)


def test_a_receiver_that_is_gone_is_switched_off(writer, sale, endpoint, receiver, deliver):
    receiver.status = 410
    order = writer.place(sale, "42", "a")

    deliver()
    writer.amend(order, Action.CANCEL)

    assert not Endpoint.objects.get().active
    assert Delivery.objects.count() == 1


def test_a_redirect_is_not_followed(writer, sale, endpoint, receiver, deliver):
    with Receiver() as elsewhere:
        receiver.status, receiver.headers = 307, {"Location": elsewhere.url}
        writer.place(sale, "42", "a")

        deliver()

    assert not elsewhere.requests
    assert Delivery.objects.values_list("status", "answer").get() == ("pending", "HTTP 307")


def test_an_address_is_checked_when_it_is_connected_to(
    writer, sale, endpoint, receiver, deliver, settings
):
    settings.WEBHOOK_ALLOWED_NETWORKS = []
    Endpoint.objects.create(url=f"http://localhost:{receiver.port}")
    writer.place(sale, "42", "a")

    deliver()

    assert not receiver.requests
    assert ["is private" in delivery.answer for delivery in Delivery.objects.all()] == [True, True]


def test_a_receiver_that_hangs_delays_no_other(writer, endpoint, receiver, sender):
    sale = writer.create_sale({"42": 100})
    with Receiver() as hanging:
        hanging.answering.clear()
        slow = Endpoint.objects.create(url=hanging.url)
        writer.send(*(writer.placing(sale, "42", f"buyer-{number}") for number in range(100)))
        writer.settle()

        eventually(lambda: sender.step() and not endpoint.deliveries.exclude(due_at=None).exists())

        assert len(receiver.requests) == 100
        assert len(hanging.requests) <= webhooks.MAX_IN_FLIGHT
        assert not slow.deliveries.filter(status="delivered").exists()


def test_a_receiver_that_never_answers_is_timed_out(writer, sale, endpoint, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.05)
    receiver.answering.clear()
    writer.place(sale, "42", "a")
    sender = webhooks.WebhookSender()

    sender.step()
    sender.close()

    assert Delivery.objects.values_list("status", "answer").get() == ("pending", "TimeoutError")


def test_what_a_dead_process_claimed_is_sent_by_another(writer, sale, endpoint, receiver, deliver):
    writer.place(sale, "42", "a")
    claim(Delivery.objects.all(), 10)

    deliver()
    assert not receiver.requests

    make_due()
    deliver()
    assert len(receiver.requests) == 1


def test_the_log_is_pruned_from_its_old_end(writer, sale, endpoint):
    writer.amend(writer.place(sale, "42", "a"), Action.CANCEL)
    Delivery.objects.filter(version=1).update(created_at=timezone.now() - timedelta(days=15))

    assert webhooks.prune_log()
    assert not webhooks.prune_log()
    assert Delivery.objects.get().event == "order.cancelled"


def test_erasing_a_buyer_erases_their_webhooks(writer, endpoint):
    sale = writer.create_sale({"42": 2})
    erased, kept = writer.place(sale, "42", "a"), writer.place(sale, "42", "b")

    erasing_buyer.send(None, buyer="shop:a", order_ids=[erased.id])

    assert Delivery.objects.get().order_id == kept.id
