"""`manage.py rehearse` beside a running shop."""

import re
import socket

import pytest
from django.core.management import CommandError, call_command

from inventory.models import Sale
from tests.support.deployment import Deployment
from tests.support.services import eventually


def rehearse(shop, sale, *options, url=None):
    return shop.manage("rehearse", "--sale", sale, "--url", url or shop.url, *options, check=False)


def copy_in(shop, output):
    slug = re.search(r"rehearsal-\w+", output)[0]
    return shop.api("GET", f"sales/{slug}").json()


def test_a_rehearsal_sells_out_a_hidden_copy_and_leaves_the_sale_alone(shop):
    terms = {"published": False, "opens_at": "2100-01-01T00:00:00Z", "waitlist_limit": 0}
    sale = shop.create_sale({"41": 5, "42": 7}, **terms)
    before = shop.api("GET", f"sales/{sale}").json()

    done = rehearse(shop, sale, "--buyers", 100, "--at-once", 30)

    assert done.returncode == 0, done.stderr
    report = dict(re.findall(r"^(\S.*?)  +(.*)$", done.stdout, re.MULTILINE))
    assert report["Orders"].startswith("100 in ")
    assert "p99" in report["Page to result"]
    assert "p99" in report["Result by websocket"]
    assert report["Sold out"].startswith("after ")
    assert report["Outcomes"] == "blocked 1, confirmed 12, sold_out 87"
    assert report["Audit"] == "stock, ledger and orders agree"
    copy = copy_in(shop, done.stdout)
    assert (copy["archived"], [variant["sold"] for variant in copy["variants"]]) == (True, [5, 7])
    assert (copy["slug"],) in shop.query("SELECT slug FROM inventory_sale WHERE rehearsal")
    assert shop.api("GET", f"sales/{sale}").json() == before
    assert shop.api("GET", f"orders?sale={sale}").json()["results"] == []
    assert not shop.query("SELECT 1 FROM accounts_shopper WHERE email LIKE '%rehearsal%'")
    assert not shop.query("SELECT 1 FROM accounts_block WHERE \"by\" LIKE 'rehearsal%'")


@pytest.mark.parametrize(
    ("access", "kind", "way"),
    [
        ("guests", "guest", "Page to result"),
        ("api", "shop", "Result by HTTP"),
        ("invited", "account", "Page to result"),
    ],
)
def test_buyers_come_the_way_that_the_sale_lets_them_and_half_are_invited(
    embedded, access, kind, way
):
    early = {"early_opens_at": "2099-01-01T00:00:00Z", "opens_at": "2100-01-01T00:00:00Z"}
    sale = embedded.create_sale({"42": 20}, access=access, **early)

    done = rehearse(embedded, sale, "--buyers", 20)

    assert way in done.stdout, done.stderr
    assert "confirmed 10, not_" in done.stdout
    orders = embedded.api("GET", f"orders?sale={copy_in(embedded, done.stdout)['slug']}").json()
    assert [order["buyer_kind"] for order in orders["results"]] == [kind] * 20


@pytest.mark.slow
def test_guests_pass_the_challenge(tmp_path):
    with Deployment(tmp_path, brokered=False, CHALLENGE="altcha") as shop:
        sale = shop.start().create_sale({"42": 5}, access="guests", waitlist_limit=0)

        done = rehearse(shop, sale, "--buyers", 20)

        assert "confirmed 5, sold_out 15" in done.stdout, done.stderr
        assert shop.query("SELECT COUNT(*) FROM accounts_spentproof") == [(20,)]


def test_a_draw_is_rehearsed_as_a_draw(embedded):
    terms = {"draw": True, "opens_at": "2100-01-01T00:00:00Z", "hold_seconds": 600}
    sale = embedded.create_sale({"42": 5}, waitlist_limit=0, access="guests", **terms)

    done = rehearse(embedded, sale, "--buyers", 30)

    assert "held 5, sold_out 25" in done.stdout, done.stderr
    assert "at the opening" in done.stdout
    assert copy_in(embedded, done.stdout)["drawn_at"]


def test_a_rehearsal_that_is_stopped_archives_its_copy(embedded):
    sale = embedded.create_sale({"42": 5}, access="guests")
    options = ("--sale", sale, "--url", embedded.url, "--at-once", 1, "--sockets", 1)
    process = embedded.spawn("rehearse", "rehearse", *options)
    eventually(lambda: "Rehearsing on" in process.output())
    eventually(lambda: copy_in(embedded, process.output())["variants"][0]["sold"])

    assert process.stop() == 1
    assert process.output().endswith("The rehearsal was stopped.\n")
    assert copy_in(embedded, process.output())["archived"]


def test_an_address_where_the_shop_is_not_is_named(embedded):
    sale = embedded.create_sale({"42": 5})

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        done = rehearse(embedded, sale, "--buyers", 10, url=url)

    assert done.returncode == 1
    assert f"does not answer at {url}" in done.stderr
    assert copy_in(embedded, done.stdout)["archived"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--sale unknown", "no sale 'unknown'"),
        ("--sale empty", "nothing can be bought"),
        ("--sale stocked", "No sequencer is running"),
        ("--sale stocked --buyers 0", "--buyers is from 1"),
        ("--sale stocked --at-once 0", "--at-once is at least 1"),
        ("--sale stocked --buyers 5 --sockets 6", "--sockets is from 0"),
        ("--sale stocked --url 127.0.0.1", "use an address"),
    ],
)
def test_what_cannot_be_rehearsed_is_refused_before_a_copy_is_made(
    writer, embedded, options, complaint
):
    writer.create_sale({"42": 1}, slug="stocked")
    Sale.objects.create(slug="empty", name="Empty")
    writer.sequencer.resign()

    with pytest.raises(CommandError, match=complaint):
        call_command("rehearse", "--url", embedded.url, *options.split())

    assert Sale.objects.count() == 2
