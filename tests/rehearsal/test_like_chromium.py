"""Holds the made-up shopper against the real browser."""

from concurrent.futures import ThreadPoolExecutor

import aiohttp
import uvloop
from playwright.sync_api import expect

from flashsale.rehearsal.crowd import Crowd, Shopper, Wish
from tests.browser.conftest import browser, new_page, visit  # noqa: F401
from tests.browser.shopping import buy, ticket
from tests.support.pictures import photographed_sale

PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 3, "is_mobile": True}


async def requests_of_a_made_up_shopper(url, sale):
    requests, trace = [], aiohttp.TraceConfig()

    async def note(session, context, sent):
        requests.append((sent.method, sent.url.path_qs))

    trace.on_request_start.append(note)
    async with aiohttp.ClientSession(trace_configs=[trace]) as traced, Crowd([url]) as crowd:
        crowd.socket_session = traced
        shopper = Shopper(crowd, sale, cookie="", kept=traced)
        await shopper.arrive()
        await shopper.buy(Wish(sale, "", "once", "Runner-42", max_price="19.90"))
        await shopper.leave()
    return requests


def test_a_made_up_shopper_asks_for_what_chromium_on_a_phone_does(embedded, visit):  # noqa: F811
    sale = photographed_sale(embedded, units=5, size=(400, 300), access="guests")
    addresses = []

    def record(page):
        page.on("request", lambda request: addresses.append((request.method, request.url)))
        page.on("websocket", lambda socket: addresses.append(("GET", socket.url)))

    page = visit(embedded, f"/sales/{sale}/", record, **PHONE)
    buy(page.get_by_role("article", name="Runner"), "42")
    expect(ticket(page)).to_contain_text("confirmed")
    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop
        played = thread.submit(uvloop.run, requests_of_a_made_up_shopper(embedded.url, sale))

    real = {(method, "/" + url.split("/", 3)[3]) for method, url in addresses}
    # The page asks for a result that is late, as it may be on an overloaded machine.
    real = {(method, path) for method, path in real if not path.startswith("/api/v1/orders")}
    assert sorted(played.result()) == sorted(real - {("GET", f"/api/v1/sales/{sale}")})
    assert sum(path.endswith("-800.webp") for _, path in real) == 3
    card = page.locator(".product .picture").first
    assert card.locator("img").bounding_box() == card.bounding_box()
