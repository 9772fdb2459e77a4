"""A 202 for a command that was received in time counts as in time."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.services import eventually

pytestmark = pytest.mark.slow


def test_entries_and_payments_that_a_frozen_broker_holds_past_their_deadline_count(site):
    held_sale = site.create_sale({"42": 1}, hold_seconds=6, limit_per_buyer=None)
    drawn_sale = site.create_sale({"42": 20}, draw=True, opens_at="2100-01-01T00:00:00Z")
    hold = site.place(held_sale, "42", "a").json()
    site.place(held_sale, "42", "rival", waitlist=True)
    site.api("PATCH", f"sales/{drawn_sale}", json={"opens_at": hold["expires_at"]})
    deadline = datetime.fromisoformat(hold["expires_at"])

    def sleep_until(seconds_after):
        time.sleep(max(0, (deadline - datetime.now(UTC)).total_seconds() + seconds_after))

    sleep_until(-2)
    site.artemis.freeze()
    with ThreadPoolExecutor(21) as pool:
        entering = [pool.submit(site.place, drawn_sale, "42", f"b-{n}", wait=0) for n in range(20)]
        payment = {"payment_reference": "timely"}
        paying = pool.submit(site.api, "POST", f"orders/{hold['id']}/confirm", json=payment)
        sleep_until(1.5)
        site.artemis.thaw()

    ids = [each.result().json()["id"] for each in entering]
    eventually(lambda: all(site.read(pk)["status"] == "confirmed" for pk in ids))
    drawn = site.query(
        "SELECT draw_rank IS NOT NULL FROM orders_order JOIN inventory_sale ON sale_id = "
        f"inventory_sale.id WHERE slug = '{drawn_sale}' AND received_at < opens_at"
    )
    assert drawn == [(True,)] * 20
    assert paying.result().is_success
    assert site.read(hold["id"])["status"] == "confirmed"
