"""Sockets on real processes. Orders go to the second worker where there is one."""

from datetime import UTC, datetime

import pytest
from websockets.exceptions import InvalidStatus

from orders.sockets.buyers import MAX_SOCKETS_PER_BUYER
from orders.sockets.consumers import MESSAGES_IN_TEN_SECONDS
from tests.sockets.conftest import token_for
from tests.support.deployment import Deployment

SESSIONS = """
from django.contrib.auth.models import User
from django.test import Client
for name, is_staff, may_all in ("merchant", 1, 1), ("clerk", 1, 0), ("shopper", 0, 0):
    client = Client()
    user = User.objects.create(username=name, is_staff=is_staff, is_superuser=may_all)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    print(client.session.session_key)
"""
LASTING_TOKEN = """
from django.conf import settings
from flashsale.accounts.tokens import issue_token
settings.BUYER_TOKEN_SECONDS = 3600
print(issue_token("shop:a").token)
"""


def available(message):
    return {variant["sku"]: variant["available"] for variant in message["variants"]}


def stocked(socket, expected):
    """Reads on until the worker has heard of all the stock."""
    known = {}
    while known != expected:
        known |= available(socket.next("stock"))


def test_stock_comes_whole_at_first_and_then_as_it_changes(shop, open_socket):
    sale = shop.create_sale({"41": 3, "42": 5})
    stocked(open_socket(shop, sale), {"41": 3, "42": 5})
    before = datetime.now(UTC)
    socket = open_socket(shop, sale)

    first = socket.receive()
    shop.place(sale, "42", "a", node=1)
    while not (change := socket.receive())["variants"]:
        pass
    shop.api("PATCH", f"sales/{sale}", json={"paused": True})
    while not (pause := socket.receive())["paused"]:
        pass

    assert (first["sale"], first["paused"], first["closes_at"]) == (sale, False, None)
    assert before <= datetime.fromisoformat(first["now"]) <= datetime.now(UTC)
    assert (available(first), available(change)) == ({"41": 3, "42": 5}, {"42": 4})
    assert pause["variants"] == []
    assert pause["revision"] > first["revision"]


def test_a_buyer_gets_their_orders_as_they_stand_and_then_each_change(shop, open_socket):
    sale = shop.create_sale({"42": 1}, hold_seconds=600)
    held = shop.place(sale, "42", "a", node=1).json()
    socket = open_socket(shop, sale, "a")

    assert socket.order() == held
    paid = shop.api("POST", f"orders/{held['id']}/confirm", 1, json={"payment_reference": "p"})
    assert socket.order() == paid.json()
    refused = shop.place(sale, "42", "a", node=1).json()
    assert socket.order() == refused


def test_orders_of_other_buyers_and_other_sales_never_come(shop, open_socket):
    sale, other_sale = shop.create_sale({"42": 9}), shop.create_sale({"42": 9})

    def place_three():
        shop.place(sale, "42", "b", node=1)
        shop.place(other_sale, "42", "a", node=1)
        return shop.place(sale, "42", "a", node=1).json()

    stored = place_three()
    socket = open_socket(shop, sale, "a")
    assert socket.order() == stored
    live = place_three()
    assert socket.order() == live


def test_a_token_for_another_buyer_replaces_the_first(embedded, open_socket):
    sale = embedded.create_sale({"42": 9})
    of_b = embedded.place(sale, "42", "b").json()
    socket = open_socket(embedded, sale, "a")

    socket.send(token=token_for(embedded, "b"))
    assert socket.order() == of_b
    embedded.place(sale, "42", "a")
    again = embedded.place(sale, "42", "b").json()
    assert socket.order() == again


def test_a_waiting_order_comes_with_its_place_and_then_its_promotion(shop, open_socket):
    sale = shop.create_sale({"42": 0})
    shop.place(sale, "42", "a", waitlist=True)
    shop.place(sale, "42", "b", waitlist=True)
    socket = open_socket(shop, sale, "b")

    assert socket.order()["place"] == 2
    shop.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "add": 2}])
    assert socket.order()["status"] == "confirmed"


