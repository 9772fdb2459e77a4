"""Sales, products, variants and stock through the API, on SQLite and on PostgreSQL."""

import io
import secrets
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image

from flashsale.accounts.models import ApiKey
from inventory.models import Sale


def new_slug():
    return f"sale-{secrets.token_hex(4)}"


def refusal(response, status=422):
    assert response.status_code == status, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    return response.json()["detail"]


def every_page(shop, path):
    pages = [shop.api("GET", path).json()]
    while pages[-1]["next"]:
        pages.append(shop.http.get(pages[-1]["next"]).json())
    return [page["results"] for page in pages]


def png():
    picture = io.BytesIO()
    Image.new("RGB", (2, 2)).save(picture, "PNG")
    return picture.getvalue()


def test_a_sale_is_a_hidden_draft_until_it_is_published(shop):
    slug = new_slug()
    sale = {"slug": slug, "name": "Runner", "opens_at": "2030-05-01T10:00:00+08:00"}

    created = shop.api("POST", "sales", json=sale)
    assert (created.status_code, created.json()["opens_at"]) == (201, "2030-05-01T02:00:00Z")
    assert httpx.get(f"{shop.url}/api/v1/sales/{slug}", timeout=60).status_code == 404

    shop.api("PATCH", f"sales/{slug}", json={"published": True})
    assert httpx.get(f"{shop.url}/api/v1/sales/{slug}", timeout=60).json()["name"] == "Runner"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"limit_per_byer": 2}, "limit_per_byer"),
        ({"limit_per_buyer": 0}, "limit_per_buyer"),
        ({"limit_per_buyer": 1.5}, "limit_per_buyer"),
        ({"hold_seconds": 10**30}, "hold_seconds"),
        ({"name": "a\0b"}, "name"),
        ({"name": "n" * 201}, "name"),
        ({"slug": "not a slug"}, "slug"),
        ({"currency": "EURO"}, "currency"),
        ({"currency": "JPY", "postage": "4.50"}, "postage"),
        ({"postage": "NaN"}, "postage"),
        ({"time_zone": "Mars/Olympus"}, "time_zone"),
        ({"time_zone": "../../etc"}, "time_zone"),
        ({"time_zone": 5}, "time_zone"),
        ({"opens_at": "2030-05-01T10:00:00"}, "offset"),
        ({"opens_at": "0001-01-01T00:00:00+14:00"}, "year"),
        ({"closes_at": "9999-12-31T23:59:59Z"}, "year"),
        ({"closes_at": "2001-01-01T00:00:00Z"}, "close after it opens"),
        ({"checkout_url": "javascript:alert(1)"}, "checkout_url"),
        ({"variants": [{"sku": "42", "total": 5}]}, "/stock"),
    ],
)
def test_a_wrong_sale_is_refused_with_the_reason(shop, body, named):
    slug = new_slug()

    assert named in refusal(shop.api("POST", "sales", json={"slug": slug, "name": "R"} | body))
    assert shop.api("GET", f"sales/{slug}").status_code == 404


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b'{"name": "\xff"}', 400),
        (b'{"name": "\\ud800"}', 400),
        (b"[" * 100_000, 400),
        (b"[]", 422),
        (b"null", 422),
        (b" " * 3_000_000, 413),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_body_that_is_no_json_object_is_refused(embedded, body, status):
    assert refusal(embedded.api("POST", "sales", content=body), status)


def test_a_chunked_body_is_read(embedded):
    sale = embedded.create_sale({"42": 1})

    changed = embedded.api("PATCH", f"sales/{sale}", content=iter([b'{"paused"', b": true}"]))

    assert changed.json()["paused"] is True


def test_of_many_requests_for_one_slug_one_wins(shop):
    sale = {"slug": new_slug(), "name": "Runner"}

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: shop.api("POST", "sales", n, json=sale), range(8))

    assert sorted(answer.status_code for answer in answers) == [201] + [422] * 7


