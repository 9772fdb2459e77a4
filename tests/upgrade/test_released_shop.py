import hashlib
import hmac
from datetime import UTC, datetime

import httpx
import pytest
from standardwebhooks.webhooks import Webhook

from tests.payments.steps import once_it_is
from tests.support.services import eventually


def with_fields_of(then, now):
    """`now` without the fields that have been added since."""
    if isinstance(then, str) and "/media/" in then and now:
        return then  # a picture has a new address beside its old one: see test_files.py
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: with_fields_of(then[name], now[name]) for name in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(with_fields_of, then, now))
    return now


def once(status, shop, name):
    return once_it_is(status, shop, shop.record["orders"][name])


def test_everything_reads_the_same(upgraded):
    for path, then in upgraded.record["answers"].items():
        assert with_fields_of(then, upgraded.answers[path]) == then, path


def test_the_record_has_orders_in_every_status(upgraded):
    statuses = {answer.get("status") for answer in upgraded.record["answers"].values()}

    assert statuses - {None} == {
        "entered", "waiting", "held", "confirmed", "refused",
        "expired", "cancelled", "refund_due", "refunded",
    }  # fmt: skip


def test_retries_find_their_orders(upgraded):
    for name, order in upgraded.record["orders"].items():
        if "request" in order:
            answer = upgraded.api("POST", **order["request"])
            assert answer.json().get("id") == order["id"], (name, answer.text)


@pytest.mark.parametrize(("name", "path"), [("regular", "/shopper"), ("guest", "/shopper?guest")])
def test_a_browser_is_still_the_same_buyer(upgraded, name, path):
    known = upgraded.browser_of(name).get(path).json()

    assert known["buyer"] == upgraded.record["shoppers"][name]["buyer"]


def test_a_shopper_still_sees_their_orders(upgraded):
    page = upgraded.browser_of("regular").get("/orders/")

    assert upgraded.record["orders"]["paid"]["id"] in page.text


def test_a_deactivated_shopper_is_still_signed_out(upgraded):
    assert "token" not in upgraded.browser_of("inactive").get("/shopper").json()


def test_staff_are_still_signed_in(upgraded):
    page = httpx.get(f"{upgraded.url}/admin/", cookies=upgraded.record["staff"]["cookies"])

    assert page.status_code == 200


def test_the_waiting_webhook_goes_out_with_its_signature(upgraded):
    order_id = upgraded.record["orders"]["announced"]["id"]
    [endpoint] = upgraded.record["answers"]["webhook-endpoints"]["results"]

    eventually(lambda: upgraded.receiver.events(order_id))

    requests = list(upgraded.receiver.requests)
    headers, body = next(request for request in requests if order_id.encode() in request[1])
    assert Webhook(endpoint["secret"]).verify(body, headers)["type"] == "order.confirmed"


@pytest.mark.parametrize(
    ("shopper", "name", "words"),
    [("regular", "announced", "Total"), ("entrant", "called_off", "has called off")],
)
def test_waiting_mail_goes_out(upgraded, shopper, name, words):
    order_id = upgraded.record["orders"][name]["id"]

    def texts():
        mails = upgraded.post.to(f"{shopper}@example.com")
        return [mail.get_body("plain").get_content() for mail in mails]

    assert eventually(lambda: any(order_id in text and words in text for text in texts()))


def test_the_draw_takes_place_with_the_seed_that_was_promised(upgraded):
    promised = upgraded.record["answers"]["sales/raffle"]["draw_seed_hash"]

    upgraded.api("PATCH", "sales/raffle", json={"opens_at": datetime.now(UTC).isoformat()})
    eventually(lambda: upgraded.order("entered")["status"] != "entered")

    seed = upgraded.api("GET", "sales/raffle").json()["draw_seed"].encode()
    entries = upgraded.api("GET", "orders?sale=raffle").json()["results"]
    entries.sort(
        key=lambda e: hmac.digest(seed, f"{e['buyer_kind']}:{e['buyer']}".encode(), "sha256")
    )
    assert hashlib.sha256(seed).hexdigest() == promised
    assert [entry["position"] for entry in entries] == [1, 2, 3, 4, 5]
    assert [entry["status"] for entry in entries] == ["confirmed"] * 2 + ["refused"] * 3
    assert entries[0]["price"] == "19.90"


def test_a_draw_that_was_due_goes_ahead_of_the_order_that_waited_for_it(upgraded):
    orders = [once("confirmed", upgraded, name) for name in ("overdue_entry", "pending")]

    assert [order["position"] for order in orders] == [1, 2]


def test_a_hold_that_ran_out_meanwhile_expires(upgraded):
    assert once("expired", upgraded, "lapsing")


def test_the_waiting_list_keeps_its_order(upgraded):
    upgraded.api("POST", "sales/runner/stock", json=[{"sku": "43", "add": 1}])

    assert once("held", upgraded, "waiting")["price"] == "19.90"
    assert upgraded.order("waiting_second")["place"] == 1


def test_new_orders_get_the_next_positions_and_limits_count_the_old_ones(upgraded):
    earlier = upgraded.record["answers"]["orders?sale=runner"]["results"]
    last = max(order["position"] for order in earlier)

    newcomer = upgraded.place("runner", "42", "newcomer").json()
    again = upgraded.place("runner", "42", "confirmed").json()

    assert (newcomer["status"], newcomer["position"]) == ("held", last + 1)
    assert (again["reason"], again["position"]) == ("over_limit", last + 2)
    assert newcomer["change"] > max(order["change"] for order in earlier)


def test_a_paid_checkout_is_refunded_when_its_order_is_cancelled(upgraded):
    [session] = upgraded.record["stripe_sessions"].values()

    upgraded.api("POST", f"orders/{upgraded.record['orders']['paid']['id']}/cancel")

    once("refunded", upgraded, "paid")
    assert len(upgraded.stripe.refunds_of(session)) == 1


def test_frames_that_waited_in_the_broker_are_decided_and_the_audit_passes(upgraded):
    if upgraded.brokered:  # embedded, no frame outlives its process
        assert once("held", upgraded, "queued")["position"] == 3
        assert once("confirmed", upgraded, "paid_in_time")["payments"][0]["status"] == "kept"

    assert not upgraded.query("SELECT error FROM sequencer_parkedcommand")
    assert upgraded.manage("audit").returncode == 0
