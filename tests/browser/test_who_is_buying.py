"""Guests who sign in, and shoppers who sign out."""

import pytest
from playwright.sync_api import expect

from tests.browser.selling import orders_of
from tests.browser.shopping import block_websockets, button, buy, sign_in, ticket


@pytest.mark.parametrize("prepare", [None, block_websockets], ids=["pushed", "with no socket"])
def test_a_second_window_cannot_buy_after_sign_out(embedded, visit, prepare):
    sale = embedded.create_sale({"42": 1})
    first = visit(embedded, f"/sales/{sale}/", prepare)
    first.route("**/api/v1/orders?*", lambda route: route.abort())  # its 401 would tell too
    sign_in(first, embedded, f"{sale}@example.com")
    expect(button(first, "Buy")).to_be_enabled()

    second = first.context.new_page()
    second.goto("/orders/")
    with second.expect_navigation():
        button(second, "Sign out").click()
    if prepare:  # nothing has told it
        first.locator("[data-buy]").click()

    expect(button(first, "Sign in to order")).to_be_enabled()
    assert not orders_of(embedded, sale)


def test_a_guests_order_follows_them_into_the_account_and_its_limit(embedded, visit):
    sale = embedded.create_sale({"42": 2}, access="guests")
    page = visit(embedded, f"/sales/{sale}/")
    buy(page, "42")
    expect(ticket(page)).to_contain_text("It’s yours")

    page.goto("/orders/")
    sign_in(page, embedded, f"{sale}@example.com")
    page.goto(f"/sales/{sale}/")

    expect(page.get_by_text("Signed in as")).to_be_visible()
    expect(ticket(page)).to_contain_text("It’s yours")
    expect(button(page, "Limit reached")).to_be_disabled()


def test_a_waiting_guest_is_asked_for_an_address_and_keeps_their_place(embedded, visit):
    sale = embedded.create_sale({"42": 0}, access="guests", hold_seconds=600)
    page, address = visit(embedded, f"/sales/{sale}/"), f"{sale}@example.com"
    buy(page, "42", "Join the waiting list")

    sign_in(page, embedded, address, link="Leave your e-mail address")

    expect(ticket(page)).to_contain_text("Your place: 1")
    expect(page.get_by_text("Leave your e-mail address")).to_be_hidden()
    assert orders_of(embedded, sale)[0]["buyer_kind"] == "account"  # which is who gets mail
