"""Every route of the API, asked by every kind of caller."""

import json
import re
import secrets

import httpx
import pytest
from django.urls import URLResolver, get_resolver

CALLERS = ("nobody", "staff", "forged", "guest", "other", "buyer", "sell", "manage")
# `staff` is signed in to the admin, with no permissions. The order is `buyer`'s, and the sale is
# open to accounts but not to guests. `other` is another account.
TABLE = """
                                           nobody staff forged guest other buyer sell manage
GET    sales                                  200   200   401   200   200   200   200   200
POST   sales                                  401   401   401   403   403   403   403   201
GET    sales/{slug}                           200   200   401   200   200   200   200   200
PATCH  sales/{slug}                           401   401   401   403   403   403   403   200
DELETE sales/{slug}                           401   401   401   403   403   403   403   409
GET    sales/{slug}/products                  401   401   401   403   403   403   200   200
POST   sales/{slug}/products                  401   401   401   403   403   403   403   201
GET    sales/{slug}/products/{id}             401   401   401   403   403   403   200   200
PATCH  sales/{slug}/products/{id}             401   401   401   403   403   403   403   200
PUT    sales/{slug}/products/{id}/picture     401   401   401   403   403   403   403   422
DELETE sales/{slug}/products/{id}/picture     401   401   401   403   403   403   403   204
GET    sales/{slug}/variants                  401   401   401   403   403   403   200   200
GET    sales/{slug}/variants/{sku}            401   401   401   403   403   403   200   200
PATCH  sales/{slug}/variants/{sku}            401   401   401   403   403   403   403   200
POST   sales/{slug}/stock                     401   401   401   403   403   403   403   200
GET    sales/{slug}/stock-changes             401   401   401   403   403   403   403   200
GET    sales/{slug}/stock-changes/{id}        401   401   401   403   403   403   403   200
GET    sales/{slug}/ledger                    401   401   401   403   403   403   403   200
GET    sales/{slug}/invitation                401   401   401   200   200   200   403   403
POST   sales/{slug}/invitation                401   401   401   403   422   422   403   403
POST   sales/{slug}/invitations               401   401   401   403   403   403   403   200
GET    sales/{slug}/invitations               401   401   401   403   403   403   403   200
DELETE sales/{slug}/invitations/{id}          401   401   401   403   403   403   403   204
POST   sales/{slug}/orders                    401   401   401   403   202   202   202   202
GET    orders                                 401   401   401   200   200   200   200   200
GET    orders/{order_id}                      401   401   401   404   404   200   200   200
POST   orders/{order_id}/checkout             401   401   401   404   404   200   200   200
POST   orders/{order_id}/extend               401   401   401   403   403   403   200   200
POST   orders/{order_id}/confirm              401   401   401   403   403   403   200   200
POST   orders/{order_id}/cancel               401   401   401   404   404   200   200   200
POST   orders/{order_id}/refunded             401   401   401   403   403   403   409   409
POST   buyer-tokens                           401   401   401   403   403   403   201   201
POST   erasures                               401   401   401   403   403   403   403   200
GET    blocks                                 401   401   401   403   403   403   403   200
POST   blocks                                 401   401   401   403   403   403   403   201
DELETE blocks/{id}                            401   401   401   403   403   403   403   404
GET    webhook-endpoints                      401   401   401   403   403   403   403   200
POST   webhook-endpoints                      401   401   401   403   403   403   403   422
GET    webhook-endpoints/{id}                 401   401   401   403   403   403   403   404
PATCH  webhook-endpoints/{id}                 401   401   401   403   403   403   403   404
DELETE webhook-endpoints/{id}                 401   401   401   403   403   403   403   404
"""
EXPECTED = {
    (method, route): dict(zip(CALLERS, map(int, statuses), strict=True))
    for method, route, *statuses in map(str.split, TABLE.strip().splitlines()[1:])
}
MAKE_CALLERS = """
import json
from django.contrib.auth.models import User
from django.test import Client
from flashsale.accounts.models import ApiKey
from flashsale.accounts.tokens import issue_token

staff = Client()
staff.force_login(User.objects.create_user("powerless", is_staff=True))
buyers = {"guest": "guest:g", "other": "account:900001", "buyer": "account:900002"}
credentials = {name: issue_token(buyer).token for name, buyer in buyers.items()}
credentials["sell"] = ApiKey(name="selling", scope="sell").issue()
print(json.dumps(credentials | {"staff": staff.cookies["sessionid"].value}))
"""


@pytest.fixture(scope="module")
def callers(embedded):
    made = json.loads(embedded.manage("shell", "-v0", "-c", MAKE_CALLERS).stdout)
    headers = {"nobody": {}, "staff": {"Cookie": f"sessionid={made.pop('staff')}"}}
    claims, signature = made["buyer"].split(".")[0], made["other"].split(".")[1]
    credentials = made | {"forged": f"{claims}.{signature}", "manage": embedded.key}
    headers |= {name: {"Authorization": f"Bearer {each}"} for name, each in credentials.items()}
    with httpx.Client(base_url=embedded.url, timeout=60) as client:

        def ask(caller, method, path, **options):
            client.cookies.clear()
            sent = headers[caller] | options.pop("headers", {})
            return client.request(method, path, headers=sent, **options)

        yield ask


