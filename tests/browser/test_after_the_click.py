"""Holds, payment, the waiting list and the draw, as the shopper sees them."""

import hashlib
import hmac
import re

from playwright.sync_api import expect

from tests.browser.selling import amend, change, from_now, orders_of
from tests.browser.shopping import agree, button, buy, sign_in, ticket


def test_a_hold_shows_its_time_and_can_be_cancelled(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests", hold_seconds=600)
    page = visit(embedded, f"/sales/{sale}/")
    buy(page, "42")
    expect(ticket(page)).to_contain_text(re.compile(r"[89]:\d\d left to pay"))
    expect(button(page, "Pay now")).to_be_hidden()

    amend(embedded, orders_of(embedded, sale)[0], "extend", seconds=600)
    expect(ticket(page)).to_contain_text(re.compile(r"1[89]:\d\d left to pay"))
    agree(page, "Cancel order")

    expect(ticket(page)).to_contain_text("Cancelled")
    expect(page.get_by_role("radio", name="42 1 left")).to_be_visible()


def test_pay_leads_to_the_checkout_and_the_way_back_ends_in_paid(embedded, visit):
    terms = {"hold_seconds": 600, "checkout_url": f"{embedded.url}/clock"}
    sale = embedded.create_sale({"42": 1}, access="guests", **terms)
    page = visit(embedded, f"/sales/{sale}/")
    buy(page, "42")

    button(page, "Pay now").click()
    [order] = orders_of(embedded, sale)
    page.wait_for_url(f"**/clock?order={order['id']}")
    page.goto(f"/orders/{order['id']}/?paid=1")
    expect(ticket(page)).to_contain_text("Confirming your payment")
    expect(button(page, "Pay now")).to_be_hidden()
    amend(embedded, order, "confirm", payment_reference="first")
    expect(ticket(page).get_by_role("heading")).to_have_text("Paid")
    expect(button(page, "Cancel order")).to_be_hidden()

    amend(embedded, order, "confirm", payment_reference="second")
    expect(ticket(page)).to_contain_text("A payment that bought nothing will be returned")


def test_an_expired_hold_says_not_charged_and_a_late_payment_is_owed_back(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests", hold_seconds=1)
    page = visit(embedded, f"/sales/{sale}/")
    buy(page, "42")
    expect(ticket(page)).to_contain_text("Expired, not charged")
    [order] = orders_of(embedded, sale)
    embedded.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "total": 0}])

    amend(embedded, order, "confirm", payment_reference="late")
    expect(ticket(page)).to_contain_text("We owe you a refund")
    amend(embedded, order, "refunded")
    expect(ticket(page)).to_contain_text("has been returned")


def test_a_place_on_the_waiting_list_moves_and_can_be_left_or_won_from(embedded, visit):
    sale = embedded.create_sale({"42": 0}, access="guests", hold_seconds=600)
    ahead = embedded.place(sale, "42", "ahead", waitlist=True).json()
    page = visit(embedded, f"/sales/{sale}/")
    buy(page, "42", "Join the waiting list")
    expect(ticket(page)).to_contain_text("Your place: 2")

    amend(embedded, ahead, "cancel")
    expect(ticket(page)).to_contain_text("Your place: 1")
    agree(page, "Leave the list")
    expect(ticket(page)).to_contain_text("Cancelled")

    buy(page, "42", "Join the waiting list")
    expect(ticket(page)).to_contain_text("Your place: 1")
    embedded.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "add": 1}])
    expect(ticket(page)).to_contain_text(re.compile(r"11:5\d:\d\d left to pay"))


def test_an_entry_can_be_withdrawn_and_its_rank_checked_after_the_draw(embedded, visit):
    terms = {"access": "guests", "draw": True, "opens_at": from_now(hours=1)}
    sale = embedded.create_sale({"41": 1, "42": 0}, **terms)
    page = visit(embedded, f"/sales/{sale}/")
    expect(button(page, "Sign in to enter")).to_be_enabled()
    sign_in(page, embedded, "entrant@example.com")
    buy(page, "41", "Enter the draw")
    agree(page, "Withdraw")
    buy(page, "42", "Enter the draw")
    expect(ticket(page)).to_contain_text("You entered for Size 42")
    page.get_by_role("link", name="View order").click()
    page.get_by_text("A fair draw").click()
    expect(page.get_by_text("Secret until the draw")).to_be_visible()
    [promised] = page.locator(".draw code").all_inner_texts()

    change(embedded, sale, opens_at=from_now(seconds=0))

    expect(ticket(page)).to_contain_text("Not drawn")
    expect(page.locator(".draw code")).to_have_count(4)
    _, seed, buyer, rank = page.locator(".draw code").all_inner_texts()
    assert hashlib.sha256(seed.encode()).hexdigest() == promised
    assert hmac.new(seed.encode(), buyer.encode(), "sha256").hexdigest()[:15] == rank
    page.get_by_role("link", name="My orders").click()
    expect(page.locator(".status").first).to_have_text("Not drawn")