def test_only_a_sale_that_was_never_published_can_be_deleted_or_renamed(shop):
    draft, live = shop.create_sale({"42": 1}, published=False), shop.create_sale({"42": 1})
    shop.api("PATCH", f"sales/{live}", json={"published": False})

    assert shop.api("DELETE", f"sales/{draft}").status_code == 204
    assert shop.api("GET", f"sales/{draft}").status_code == 404
    assert "archived" in refusal(shop.api("DELETE", f"sales/{live}"), 409)
    assert "slug" in refusal(shop.api("PATCH", f"sales/{live}", json={"slug": new_slug()}))


def test_the_ledger_adds_up_to_the_total_and_says_who_and_why(shop):
    sale = shop.create_sale({"41": 10, "42": 10})

    added = shop.api("POST", f"sales/{sale}/stock?note=Found", json=[{"sku": "42", "add": 5}])
    shop.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "total": 12}])

    change = shop.http.get(shop.url + added.headers["Location"]).json()
    assert (change["status"], change["note"]) == ("applied", "Found")
    assert change["requested_by"] == "API key tests"
    pages = every_page(shop, f"sales/{sale}/ledger?sku=42&limit=2")
    assert [[entry["units"] for entry in page] for page in pages] == [[10, 5], [-3]]
    assert every_page(shop, f"sales/{sale}/ledger?change={change['id']}") == [
        [{"change": change["id"], "sku": "42", "units": 5, "total_after": 15}]
    ]
    assert shop.stock(sale)["42"]["total"] == 12


def test_a_stock_change_with_one_key_applies_once(shop):
    sale = shop.create_sale({"42": 1})

    def add(units):
        lines, headers = [{"sku": "42", "add": units}], {"Idempotency-Key": "delivery-7"}
        return shop.api("POST", f"sales/{sale}/stock", json=lines, headers=headers)

    assert add(5).json() == add(5).json()
    assert add(6).json()["code"] == "key_reused"
    assert shop.stock(sale)["42"]["total"] == 6


def test_a_change_that_would_withdraw_what_is_sold_changes_nothing(shop):
    sale = shop.create_sale({"41": 1, "42": 1})
    shop.place(sale, "42", "a")

    lines = [{"sku": "41", "total": 9}, {"sku": "42", "total": 0}]
    assert "42: " in refusal(shop.api("POST", f"sales/{sale}/stock", json=lines), 409)

    assert shop.stock(sale)["41"]["total"] == 1
    [changes] = every_page(shop, f"sales/{sale}/stock-changes")
    assert [change["status"] for change in changes] == ["applied", "refused"]
    assert changes[1]["errors"][0]["sku"] == "42"


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ([], "no lines"),
        ({"sku": "42"}, "array"),
        ([{"sku": "42", "totl": 1}], "totl"),
        ([{"sku": "42", "total": -1}], "total"),
        ([{"sku": "42", "total": 1.5}], "total"),
        ([{"sku": "42", "total": 10**30}], "total"),
        ([{"sku": "42", "total": 1, "add": 1}], "not both"),
        ([{"sku": "42"}, {"sku": "42"}], "Line 2"),
        ([{"sku": "4\0"}], "sku"),
        ([{"sku": "42", "price": "19.999"}], "price"),
        ([{"sku": "42", "price": "NaN"}], "price"),
        ([{"sku": "42", "price": "sNaN"}], "price"),
        ([{"sku": "42", "price": "1e999999999"}], "price"),
    ],
)
def test_wrong_stock_lines_are_refused_with_the_reason(embedded, lines, named):
    slug = new_slug()
    embedded.api("POST", "sales", json={"slug": slug, "name": "Runner"})

    assert named in refusal(embedded.api("POST", f"sales/{slug}/stock", json=lines))
    assert every_page(embedded, f"sales/{slug}/stock-changes") == [[]]


@pytest.mark.parametrize(
    ("price", "shown"), [(19.9, "19.90"), ("2e1", "20.00"), ("-0", "0.00"), ("0e999999", "0.00")]
)
def test_a_price_is_exact_however_it_is_written(shop, price, shown):
    sale = shop.create_sale({"42": 1})

    lines = [{"sku": "42", "price": price}, {"sku": "43", "price": price}]
    assert shop.api("POST", f"sales/{sale}/stock", json=lines).status_code == 200

    assert [variant["price"] for variant in shop.stock(sale).values()] == [shown, shown]


