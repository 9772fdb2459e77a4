"""Whatever the network or the shopper's hand does, a click makes one order and shows its result."""

import pytest
from playwright.sync_api import expect

from tests.browser.selling import orders_of
from tests.browser.shopping import block_websockets, button, buy, ticket

PLACING = "**/api/v1/sales/*/orders"
READING = "**/api/v1/orders**"


@pytest.fixture
def sale(embedded):
    """With no limit, which would hide a second order."""
    return embedded.create_sale({"42": 10}, access="guests", limit_per_buyer=None)


def expect_one_order(deployment, sale, *pages):
    for page in pages:
        expect(button(page, "Buy another")).to_be_enabled()
        expect(page.locator(".ticket")).to_contain_text(["Size 42 is confirmed; you were number 1"])
        expect(page.locator(".ticket")).to_have_count(1)
    assert len(orders_of(deployment, sale)) == 1


def test_a_double_click(embedded, visit, sale):
    page = visit(embedded, f"/sales/{sale}/")

    button(page, "Buy").dblclick(delay=60)

    expect_one_order(embedded, sale, page)


def test_a_lost_answer_and_a_busy_server_are_retried_with_the_same_key(embedded, visit, sale):
    keys = []

    def lose_then_refuse(route):
        keys.append(route.request.headers["idempotency-key"])
        if len(keys) == 1:
            route.fetch()
            route.abort()
        elif len(keys) < 4:
            route.fulfill(status=(503, 429)[len(keys) - 2], headers={"Retry-After": "0"})
        else:
            route.continue_()

    page = visit(embedded, f"/sales/{sale}/", block_websockets)
    page.route(lambda url: "/api/v1/orders?" in url, lambda route: route.abort())
    page.route(PLACING, lose_then_refuse)
    buy(page, "42")

    expect_one_order(embedded, sale, page)
    assert keys == [keys[0]] * 4


@pytest.mark.parametrize("answered", [True, False], ids=["after the 202", "before the 202"])
def test_a_reload_while_in_line(embedded, visit, sale, answered):
    def let_through(route):
        response = route.fetch()
        route.fulfill(response=response) if answered else route.abort()

    page = visit(embedded, f"/sales/{sale}/", block_websockets)
    page.route(READING, lambda route: route.abort())
    page.route(PLACING, let_through)
    with page.expect_event("requestfinished" if answered else "requestfailed", is_placing):
        buy(page, "42")

    page.reload()
    expect(ticket(page)).to_contain_text("No connection")
    page.unroute_all(behavior="ignoreErrors")

    expect_one_order(embedded, sale, page)


def is_placing(request):
    return request.method == "POST"


def test_a_second_tab_joins_the_first_ones_order(embedded, visit, sale):
    first = visit(embedded, f"/sales/{sale}/", block_websockets)
    second = first.context.new_page()
    second.goto(first.url)
    expect(button(second, "Buy")).to_be_enabled()
    first.context.route(PLACING, lambda route: route.abort())

    buy(first, "42")
    expect(ticket(second)).to_contain_text("No connection")
    button(second, "Ordering…").click(force=True)
    first.context.unroute(PLACING)

    expect_one_order(embedded, sale, first, second)


def test_a_result_from_before_the_socket_opened_arrives(embedded, visit, sale):
    page = visit(embedded, f"/sales/{sale}/")
    buy(page, "42")
    expect_one_order(embedded, sale, page)
    page.evaluate("localStorage.clear()")
    page.route(READING, lambda route: route.abort())

    page.reload()

    expect_one_order(embedded, sale, page)


def test_a_socket_that_drops_during_the_order_is_opened_again(embedded, visit, sale):
    sockets = []

    def lose_the_first_result(socket):
        sockets.append(socket)
        server = socket.connect_to_server()
        if len(sockets) == 1:
            server.on_message(lambda m: socket.close() if '"order"' in m else socket.send(m))

    def prepare(page):
        page.route_web_socket("**/ws/**", lose_the_first_result)
        page.route(READING, lambda route: route.abort())

    page = visit(embedded, f"/sales/{sale}/", prepare)
    buy(page, "42")

    expect_one_order(embedded, sale, page)
    assert len(sockets) > 1


def test_without_websockets_the_result_and_the_stock_still_come(embedded, visit, sale):
    page = visit(embedded, f"/sales/{sale}/", block_websockets)
    # The polled list could bring the result before the page has asked for it.
    page.route(lambda url: "/api/v1/orders?" in url, lambda route: route.abort())

    with page.expect_request(lambda request: "wait=" in request.headers.get("prefer", "")):
        buy(page, "42")

    expect_one_order(embedded, sale, page)
    expect(page.get_by_role("radio", name="42 9 left")).to_be_visible()