@pytest.fixture(scope="module")
def sale(embedded):
    terms = {"hold_seconds": 600, "limit_per_buyer": None, "checkout_url": f"{embedded.url}/pay"}
    sale = embedded.create_sale({"42": 1000}, **terms)
    embedded.api("POST", f"sales/{sale}/invitations", json=[{"buyer": "a"}])
    return sale


def body_for(route, caller):
    name = secrets.token_hex(4)
    return {
        "sales": {"json": {"slug": name, "name": name}},
        "products": {"json": {"name": name}},
        "picture": {"files": {"picture": ("empty.png", b"")}},
        "invitation": {"json": {"code": name}},
        "invitations": {"json": [{"buyer": name}]},
        "stock": {"json": [{"sku": "42", "add": 1}]},
        "orders": {"json": {"sku": "42"} | ({"buyer": "a"} if caller in CALLERS[-2:] else {})},
        "confirm": {"json": {"payment_reference": name}},
        "buyer-tokens": {"json": {"buyer": "a"}},
        "blocks": {"json": {"buyer": name}},
        "erasures": {"json": {"buyer": name}},
    }.get(route.rpartition("/")[2], {"json": {}})


@pytest.mark.parametrize(("method", "route"), EXPECTED)
def test_each_caller_gets_what_the_table_says(embedded, callers, sale, method, route):
    def path():
        values = {"slug": sale, "sku": "42", "id": 10**9}
        if "{order_id}" in route:
            order = {"json": {"sku": "42"}, "headers": {"Prefer": "wait=30"}}
            placed = callers("buyer", "POST", f"/api/v1/sales/{sale}/orders", **order)
            values["order_id"] = placed.json()["id"]
        elif route.startswith("sales") and "{id}" in route:
            listed = embedded.api("GET", route.partition("/{id}")[0].format(**values))
            values["id"] = listed.json()["results"][0]["id"]
        return f"/api/v1/{route.format(**values)}"

    answers = {
        caller: callers(
            caller, method, path(), **({} if method == "GET" else body_for(route, caller))
        )
        for caller in CALLERS
    }

    assert {name: answer.status_code for name, answer in answers.items()} == EXPECTED[method, route]
    errors = [answer for answer in answers.values() if answer.is_error]
    assert {error.headers["Content-Type"] for error in errors} == {"application/problem+json"}


def routes(resolver, prefix=""):
    for entry in resolver.url_patterns:
        route = prefix + str(entry.pattern)
        yield from routes(entry, route) if isinstance(entry, URLResolver) else [route]


def test_the_table_and_the_openapi_document_have_every_route(embedded):
    paths = httpx.get(f"{embedded.url}/api/schema/", timeout=60).json()["paths"]
    served = {
        re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route).replace("{pk}", "{id}")
        for route in routes(get_resolver())
        if route.startswith("api/v1/")
    }

    assert {f"api/v1/{route}" for _, route in EXPECTED} == served
    assert {(method.upper(), path) for path in paths for method in paths[path]} == {
        (method, f"/api/v1/{route}") for method, route in EXPECTED
    }


def test_only_a_managing_key_sees_a_draft(embedded, callers):
    draft = embedded.create_sale({"42": 1}, published=False)

    for path in (draft, f"{draft}/products", f"{draft}/variants/42"):
        seen = [
            each for each in CALLERS if callers(each, "GET", f"/api/v1/sales/{path}").is_success
        ]
        assert seen == ["manage"]
    listing = "/api/v1/sales?limit=1000"
    assert [each for each in CALLERS if draft in callers(each, "GET", listing).text] == ["manage"]


def test_only_keys_see_what_is_held_and_sold_and_the_metrics(callers, sale):
    def seeing(path, word):
        return [each for each in CALLERS if word in callers(each, "GET", path).text]

    assert seeing(f"/api/v1/sales/{sale}", '"sold"') == ["sell", "manage"]
    assert seeing("/metrics", "flashsale_backlog") == ["sell", "manage"]


def test_no_page_of_the_admin_opens_to_any_of_these_callers(embedded, callers, sale):
    [(sale_id,)] = embedded.query(f"SELECT id FROM inventory_sale WHERE slug = '{sale}'")
    pages = [
        "/" + re.sub(r"<[^>]+>", str(sale_id), route)
        for route in routes(get_resolver())
        # Every member of staff has the pages that belong to no app, such as their own password's.
        if re.match(r"admin/(?!password_change|security)\w+/\w+/", route)
    ]

    assert len(pages) > 20
    for caller in ("nobody", "staff", "buyer", "manage"):
        answers = {page: callers(caller, "GET", page).status_code for page in pages}
        assert {page for page in pages if answers[page] not in (302, 403, 404, 405)} == set()


def test_the_pages_for_second_factors_are_closed_to_all_but_staff(callers):
    pages = [route for route in routes(get_resolver()) if route.startswith("admin/security/")]

    assert len(pages) > 10
    for page in pages:
        answer = callers("nobody", "GET", "/" + re.sub(r"<[^>]+>", "1", page))
        assert answer.headers["Location"].startswith("/admin/login/"), page
