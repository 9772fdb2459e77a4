import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.browser.selling import change, from_now, orders_of
from tests.browser.shopping import agree, button, buy, sign_in, ticket


def test_a_shopper_signs_in_waits_for_the_opening_and_buys_with_no_reload(shop, visit):
    sale = shop.create_sale({"42": 3}, opens_at=from_now(hours=1))
    page = visit(shop, f"/sales/{sale}/")
    sign_in(page, shop, "early@example.com")
    expect(page.get_by_text("Signed in as early@example.com")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile(r"Opens in 5\d:\d\d"))).to_be_disabled()

    requests = []
    page.on("request", lambda request: requests.append(request))
    change(shop, sale, opens_at=from_now(seconds=1.5))
    buy(page, "42")

    expect(ticket(page)).to_contain_text("Size 42 is confirmed; you were number 1.")
    expect(page.get_by_role("status")).to_contain_text("Size 42 is confirmed")
    expect(button(page, "Limit reached")).to_be_disabled()
    assert not [r for r in requests if r.is_navigation_request() or "/shopper" in r.url]
    page.get_by_role("link", name="My orders").click()
    page.get_by_role("link", name="Runner").first.click()
    expect(page.get_by_text(orders_of(shop, sale)[0]["id"], exact=True)).to_be_visible()


def test_the_countdown_follows_the_server_when_the_browsers_clock_is_fast(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests", opens_at=from_now(minutes=4))
    fast = datetime.now(UTC) + timedelta(minutes=5)

    page = visit(embedded, f"/sales/{sale}/", lambda page: page.clock.install(time=fast))

    expect(page.get_by_role("button", name=re.compile(r"Opens in [23]:\d\d"))).to_be_disabled()
    assert page.evaluate("Date.now()") >= fast.timestamp() * 1000 - 1


def test_a_sell_out_is_seen_live_and_the_loser_is_told_why(shop, visit):
    sale = shop.create_sale({"42": 1}, access="guests", waitlist_limit=0)
    winner, loser = visit(shop, f"/sales/{sale}/"), visit(shop, f"/sales/{sale}/")
    expect(loser.get_by_role("radio", name="42 1 left")).to_be_visible()
    on_their_way = []
    loser.route("**/orders", lambda route: on_their_way.append(route))
    buy(loser, "42")
    expect(ticket(loser)).to_contain_text("Sending your order")

    buy(winner, "42")
    expect(loser.get_by_role("radio", name="42 Sold out")).to_be_visible()
    on_their_way[0].continue_()

    expect(ticket(loser)).to_contain_text("Size 42 sold out; you were number 2.")
    expect(button(loser, "Sold out")).to_be_disabled()


def test_the_keyboard_alone_is_enough(embedded, visit):
    sale = embedded.create_sale({"41": 1, "42": 1}, access="guests")
    page = visit(embedded, f"/sales/{sale}/")
    expect(button(page, "Buy")).to_be_enabled()

    for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):  # skip the header; Buy with no size
        page.keyboard.press(key)
    expect(page.get_by_text("Choose one first.")).to_be_visible()
    for key in ("ArrowRight", "Tab", "Enter"):
        page.keyboard.press(key)

    expect(page.get_by_role("status")).to_contain_text("Size 42 is confirmed")
    expect(button(page, "Limit reached")).to_be_focused()


def test_a_second_order_takes_a_yes(embedded, visit):
    sale = embedded.create_sale({"42": 9}, access="guests", limit_per_buyer=None)
    page = visit(embedded, f"/sales/{sale}/")
    page.get_by_label("Quantity").fill("2")
    buy(page, "42")
    expect(ticket(page)).to_contain_text("2 \N{MULTIPLICATION SIGN} Size 42 is confirmed")

    agree(page, "Buy another")

    expect(ticket(page)).to_contain_text("number 2")
    assert [order["quantity"] for order in orders_of(embedded, sale)] == [2, 2]


def test_the_merchants_changes_reach_an_open_page_as_text(embedded, visit):
    sale = embedded.create_sale({"41": 1, "42": 1}, access="guests")
    page = visit(embedded, f"/sales/{sale}/")
    page.get_by_role("radio", name="42").check()
    label = '"><img src=x> {position} $&'

    change(embedded, sale, paused=True, name="<i>New</i>")
    expect(button(page, "Paused")).to_be_disabled()
    embedded.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "label": label, "price": "25"}])
    change(embedded, sale, paused=False)

    expect(page.get_by_role("heading", level=1)).to_have_text("<i>New</i>")
    expect(page.locator(".price")).to_have_text("$25.00")
    button(page, "Buy").click()
    expect(ticket(page)).to_contain_text(f"{label} is confirmed")


def test_a_sale_of_the_shops_own_server_offers_no_button_and_no_sign_in(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="api")

    page = visit(embedded, f"/sales/{sale}/")

    expect(page.get_by_role("button", name="Sold only on the shop")).to_be_disabled()
    expect(page.get_by_role("link", name="Sign in")).to_be_hidden()


def test_one_of_thousands_of_variants_can_be_found_and_bought(embedded, visit):
    sale = embedded.create_sale({f"A{number:04}": 1 for number in range(2000)}, access="guests")
    page = visit(embedded, f"/sales/{sale}/")

    page.get_by_role("searchbox").fill("a19")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.get_by_role("combobox").select_option("A1984")
    button(page, "Buy").click()

    expect(ticket(page)).to_contain_text("A1984 is confirmed")
    expect(page.get_by_role("option", name="A1984")).to_contain_text("Sold out")


def test_the_token_is_renewed_before_it_expires(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests")
    page = visit(embedded, f"/sales/{sale}/", lambda page: page.clock.install())
    expect(button(page, "Buy")).to_be_enabled()
    page.route("**/clock", lambda route: route.abort())  # or it would undo the jump

    with page.expect_request("**/shopper?*"):
        page.clock.fast_forward("46:00")
