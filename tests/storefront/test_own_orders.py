"""My orders and an order's page, which are on the fast lane and so need a running shop."""

import secrets
from contextlib import ExitStack

import httpx
import pytest

from tests.support.services import eventually

MARKUP = '"><script>alert(1)</script>'


@pytest.fixture
def browser(shop):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(httpx.Client(base_url=shop.url, timeout=60))


def shell(shop, code):
    return shop.manage("shell", "--no-imports", "--command", code).stdout.strip()


def token_of(client, path="/shopper?guest=allowed"):
    return {"Authorization": f"Bearer {client.get(path).json()['token']}", "Prefer": "wait=30"}


def buy(client, sale, sku="42", token=None, **body):
    headers = token or token_of(client)
    return client.post(f"/api/v1/sales/{sale}/orders", json={"sku": sku, **body}, headers=headers)


def test_each_page_shows_its_own_order_to_its_buyer_alone(shop, browser):
    sale = shop.create_sale({"42": 9}, access="guests", postage="5", limit_per_buyer=2, name=MARKUP)
    ann, bob, stranger = browser(), browser(), browser()
    orders = {client: buy(client, sale, quantity=2).json() for client in (ann, bob)}
    stranger.cookies["guest"] = orders[ann]["buyer"]  # what merchants and webhooks see

    for client, other in ((ann, bob), (bob, ann)):
        for path in ("/orders/", f"/orders/{orders[client]['id']}/"):
            page = client.get(path)
            assert orders[client]["id"] in page.text
            assert orders[other]["id"] not in page.text
            assert "<script>alert" not in page.text
            assert "no-store" in page.headers["Cache-Control"]
        assert "$44.80" in page.text
        assert "&lt;script&gt;alert(1)" in page.text
    path = f"/orders/{orders[ann]['id']}/"
    refusal = stranger.get(path)
    assert refusal.status_code == stranger.get(f"{path}shopper").status_code == 404
    assert f"/accounts/sign-in/?next={path}" in refusal.text
    assert "No orders yet" in stranger.get("/orders/").text


def test_the_list_has_pages_and_follows_changes(shop, browser):
    sale, client = shop.create_sale({"42": 1}, access="guests"), browser()
    token = token_of(client)
    first, *later = (buy(client, sale, token=token).json()["id"] for _ in range(26))

    assert all(order_id in client.get("/orders/").text for order_id in (later[0], later[-1]))
    assert first not in client.get("/orders/?page=0").text
    assert "Confirmed" in client.get("/orders/?page=2").text
    shop.api("POST", f"orders/{first}/cancel")
    assert "Cancelled" in client.get("/orders/?page=99").text


def test_a_guests_order_opens_by_its_link_and_follows_them_into_their_account(shop, browser):
    sale = shop.create_sale({"41": 1, "42": 1}, access="guests")
    phone, laptop = browser(), browser()
    guest_token = token_of(phone)
    order = buy(phone, sale, token=guest_token).json()
    path, email = f"/orders/{order['id']}/", f"o'{secrets.token_hex(4)}@example.com"
    link, cookie = shell(
        shop,
        "from flashsale.accounts.sessions import sign_in_many; from orders.links import order_url\n"
        f"print(order_url('{order['id']}', 'guest:{order['buyer']}'))\n"
        f"print(sign_in_many([{email!r}])[0][1])",
    ).split()

    assert laptop.get(f"{path}?key=0").status_code == 404
    assert laptop.get(httpx.URL(link).raw_path.decode()).status_code == 200
    assert laptop.get(f"{path}?paid=1").status_code == 200
    linked = token_of(laptop, f"{path}shopper")
    assert laptop.get(f"/api/v1/orders/{order['id']}", headers=linked).json() == order

    phone.cookies.set(*cookie.split("="))
    account_token = token_of(phone)
    assert buy(phone, sale, "41", token=account_token).json()["reason"] == "over_limit"
    adopted = phone.get(f"/api/v1/orders/{order['id']}", headers=account_token).json()
    assert (adopted["buyer_kind"], adopted["status"]) == ("account", "confirmed")
    assert "guest" not in phone.cookies
    assert order["id"] in phone.get("/orders/").text
    assert email.replace("'", "&#x27;") in phone.get("/orders/").text
    assert laptop.get(path).status_code == 404
    eventually(lambda: phone.get("/api/v1/orders", headers=guest_token).status_code == 401)
