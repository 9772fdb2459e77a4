from functools import partial

import httpx
import pytest

from tests.support.services import eventually

get = partial(httpx.get, timeout=60)


@pytest.mark.parametrize("path", ["/", "/sales/{sale}/"])
def test_a_public_page_is_the_same_for_everyone_and_a_cdn_may_keep_it(embedded, path):
    url = embedded.url + path.format(sale=embedded.create_sale({"42": 1}))

    def fetch_thrice():
        page = get(url)
        with_cookies = get(url, headers={"Cookie": "sessionid=a; guest=b"})
        again = get(url, headers={"If-None-Match": page.headers["ETag"]})
        # Another sale on the front page may have changed meanwhile.
        return again.status_code == 304 and (page, with_cookies)

    page, with_cookies = eventually(fetch_thrice)

    assert page.content == with_cookies.content
    assert page.headers["Cache-Control"].startswith("public")
    assert "Set-Cookie" not in page.headers
    assert "cookie" not in page.headers.get("Vary", "").lower()
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]


def test_a_sale_that_is_unpublished_leaves_the_cached_pages(embedded):
    sale = embedded.create_sale({"42": 1})
    assert get(f"{embedded.url}/sales/{sale}/").status_code == 200
    assert sale in get(embedded.url).text

    embedded.api("PATCH", f"sales/{sale}", json={"published": False})

    eventually(lambda: get(f"{embedded.url}/sales/{sale}/").status_code == 404)
    assert sale not in get(embedded.url).text


@pytest.mark.parametrize(("access", "status"), [("guests", 202), ("accounts", 403), ("api", 403)])
def test_a_guest_stays_the_same_buyer_and_buys_only_where_guests_may(embedded, access, status):
    sale = embedded.create_sale({"42": 1}, access=access)
    with httpx.Client(base_url=embedded.url, timeout=60) as browser:
        assert browser.get("/shopper").json().keys() == {"now"}
        first, second = (browser.get("/shopper?guest=allowed") for _ in range(2))
        headers = {"Authorization": f"Bearer {second.json()['token']}"}
        placed = browser.post(f"/api/v1/sales/{sale}/orders", json={"sku": "42"}, headers=headers)

    assert first.json()["buyer"] == second.json()["buyer"]
    assert first.headers["Cache-Control"] == "no-store"
    assert placed.status_code == status
