"""The whole way of a brand that takes payment with Stripe, and of a retailer with a checkout."""

import csv
import json
import re
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.selling import orders_of
from tests.browser.shopping import button, buy, sign_in, sign_in_code, ticket
from tests.payments.connected import ConnectedShop
from tests.payments.stand_in import DECLINED_CARD
from tests.payments.steps import TERMS, once_checkout_is, run_out
from tests.support.services import ROOT, Process, eventually, free_port


@pytest.fixture(scope="module")
def retailer_port():
    return free_port()


@pytest.fixture(scope="module")
def shop(retailer_port, tmp_path_factory):
    settings = {
        "CORS_ALLOWED_ORIGINS": f"http://127.0.0.1:{retailer_port}",
        "DJANGO_SUPERUSER_PASSWORD": "the merchant's password",
    }
    with ConnectedShop(tmp_path_factory.mktemp("paying"), brokered=False, **settings) as shop:
        yield shop.start()


@pytest.fixture(scope="module")
def retailer(shop, retailer_port):
    """The address of its site."""
    url = f"http://127.0.0.1:{retailer_port}"
    secret = shop.api("POST", "webhook-endpoints", json={"url": f"{url}/webhook"}).json()["secret"]
    settings = {"FLASHSALE_URL": shop.url, "FLASHSALE_KEY": shop.key, "FLASHSALE_SECRET": secret}
    command = [sys.executable, "-m", "tests.browser.retailer", retailer_port, json.dumps(settings)]
    shop.adopt(Process(command, shop.directory / "retailer.log", retailer_port, cwd=ROOT))
    return url


def mail_to(shop, address, words):
    """The text of the mail with these words in its subject, once it has come."""
    [message] = eventually(lambda: [m for m in shop.post.to(address) if words in m["Subject"]])
    return message.get_body(["plain"]).get_content()


def pay_by_card(page, card):
    page.get_by_label("Card").fill(card)
    button(page, "Pay").click()


def download_to_ship(page, shop, sale):
    shop.manage(
        "createsuperuser", "--noinput", "--username", "merchant", "--email", "m@example.com"
    )
    [(sale_id,)] = shop.query(f"SELECT id FROM inventory_sale WHERE slug = '{sale}'")
    page.goto(f"{shop.url}/admin/inventory/sale/{sale_id}/dashboard/")
    page.locator("[name=username]").fill("merchant")
    page.locator("[name=password]").fill(shop.environment["DJANGO_SUPERUSER_PASSWORD"])
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("link", name="Paid, to ship").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_a_brand_sells_is_paid_and_ships(shop, new_page):
    sale = shop.create_sale({"42": 1}, **TERMS, shipping_countries="DE", postage="4.90")
    page, address = new_page(), "shopper@example.com"
    page.goto(f"{shop.url}/sales/{sale}/")
    sign_in(page, shop, address, lambda: next(map(sign_in_code, shop.post.to(address)), None))
    buy(page, "42")
    assert "Pay now" in mail_to(shop, address, "you won")

    button(page, "Pay now").click()
    expect(page.get_by_label("Email")).to_have_value(address)
    pay_by_card(page, DECLINED_CARD)
    expect(page.get_by_role("alert")).to_contain_text("declined")
    page.get_by_role("link", name="Back").click()
    button(page, "Pay now").click()
    page.get_by_label("Name").fill("Test Shopper")
    pay_by_card(page, "4242424242424242")

    expect(ticket(page)).to_contain_text("Paid")
    assert "€24.80" in mail_to(shop, address, "is paid")
    [row] = download_to_ship(new_page(), shop, sale)
    wanted = {"name": "Test Shopper", "city": "Dresden", "e-mail": address, "amount": "24.80"}
    assert row.items() >= wanted.items()


def test_a_guest_who_pays_gets_a_receipt_whose_link_works_in_any_browser(shop, new_page):
    page = new_page()
    page.goto(f"{shop.url}/sales/{shop.create_sale({'42': 1}, **TERMS, access='guests')}/")
    buy(page, "42")
    button(page, "Pay now").click()
    page.get_by_label("Email").fill("guest@example.com")
    pay_by_card(page, "4242424242424242")

    expect(ticket(page)).to_contain_text("Paid")
    receipt = mail_to(shop, "guest@example.com", "is paid")
    assert "€19.90" in receipt
    elsewhere = new_page()
    elsewhere.goto(shop.url + re.search(r"/orders/\S+", receipt)[0])
    expect(ticket(elsewhere)).to_contain_text("Total: €19.90")


def test_a_payment_page_ends_with_the_hold_and_ours_says_not_charged(shop, new_page):
    sale = shop.create_sale({"42": 1}, **TERMS, access="guests")
    page = new_page()
    page.goto(f"{shop.url}/sales/{sale}/")
    buy(page, "42")
    button(page, "Pay now").click()
    page.wait_for_url(f"{shop.stripe.url}/**")

    run_out(shop, orders_of(shop, sale)[0])
    once_checkout_is("ended", shop, shop.stripe.session_at(page.url))
    pay_by_card(page, "4242424242424242")

    expect(page.get_by_role("alert")).to_contain_text("expired")
    page.get_by_role("link", name="Back").click()
    expect(ticket(page)).to_contain_text("Expired, not charged")


def win_at_the_retailer(shop, retailer, page):
    sale = shop.create_sale(
        {"42": 1}, access="api", hold_seconds=300, checkout_url=f"{retailer}/checkout"
    )
    page.goto(f"{retailer}/log-in?as=17&next=/sale?sale={sale}")
    button(page, "Buy").click()
    expect(page.get_by_role("heading")).to_have_text("held")
    return orders_of(shop, sale)[0]


def books_once(shop, retailer, order, status):
    """The retailer's books, once a webhook has brought them this status."""

    def if_told():
        books = shop.http.get(f"{retailer}/books").json()
        return books["orders"].get(order["id"], {}).get("status") == status and books

    return eventually(if_told)


def test_a_retailer_authorises_confirms_and_captures(shop, retailer, new_page):
    page = new_page()
    order = win_at_the_retailer(shop, retailer, page)
    another = new_page().goto(f"{retailer}/log-in?as=18&next=/checkout?order={order['id']}")
    assert another.status == 404

    with page.expect_navigation():
        pay_by_card(page, "declined")
    assert shop.read(order["id"])["expires_at"] > order["expires_at"]
    pay_by_card(page, "good")

    expect(page.get_by_role("heading")).to_have_text("confirmed")
    books = books_once(shop, retailer, order, "confirmed")
    assert books["payments"][-2:] == ["authorised 19.90 USD", "captured"]


def test_a_retailer_voids_a_payment_that_came_too_late(shop, retailer, new_page):
    page = new_page()
    order = win_at_the_retailer(shop, retailer, page)

    pay_by_card(page, f"slow:{order['id']}")

    expect(page.get_by_role("heading")).to_have_text("refunded")
    books = books_once(shop, retailer, order, "refunded")
    assert books["payments"][-2:] == ["authorised 19.90 USD", "voided"]