def test_a_bad_message_gets_an_error_and_the_socket_goes_on(embedded, open_socket):
    sale = embedded.create_sale({"42": 1})
    order = embedded.place(sale, "42", "a").json()
    socket = open_socket(embedded, sale)
    elsewhere = token_for(embedded, "a", sale="another")

    for text, code in [
        ("", "malformed_json"),
        (b"\xff", "malformed_json"),
        ("[]", "invalid"),
        ('{"token": 1}', "invalid"),
        ('{"token": "é.é"}', "invalid_credentials"),
        (f'{{"token": "{embedded.key}"}}', "invalid_credentials"),
        (f'{{"token": "{elsewhere}"}}', "permission_denied"),
    ]:
        socket.connection.send(text)
        assert socket.next("error")["code"] == code
    socket.send(token=token_for(embedded, "a", sale=sale))

    assert socket.order() == order


def test_messages_that_are_too_large_or_too_many_close_the_socket(embedded, open_socket):
    sale = embedded.create_sale({"42": 1})
    large, chatty = open_socket(embedded, sale), open_socket(embedded, sale)
    token = token_for(embedded, "chatty")

    large.send(token="x" * 5000)
    for _ in range(MESSAGES_IN_TEN_SECONDS + 1):
        chatty.send(token=token)

    assert large.close_code() == 1009
    assert (chatty.next("error")["code"], chatty.close_code()) == ("rate_limited", 1008)


def test_one_buyer_cannot_follow_on_any_number_of_sockets(embedded, open_socket):
    sale = embedded.create_sale({"42": 1})
    order = embedded.place(sale, "42", "many-tabs").json()
    for _ in range(MAX_SOCKETS_PER_BUYER):
        last = open_socket(embedded, sale, "many-tabs")
    assert last.order() == order

    extra = open_socket(embedded, sale, "many-tabs")

    assert (extra.next("error")["code"], extra.close_code()) == ("rate_limited", 1008)


@pytest.mark.parametrize("path", ["unknown", "not/a/slug"])
def test_an_unknown_sale_is_named_as_such(embedded, open_socket, path):
    socket = open_socket(embedded, path)

    assert (socket.receive()["code"], socket.close_code()) == ("not_found", 4404)


def test_hiding_a_sale_closes_its_sockets(shop, open_socket):
    sale = shop.create_sale({"42": 1})
    socket = open_socket(shop, sale)
    socket.next("stock")

    shop.api("PATCH", f"sales/{sale}", json={"published": False})

    assert (socket.next("error")["code"], socket.close_code()) == ("not_found", 4404)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    settings = {"BUYER_TOKEN_SECONDS": "4", "CORS_ALLOWED_ORIGINS": "https://shop.example"}
    with Deployment(tmp_path_factory.mktemp("strict"), brokered=False, **settings) as deployment:
        yield deployment.start()


def test_an_expired_token_gets_no_more_orders_until_it_is_renewed(strict, open_socket):
    sale = strict.create_sale({"42": 1})
    socket = open_socket(strict, sale, "a")
    renewal = strict.manage("shell", "-c", LASTING_TOKEN).stdout.split()[-1]

    assert socket.next("error")["code"] == "token_expired"
    meanwhile = strict.place(sale, "42", "a").json()
    socket.send(token="a round trip, which a pushed order would have come ahead of")
    assert socket.next("error")["code"] == "invalid_credentials"
    socket.send(token=renewal)
    assert socket.order() == meanwhile


def test_a_page_may_connect_only_from_our_own_or_a_listed_origin(strict, open_socket):
    sale = strict.create_sale({"42": 1})

    for origin in None, strict.url, "https://shop.example":
        assert open_socket(strict, sale, origin=origin).receive()["type"] == "stock"
    for origin in "https://other.example", "http://shop.example", "http://127.0.0.1:1", "null":
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(strict, sale, origin=origin)


def test_an_unpublished_sale_shows_to_staff_only(strict, open_socket):
    sale = strict.create_sale({"42": 1}, published=False)
    merchant, clerk, shopper = strict.manage("shell", "-c", SESSIONS).stdout.split()[-3:]

    def visit(session, origin=strict.url):
        cookie = {"Cookie": f"sessionid={session}"} if session else {}
        return open_socket(strict, sale, origin=origin, additional_headers=cookie)

    for socket in visit(None), visit("made-up"), visit(shopper), visit(clerk):
        assert socket.receive()["code"] == "not_found"
    assert visit(merchant, "https://shop.example").receive()["code"] == "not_found"
    preview = visit(merchant)
    assert available(preview.receive()) == {"42": 1}
    strict.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "add": 1}])
    stocked(preview, {"42": 2})
    strict.api("PATCH", f"sales/{sale}", json={"published": True})
    strict.place(sale, "42", "a")
    stocked(preview, {"42": 1})
