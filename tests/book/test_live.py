"""The same rules on real processes, through the API."""

import re
from datetime import UTC, datetime

import httpx
import pytest

from tests.support.services import ROOT, eventually

FAR_OFF = "2100-01-01T00:00:00Z"


def open_now(shop, sale):
    now = datetime.now(UTC).isoformat()
    shop.api("PATCH", f"sales/{sale}", json={"opens_at": now}).raise_for_status()


def once_it_has_left(shop, order, *statuses):
    eventually(lambda: shop.read(order["id"])["status"] not in statuses)
    return shop.read(order["id"])


def test_the_lines_in_the_docs_give_a_buyer_their_rank(shop):
    [lines] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL)
    exec(lines, docs := {})
    sale = shop.create_sale({"42": 3}, draw=True, opens_at=FAR_OFF)
    entries = [shop.place(sale, "42", f"büyer-{n}", waitlist=True).json() for n in range(12)]

    def as_anyone_sees_it():
        return httpx.get(f"{shop.url}/api/v1/sales/{sale}", timeout=60).json()

    before = as_anyone_sees_it()
    open_now(shop, sale)
    drawn = [once_it_has_left(shop, entry, "entered") for entry in entries]
    eventually(lambda: as_anyone_sees_it()["draw_seed"])
    after = as_anyone_sees_it()

    assert before["draw_seed"] is None
    drawn.sort(key=lambda order: docs["rank"](before["draw_seed_hash"], after, order))
    assert [order["position"] for order in drawn] == list(range(1, 13))
    assert [order["place"] for order in drawn] == [None] * 3 + list(range(1, 10))
    with pytest.raises(AssertionError, match="the seed was changed"):
        docs["rank"](before["draw_seed_hash"], after | {"draw_seed": "another"}, drawn[0])


def test_deadlines_that_pass_while_the_sequencer_is_down_cost_nobody_their_turn(brokered):
    shop = brokered
    holding = shop.create_sale({"42": 2}, hold_seconds=3600)
    paid, unpaid, next_waiting, last = (
        shop.place(holding, "42", buyer, waitlist=True).json() for buyer in "abcd"
    )
    drawing = shop.create_sale({"42": 5}, draw=True, opens_at=FAR_OFF)
    assert shop.place(drawing, "42", "first").json()["status"] == "entered"

    shop.sequencers[0].stop()
    try:
        payment = shop.api("POST", f"orders/{paid['id']}/confirm", json={"payment_reference": "1"})
        shop.query(
            "UPDATE orders_order SET expires_at = now() "
            f"WHERE id IN ('{paid['id']}', '{unpaid['id']}')"
        )
        entries = [shop.place(drawing, "42", buyer, wait=0).json() for buyer in "abc"]
        open_now(shop, drawing)
        later = [shop.place(drawing, "42", buyer, wait=0, node=1).json() for buyer in "yz"]
    finally:
        shop.sequencers[0].start()

    assert payment.status_code == 202
    assert once_it_has_left(shop, next_waiting, "waiting")["status"] == "held"
    statuses = [once_it_has_left(shop, order, "held")["status"] for order in (paid, unpaid, last)]
    assert statuses == ["confirmed", "expired", "waiting"]
    decided = [once_it_has_left(shop, order, "pending", "entered") for order in entries + later]
    assert [order["status"] for order in decided] == ["confirmed"] * 4 + ["refused"]
    assert [order["position"] for order in decided[3:]] == [5, 6]
