"""Two web nodes on PostgreSQL."""

import json
import re
import secrets
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.sync.client import connect

from tests.accounts.browsing import ASK, ENTER, SIGN_OUT
from tests.browser.shopping import mailed_code
from tests.support.services import eventually


class Visitor:
    def __init__(self, shop, client):
        self.shop, self.client = shop, client
        self.address = f"{secrets.token_hex(4)}@example.com"
        self.form_id = re.search(r'"form_id" value="(\w+)"', client.get(shop.url + ASK).text)[1]

    def post_at_once(self, count, path, **fields):
        urls = [self.shop.webs[number % 2].url + path for number in range(count)]
        with ThreadPoolExecutor(count) as threads:
            return list(threads.map(lambda url: self.client.post(url, data=fields), urls))

    def ask(self, taps=1):
        answers = self.post_at_once(taps, ASK, email=self.address, form_id=self.form_id)
        assert {answer.status_code for answer in answers} == {302}
        return mailed_code(self.shop, self.address)

    def sign_in(self):
        self.post_at_once(1, ENTER, code=self.ask())
        return self.client.get(f"{self.shop.url}/shopper").json()


@pytest.fixture
def visitor(brokered):
    with httpx.Client(timeout=60) as client:
        yield Visitor(brokered, client)


def statuses(shop, sale, token):
    """Of an order and of DRF's list, on each node."""
    headers = {"Authorization": f"Bearer {token}"}
    calls = [("POST", f"sales/{sale}/orders", {"sku": "42"}), ("GET", "orders", None)]
    return {
        shop.api(method, path, node, json=body, headers=headers).status_code
        for method, path, body in calls
        for node in (0, 1)
    }


def test_taps_that_reach_both_make_one_mail_and_one_sign_in(brokered, visitor):
    answers = visitor.post_at_once(6, ENTER, code=visitor.ask(taps=6))

    mails = b"".join(path.read_bytes() for path in (brokered.directory / "data/mail").iterdir())
    assert mails.count(f"To: {visitor.address}".encode()) == 1
    assert len({answer.cookies["shopper"] for answer in answers}) == 1


def test_both_count_the_same_three_tries(visitor):
    code = visitor.ask()

    answers = visitor.post_at_once(8, ENTER, code="AAAA-AAAA")

    assert sum("not the code" in answer.text for answer in answers) == 2
    assert "tried too often" in visitor.post_at_once(1, ENTER, code=code)[0].text


@pytest.mark.parametrize("ending", ["sign-out", "deactivation"])
def test_a_token_stops_on_every_node_and_every_way(brokered, visitor, ending):
    sale, known = brokered.create_sale({"42": 9}, access="accounts"), visitor.sign_in()
    assert statuses(brokered, sale, known["token"]) == {200, 202}

    with connect(f"ws://127.0.0.1:{brokered.webs[1].port}/ws/sales/{sale}", proxy=None) as socket:
        messages = (json.loads(socket.recv(timeout=60)) for _ in range(100))
        socket.send(json.dumps({"token": known["token"]}))
        next(message for message in messages if message["type"] == "order")

        if ending == "sign-out":
            visitor.post_at_once(1, SIGN_OUT)
        else:
            call = f"deactivate([{known['buyer']!r}])"
            brokered.manage("shell", "-c", f"from flashsale.accounts.shoppers import *; {call}")

        assert next(m for m in messages if m["type"] == "error")["code"] == "token_revoked"
    eventually(lambda: statuses(brokered, sale, known["token"]) == {401})
