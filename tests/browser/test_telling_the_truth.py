"""The page says only what is so, on a bad network too."""

import pytest
from playwright.sync_api import expect

from tests.browser.network import Network, wake
from tests.browser.selling import amend, change, from_now, orders_of, restock, statuses
from tests.browser.shopping import agree, block_websockets, button, buy, sign_in, ticket
from tests.support.services import eventually

PLACING = "**/api/v1/sales/*/orders"


def test_an_order_that_the_shop_has_not_taken_is_not_in_line(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests")
    page = visit(embedded, f"/sales/{sale}/")
    expect(button(page, "Buy")).to_be_enabled()

    page.context.set_offline(True)
    buy(page, "42")
    expect(ticket(page)).to_contain_text("No connection, still trying")
    page.route(PLACING, lambda route: route.fulfill(status=503))
    page.context.set_offline(False)
    expect(ticket(page)).to_contain_text("The shop is busy, still trying")
    assert not orders_of(embedded, sale)

    page.unroute(PLACING)
    expect(ticket(page)).to_contain_text("It’s yours")


@pytest.mark.slow
def test_with_no_sockets_a_cancel_in_one_tab_reaches_the_other(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests")
    first = visit(embedded, f"/sales/{sale}/", block_websockets)
    second = first.context.new_page()
    second.goto(first.url)
    buy(first, "42")
    expect(ticket(second)).to_contain_text("It’s yours")

    agree(first, "Cancel order")

    expect(ticket(second)).to_contain_text("Cancelled")


def test_silence_is_noticed_within_15_seconds_and_waking_looks_again(embedded, visit):
    sale, network = embedded.create_sale({"42": 0}, access="guests", hold_seconds=600), Network()
    page = visit(embedded, f"/sales/{sale}/", network.attach)
    buy(page, "42", "Join the waiting list")
    expect(ticket(page)).to_contain_text("Your place: 1")
    # From here on no timer runs but those that the test lets run.
    network.is_cut = network.are_sockets_silent = True
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 15)
    expect(ticket(page)).to_contain_text("This may be out of date")

    network.is_cut = False
    restock(embedded, sale, {"sku": "42", "add": 1})
    eventually(lambda: statuses(embedded, sale) == [("42", "held")])
    wake(page)
    expect(ticket(page)).to_contain_text("You got it")
    expect(ticket(page)).not_to_contain_text("out of date")

    amend(embedded, orders_of(embedded, sale)[0], "cancel")
    page.clock.run_for(15_000)
    expect(ticket(page)).to_contain_text("Cancelled")


def test_an_order_whose_answer_was_lost_for_long_is_found_and_frees_its_key(embedded, visit):
    sale, network = embedded.create_sale({"41": 1, "42": 1}, access="guests"), Network()
    page = visit(embedded, f"/sales/{sale}/", network.attach)

    def lose_the_answer(route):
        network.is_cut = True
        route.fetch()
        route.abort()

    page.route(PLACING, lose_the_answer, times=1)
    buy(page, "42")
    expect(ticket(page)).to_contain_text("No connection")
    page.clock.fast_forward("11:00")
    expect(page.get_by_text("We could not reach the shop")).to_be_visible()

    network.is_cut = False
    page.clock.fast_forward(15_000)
    expect(ticket(page)).to_contain_text("It’s yours")
    expect(page.get_by_text("We could not reach the shop")).to_be_hidden()
    agree(page, "Cancel order")
    buy(page, "41")

    expect(ticket(page)).to_contain_text("Size 41 is confirmed")
    assert statuses(embedded, sale) == [("41", "confirmed"), ("42", "cancelled")]


def test_a_price_that_has_risen_is_shown_and_asked_for_again(embedded, visit):
    sale = embedded.create_sale({"42": 2}, access="guests", limit_per_buyer=2)
    page = visit(embedded, f"/sales/{sale}/")
    page.route(lambda url: "revision=" in url, lambda route: route.abort())
    page.get_by_label("Quantity").fill("2")
    restock(embedded, sale, {"sku": "42", "price": "199"})

    buy(page, "42")
    expect(ticket(page)).to_contain_text("rose to $199.00, so nothing was ordered")
    expect(page.locator(".price")).to_have_text("$199.00")
    assert statuses(embedded, sale) == [("42", "refused")]

    button(page, "Buy for $199.00").click()
    expect(ticket(page)).to_contain_text("Total: $398.00")


def test_leaving_the_list_does_not_cancel_a_win_that_came_meanwhile(embedded, visit):
    sale, network = embedded.create_sale({"42": 0}, access="guests", hold_seconds=600), Network()
    page = visit(embedded, f"/sales/{sale}/", network.attach)
    buy(page, "42", "Join the waiting list")
    expect(ticket(page)).to_contain_text("Your place: 1")
    network.is_cut = network.are_sockets_silent = True
    page.route("**/api/v1/orders/*", lambda route: route.abort())  # only the cancel can tell
    page.route("**/api/v1/orders?*", lambda route: route.abort())
    restock(embedded, sale, {"sku": "42", "add": 1})
    eventually(lambda: statuses(embedded, sale) == [("42", "held")])

    agree(page, "Leave the list")
    network.is_cut = False

    expect(ticket(page)).to_contain_text("You got it")
    expect(ticket(page)).to_contain_text("nothing was cancelled")
    assert statuses(embedded, sale) == [("42", "held")]


def test_the_list_tells_of_a_sell_out_and_of_a_draws_last_moment(embedded, visit):
    sale = embedded.create_sale({"42": 1})
    draw = embedded.create_sale({"42": 1}, draw=True, opens_at=from_now(days=2))
    page = visit(embedded, "/")

    def teaser(slug):
        return page.locator(".teaser", has=page.locator(f"[href='/sales/{slug}/']"))

    expect(teaser(draw)).to_contain_text("Enter the draw until")
    expect(teaser(sale)).to_contain_text("Live now")
    embedded.place(sale, "42", "the last buyer")
    embedded.wait_until_shown(sale, lambda shown: not shown["variants"][0]["available"])
    page.reload()
    expect(teaser(sale)).to_contain_text("Sold out")


def test_a_waiter_is_told_to_leave_the_list_and_a_full_list_says_so(embedded, visit):
    sale = embedded.create_sale({"41": 1, "42": 0}, access="guests", waitlist_limit=1)
    waiter, latecomer = visit(embedded, f"/sales/{sale}/"), visit(embedded, f"/sales/{sale}/")
    for page in (waiter, latecomer):
        page.get_by_role("radio", name="42 Sold out").check()
        button(page, "Join the waiting list").click()
        expect(ticket(page)).to_contain_text("waiting list")

    expect(button(waiter, "On the waiting list")).to_be_disabled()
    expect(waiter.get_by_text("Leave the list to order something else")).to_be_visible()
    expect(ticket(latecomer)).to_contain_text("The waiting list is full")
    expect(button(latecomer, "The waiting list is full")).to_be_disabled()


def test_an_entrant_who_is_put_on_the_waiting_list_is_told_of_the_draw(embedded, visit):
    sale = embedded.create_sale({"42": 0}, draw=True, opens_at=from_now(hours=1))
    page = visit(embedded, f"/sales/{sale}/")
    sign_in(page, embedded, "second-chance@example.com")
    page.get_by_label("If I miss out").check()
    buy(page, "42", "Enter the draw")
    expect(ticket(page)).to_contain_text("You’re in the draw")

    change(embedded, sale, opens_at=from_now(seconds=0))

    expect(ticket(page)).to_contain_text("Not drawn, but on the waiting list")
    expect(ticket(page)).to_contain_text("Your place: 1")
    page.get_by_role("link", name="Check the draw").click()
    expect(page.get_by_text("Your rank", exact=True)).to_be_visible()
