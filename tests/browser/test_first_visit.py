from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.shopping import button
from tests.support.pictures import photographed_sale

MAX_BYTES = 60_000


def test_a_sales_page_names_all_that_it_needs_and_is_small(embedded, visit):
    sale, requests = embedded.create_sale({str(n): 5 for n in range(36, 48)}, access="guests"), []

    def record(page):
        page.on("request", lambda request: requests.append(request))

    page = visit(embedded, f"/sales/{sale}/", record)
    expect(button(page, "Buy")).to_be_enabled()

    # The clock is asked only if both other ways to it are slow.
    document, *others = [request for request in requests if not request.url.endswith("/clock")]

    assert len(others) == 3  # the stylesheet, the script and the shopper
    assert all(urlsplit(other.url).path in document.response().text() for other in others)
    assert sum(request.sizes()["responseBodySize"] for request in requests) < MAX_BYTES


def test_a_picture_fills_its_frame(embedded, visit):
    page = visit(embedded, f"/sales/{photographed_sale(embedded, 1, (512, 384))}/")

    frame = page.locator(".product .picture").first

    assert frame.locator("img").bounding_box() == frame.bounding_box()