def test_with_no_sequencer_a_stock_change_is_queued(db, client):
    Sale.objects.create(slug="drop", name="Drop")
    headers = {"Authorization": f"Bearer {ApiKey(name='shop').issue()}"}

    queued = client.post(
        "/api/v1/sales/drop/stock", [{"sku": "42", "total": 5}], "application/json", headers=headers
    )

    assert queued.status_code == 202
    assert client.get(queued["Location"], headers=headers).json()["status"] == "queued"


def test_a_variant_is_repriced_and_archived_but_its_counts_are_not_written(shop):
    sale = shop.create_sale({"EU 42/43": 3})
    path = f"sales/{sale}/variants/EU 42/43"

    variant = shop.api("GET", path).json()
    assert shop.api("PATCH", path, json=variant | {"price": "25"}).json()["price"] == "25.00"
    assert shop.place(sale, "EU 42/43", "a").json()["price"] == "25.00"
    assert "/stock" in refusal(shop.api("PATCH", path, json={"total": 99}))
    assert "price" in refusal(shop.api("PATCH", path, json={"price": "-1"}))
    assert "price" in refusal(shop.api("PATCH", path, json={"price": "1.005"}))
    assert refusal(shop.api("GET", f"sales/{sale}/variants/%00"), 404)

    shop.api("PATCH", path, json={"archived": True})
    assert shop.place(sale, "EU 42/43", "b").json()["reason"] == "withdrawn"
    assert shop.stock(sale) == {}
    [[listed]] = every_page(shop, f"sales/{sale}/variants")
    assert (listed["archived"], listed["total"], listed["sold"]) == (True, 3, 1)


def test_stock_lines_find_a_product_by_its_name(shop):
    sale, other = shop.create_sale({"42": 1}), shop.create_sale({"42": 1})
    cap = shop.api("POST", f"sales/{sale}/products", json={"name": "Cap"}).json()
    path = f"sales/{sale}/products/{cap['id']}"

    shop.api("POST", f"sales/{sale}/stock", json=[{"sku": "CAP", "product": "Cap"}])
    shop.api("PATCH", path, json={"name": "Hat", "description": "Wool."})

    assert shop.stock(sale)["CAP"]["product"] == "Hat"
    assert shop.api("GET", path).json()["description"] == "Wool."
    assert "name" in refusal(shop.api("PATCH", path, json={"name": "Runner"}))
    assert "name" in refusal(shop.api("POST", f"sales/{sale}/products", json={"name": "Hat"}))
    assert refusal(shop.api("GET", f"sales/{other}/products/{cap['id']}"), 404)
    assert refusal(shop.api("GET", f"sales/{sale}/products/{10**30}"), 404)


def test_only_a_real_picture_is_stored_and_served(embedded):
    sale = embedded.create_sale({"42": 1})
    [[product]] = every_page(embedded, f"sales/{sale}/products")
    path = f"sales/{sale}/products/{product['id']}/picture"

    def put(name, content):
        return embedded.api("PUT", path, files={"picture": (name, content)})

    assert "picture" in refusal(put("shoe.png", b"<script></script>"))
    assert "picture" in refusal(put("shoe.html", png()))
    assert "20 MB" in refusal(put("shoe.png", png() + bytes(21 * 2**20)))
    assert refusal(embedded.api("PUT", path, json={"picture": "shoe.png"}), 400)
    served = httpx.get(put("shoe.png", png()).json()["picture"], timeout=60)
    assert served.headers["Content-Type"] == "image/webp"
    assert embedded.api("DELETE", path).status_code == 204
    assert every_page(embedded, f"sales/{sale}/products") == [[product]]


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=1001", "limit=many", "cursor=%FF", "cursor=cD1hYmM="]
)
def test_a_wrong_page_is_refused(shop, query):
    assert query.partition("=")[0] in refusal(shop.api("GET", f"sales?{query}"))


def test_an_unknown_path_or_method_is_a_problem_document(embedded):
    assert refusal(embedded.api("GET", "nothing"), 404)
    assert refusal(embedded.api("PUT", "sales"), 405)
    assert refusal(embedded.api("GET", "buyer-tokens"), 405)
    assert refusal(embedded.api("GET", "sales", headers={"Host": "other.example"}), 400)
