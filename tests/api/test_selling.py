"""The main job, against real processes: embedded, and with two workers on Artemis."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.support.services import eventually


def at_once(count, call):
    with ThreadPoolExecutor(min(count, 100)) as pool:
        return [response.json() for response in pool.map(call, range(count))]


def outcomes(orders):
    return Counter(order["reason"] or order["status"] for order in orders)


def restart(shop):
    processes = [*shop.sequencers, *shop.webs]
    for process in processes:
        process.stop()
    for process in processes:
        process.start(wait=False)
    for process in processes:
        process.wait_until_ready()


def test_200_buyers_racing_for_5_units_get_exactly_5(shop):
    sale = shop.create_sale({"42": 5})

    accepted = at_once(200, lambda n: shop.place(sale, "42", f"buyer-{n}", wait=0, node=n))
    orders = [shop.read(order["id"], node=n + 1) for n, order in enumerate(accepted)]

    assert {order["status"] for order in accepted} == {"pending"}
    assert outcomes(orders) == {"confirmed": 5, "sold_out": 195}
    assert sorted(order["position"] for order in orders) == list(range(1, 201))
    assert all(order["position"] <= 5 for order in orders if order["status"] == "confirmed")
    assert (shop.stock(sale)["42"]["sold"], shop.stock(sale)["42"]["available"]) == (5, 0)


def test_an_order_is_all_or_nothing(shop):
    sale = shop.create_sale({"42": 5}, limit_per_buyer=None)

    orders = at_once(2, lambda n: shop.place(sale, "42", f"buyer-{n}", quantity=3, node=n))

    assert outcomes(orders) == {"confirmed": 1, "sold_out": 1}
    assert shop.stock(sale)["42"]["available"] == 2
    assert shop.place(sale, "42", "later", quantity=2).json()["status"] == "confirmed"


def test_a_refusal_uses_no_stock(shop):
    sale = shop.create_sale({"42": 10})

    greedy = at_once(50, lambda n: shop.place(sale, "42", "greedy", key=f"key-{n}", node=n))
    others = at_once(9, lambda n: shop.place(sale, "42", f"buyer-{n}", node=n))

    assert outcomes(greedy) == {"confirmed": 1, "over_limit": 49}
    assert outcomes(others) == {"confirmed": 9}


def test_one_key_is_one_order_and_a_limit_spans_sizes_even_across_a_restart(shop):
    sale = shop.create_sale({"41": 5, "42": 1, "43": 5})

    first, twin = at_once(2, lambda n: shop.place(sale, "42", "a", key="key", node=n))
    sizes = at_once(2, lambda n: shop.place(sale, ["41", "43"][n], "b", node=n))
    assert first["status"] == "confirmed"
    assert twin == first
    assert outcomes(sizes) == {"confirmed": 1, "over_limit": 1}
    assert shop.place(sale, "42", "c").json()["reason"] == "sold_out"
    assert shop.place(sale, "42", "a", key="key").json() == first

    restart(shop)

    assert shop.place(sale, "42", "a", key="key", node=1).json() == first
    assert shop.place(sale, "41", "b").json()["reason"] == "over_limit"
    assert shop.place(sale, "43", "a", key="key", wait=0).json()["id"] == first["id"]
    changed = shop.place(sale, "43", "a", key="key")
    assert (changed.status_code, changed.json()["code"]) == (422, "key_reused")
    assert shop.api("GET", f"orders?sale={sale}&buyer=a").json()["results"] == [first]


def test_the_window_is_judged_by_when_an_order_was_accepted(brokered):
    early = brokered.create_sale({"42": 1}, opens_at="2100-01-01T00:00:00Z")
    late = brokered.create_sale({"42": 1})
    brokered.sequencers[0].stop()
    try:
        too_early = brokered.place(early, "42", "a", wait=0).json()
        just_in_time = brokered.place(late, "42", "a", wait=0).json()
        now = datetime.now(UTC).isoformat()
        brokered.api("PATCH", f"sales/{early}", json={"opens_at": now}).raise_for_status()
        brokered.api("PATCH", f"sales/{late}", json={"closes_at": now}).raise_for_status()
    finally:
        brokered.sequencers[0].start()

    assert brokered.read(too_early["id"])["reason"] == "not_open"
    assert brokered.read(just_in_time["id"])["status"] == "confirmed"
    assert brokered.place(late, "42", "b").json()["reason"] == "closed"


def test_a_pause_refuses_until_it_is_lifted(shop):
    sale = shop.create_sale({"42": 1})

    shop.api("PATCH", f"sales/{sale}", json={"paused": True})
    assert shop.place(sale, "42", "a").json()["reason"] == "paused"
    shop.api("PATCH", f"sales/{sale}", json={"paused": False})
    assert shop.place(sale, "42", "a").json()["status"] == "confirmed"


def test_a_retry_finds_its_order_after_the_sale_is_hidden(shop):
    sale = shop.create_sale({"42": 2})
    order = shop.place(sale, "42", "a", key="key").json()

    shop.api("PATCH", f"sales/{sale}", json={"archived": True})
    while (other := shop.place(sale, "42", "b")).status_code != 404:
        assert other.json()["reason"] == "withdrawn"

    assert shop.place(sale, "42", "a", key="key").json() == order


def test_a_hold_is_extended_paid_cancelled_and_refunded(shop):
    sale = shop.create_sale({"42": 1}, hold_seconds=600)
    held = shop.place(sale, "42", "a").json()
    waiting = shop.place(sale, "42", "b", waitlist=True).json()

    def amend(action, **body):
        response = shop.api("POST", f"orders/{held['id']}/{action}", node=1, json=body)
        return response.status_code, response.json().get("order", response.json())

    assert (held["status"], waiting["status"], waiting["place"]) == ("held", "waiting", 1)
    status, extended = amend("extend", seconds=60)
    deadlines = [datetime.fromisoformat(order["expires_at"]) for order in (held, extended)]
    assert (status, deadlines[1] - deadlines[0]) == (200, timedelta(seconds=60))
    status, paid = amend("confirm", payment_reference="first")
    assert (status, paid["status"]) == (200, "confirmed")
    status, paid_twice = amend("confirm", payment_reference="second")
    assert (status, paid_twice["payments"][1]["status"]) == (409, "refund_due")
    assert amend("cancel")[1]["status"] == "refund_due"
    assert amend("refunded")[1]["status"] == "refunded"
    eventually(lambda: shop.read(waiting["id"])["status"] == "held")


def test_a_hold_expires_with_no_traffic(shop):
    sale = shop.create_sale({"42": 1}, hold_seconds=1)
    order = shop.place(sale, "42", "a").json()

    while shop.read(order["id"])["status"] == "held":
        time.sleep(0.1)

    assert shop.read(order["id"])["status"] == "expired"
    assert shop.stock(sale)["42"]["available"] == 1


def test_nobody_pays_more_than_their_max_price(shop):
    sale = shop.create_sale({"42": 2})

    dearer = shop.place(sale, "42", "a", max_price="19.89").json()
    accepted = shop.place(sale, "42", "a", max_price=19.9).json()

    assert (dearer["reason"], dearer["price"]) == ("price_changed", "19.90")
    assert accepted["status"] == "confirmed"
    for nonsense in ("NaN", "-1", "1e30", "1.2345", "0e999999999", "cheap", True):
        assert shop.place(sale, "42", "b", max_price=nonsense).status_code == 422


def test_a_cancellation_for_another_status_answers_409_with_the_order(shop):
    order = shop.place(shop.create_sale({"42": 1}), "42", "a").json()

    def cancel(seen):
        return shop.api("POST", f"orders/{order['id']}/cancel", json={"if_status": seen})

    assert ((stale := cancel("waiting")).status_code, stale.json()["order"]) == (409, order)
    assert cancel("won").status_code == 422
    assert cancel("confirmed").json()["status"] == "cancelled"
