"""The review of a draw with a million entries: grouping them, and then its pages."""

import secrets
import statistics
import time

import httpx

from benchmarks.backoffice import numbers, post
from benchmarks.classic import deployed
from tests.support.deployment import Deployment
from tests.support.services import eventually

ENTRIES = 1_000_000


def add_entries(shop: Deployment, sale: int, count: int) -> None:
    """Half of the shoppers have one mail domain, and one in ten shares a network with nine more."""
    [(last,)] = shop.query("SELECT last_change FROM inventory_leader")
    shop.postgres.query(f"""
        INSERT INTO accounts_shopper (id, email, language, is_active, created_at, network)
        SELECT n, n || '@d' || n % 2 * (n % 5000) || '.example', 'en', true, now(),
            md5(CASE WHEN n % 10 = 0 THEN 'shared ' || n / 100 ELSE n::text END)
        FROM {numbers(count)};
        INSERT INTO orders_order (id, sale_id, variant_id, buyer, quantity, waitlist, received_at,
            status, reason, position, version, change, price, draw_rank)
        SELECT md5(n::text)::uuid, {sale}, (SELECT MIN(id) FROM inventory_variant), 'account:' || n,
            1, false, now(), 'entered', '', n, 1, n + {last}, 19.9, n
        FROM {numbers(count)};
        UPDATE inventory_leader SET last_change = {last + count};
    """)


def time_grouping(shop: Deployment, count: int) -> None:
    is_done = "SELECT 1 FROM review_progress JOIN inventory_leader USING (last_change)"
    started = time.monotonic()
    shop.spawn("deliver", "deliver")
    eventually(lambda: shop.query(is_done), 3600)
    seconds = time.monotonic() - started
    assert shop.query("SELECT SUM(size) FROM review_group") == [(2 * count,)]
    print(f"{count:,} entries are grouped in {seconds:.0f} s, {count / seconds:,.0f} a second")


def time_pages(shop: Deployment, sale: int) -> None:
    password = shop.environment["DJANGO_SUPERUSER_PASSWORD"] = secrets.token_urlsafe()
    shop.manage("createsuperuser", "--no-input", "--username", "merchant", "--email", "")
    [(largest,)] = shop.query("SELECT id FROM review_group ORDER BY size DESC LIMIT 1")
    pages = {
        "the review": f"?sale={sale}",
        "its 500 largest networks": f"?sale={sale}&kind=network",
        "the largest group": f"{largest}/change/",
    }
    with httpx.Client(base_url=f"{shop.url}/admin/", timeout=600) as browser:
        browser.get("login/")
        post(browser, "login/", username="merchant", password=password)
        for name, page in pages.items():
            answers = [browser.get(f"review/group/{page}").raise_for_status() for _ in range(5)]
            seconds = statistics.median(answer.elapsed.total_seconds() for answer in answers)
            print(f"{name}: {seconds * 1000:.0f} ms (target 1,000)")


def main(scale: float = 1) -> None:
    count = int(ENTRIES * scale)
    with deployed() as shop:
        shop.create_sale({"42": 100})
        [(sale,)] = shop.query("SELECT id FROM inventory_sale")
        shop.sequencers[0].stop()  # or it would hold the draw
        add_entries(shop, sale, count)
        time_grouping(shop, count)
        time_pages(shop, sale)
