"""The admin's pages, its export and its purge, with millions of orders stored."""

import secrets
import sqlite3
import statistics
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from benchmarks.classic import deployed
from benchmarks.importing import measure, write_file
from tests.support.deployment import Deployment
from tests.support.services import eventually

ORDERS, VARIANTS, SHOPPERS = 2_000_000, 100_000, 500_000
TARGET_MILLISECONDS = 500
ORDER_LIST = "orders/order/"


def numbers(count: int) -> str:
    more = f"SELECT n + 1 FROM numbers WHERE n < {count}"
    return f"(WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL {more}) SELECT n FROM numbers) n"


def add_shoppers(shop: Deployment, count: int) -> None:
    shop.query(f"""
        INSERT INTO accounts_shopper (id, mailbox_key, email, language, is_active, created_at)
        SELECT n + 1, 'key-' || n, n || '@example.com', 'en', true, CURRENT_TIMESTAMP
        FROM {numbers(count)}
    """)


def fill(shop: Deployment, sales: list[int], orders: int, shoppers: int) -> None:
    """Half of the orders for each of two sales, one after the other. One in 200 is a win."""
    new_id = "md5(n::text)::uuid" if shop.brokered else "lower(hex(randomblob(16)))"
    second = (
        "now() - n * interval '1 second'" if shop.brokered else "datetime('now', -n || ' seconds')"
    )
    [(last,)] = shop.query("SELECT last_change FROM inventory_leader")
    add_shoppers(shop, shoppers)
    script = f"UPDATE inventory_leader SET last_change = {last + orders};"
    for half, sale in enumerate(sales):
        script += f"""
            INSERT INTO orders_order (id, sale_id, variant_id, buyer, quantity, waitlist,
                received_at, status, reason, position, version, change, price)
            SELECT {new_id.replace("n::", f"(n + {half * orders})::")}, {sale},
                (SELECT MIN(id) FROM inventory_variant WHERE sale_id = {sale}),
                'account:' || (n % {shoppers} + 2), 1, false, CURRENT_TIMESTAMP,
                CASE WHEN n <= {orders // 400} THEN 'confirmed' ELSE 'refused' END,
                CASE WHEN n <= {orders // 400} THEN '' ELSE 'sold_out' END,
                n, 1, n + {last + half * (orders // 2)}, 19.9 FROM {numbers(orders // 2)};
            INSERT INTO orders_tally (sale_id, second, outcomes, revenue)
            SELECT {sale}, {second}, '{{"sold_out": {orders // 2}}}', 0
            FROM {numbers(3600)};
            INSERT INTO orders_saletotals (sale_id, second, outcomes, revenue, last_position)
            VALUES ({sale}, CURRENT_TIMESTAMP, '{{"sold_out": {orders // 2}}}', 0, {orders // 2});
        """
    if shop.brokered:
        shop.postgres.query(script)
        shop.postgres.query("VACUUM ANALYZE")  # as PostgreSQL soon would by itself
    else:
        with closing(sqlite3.connect(shop.directory / "data/flashsale.sqlite3")) as database:
            database.executescript(f"PRAGMA cache_size=-500000; BEGIN; {script} COMMIT;")


def pages(shop: Deployment, small: int, wide: int, crowded: int, order: str) -> list[str]:
    [(variant, product)] = shop.query(
        f"SELECT id, product_id FROM inventory_variant WHERE sale_id = {wide} LIMIT 1"
    )
    [(change,)] = shop.query(f"SELECT MAX(id) FROM inventory_stockchange WHERE sale_id = {wide}")
    filters = ["", "status=confirmed", "status=refused", "status=held", "before=1000"]
    searches = ["q=early", f"q={order}", f"q={order[:12]}", "q=7@example.com", "q=transfer-1"]
    return [
        "",
        "inventory/sale/",
        *(
            f"inventory/sale/{sale}/{page}/"
            for sale in (wide, crowded)
            for page in ("dashboard", "figures", "change", "publish")
        ),
        *(f"inventory/{part}/?sale={wide}" for part in ("product", "variant", "stockchange")),
        f"inventory/variant/?sale={wide}&q=runner+77",
        f"inventory/variant/?sale={wide}&o=-5",
        f"inventory/variant/{variant}/change/",
        f"inventory/product/{product}/change/",
        f"inventory/stockchange/{change}/change/",
        *(
            f"{ORDER_LIST}?sale={sale}&{query}"
            for sale in ("", small, wide, crowded)
            for query in filters + searches
        ),
        f"{ORDER_LIST}{order}/change/",
        f"{ORDER_LIST}{order}/erase-buyer/",
        "orders/payment/",
        "accounts/shopper/",
        "accounts/shopper/?q=7@example.com",
    ]


def time_pages(browser: httpx.Client, addresses: list[str]) -> None:
    def milliseconds(address: str) -> float:
        return browser.get(address).raise_for_status().elapsed.total_seconds() * 1000

    times = {page: statistics.median(milliseconds(page) for _ in range(3)) for page in addresses}
    print(f"  {len(times)} pages, median {statistics.median(times.values()):.0f} ms. The slowest:")
    for page in sorted(times, key=times.__getitem__, reverse=True)[:5]:
        print(f"    {times[page]:5.0f} ms (target {TARGET_MILLISECONDS})  /admin/{page}")
    dashboards = (f"{took:.0f} ms" for page, took in times.items() if page.endswith("figures/"))
    print("  a dashboard's refresh, with many variants and with one:", ", ".join(dashboards))


def memory_growth(shop: Deployment, work: Callable[[], None]) -> float:
    """By how many megabytes the web server grows at most."""
    family, done = shop.webs[0].family(), threading.Event()

    def megabytes() -> float:
        return sum(process.memory_info().rss for process in family) / 2**20

    def watch() -> float:
        before = peak = megabytes()
        while not done.wait(0.1):
            peak = max(peak, megabytes())
        return peak - before

    with ThreadPoolExecutor(1) as watcher:
        growth = watcher.submit(watch)
        try:
            work()
        finally:
            done.set()
        return growth.result()


def time_export(shop: Deployment, browser: httpx.Client, sale: int, busy_sale: str) -> None:
    [(orders,)] = shop.query(f"SELECT COUNT(*) FROM orders_order WHERE sale_id = {sale}")

    def download() -> None:
        with browser.stream("GET", f"{ORDER_LIST}export/?sale={sale}") as response:
            assert sum(piece.count(b"\n") for piece in response.iter_bytes()) == orders + 1

    growth: list[float] = []
    seconds, waited = measure(shop, busy_sale, lambda: growth.append(memory_growth(shop, download)))
    print(
        f"  export of {orders:,} orders: {seconds:.1f} s, memory +{growth[0]:.0f} MB, "
        f"another sale's longest wait {waited:.2f} s"
    )


def time_purge(shop: Deployment, browser: httpx.Client, sale: int, busy_sale: str) -> None:
    refusals = f"SELECT COUNT(*) FROM orders_order WHERE sale_id = {sale} AND status = 'refused'"
    [(before,)] = shop.query(refusals)

    def purge() -> None:
        post(browser, f"inventory/sale/{sale}/archive/")
        while not post(browser, f"inventory/sale/{sale}/purge/").is_redirect:
            pass

    seconds, waited = measure(shop, busy_sale, purge)
    assert shop.query(refusals) == [(0,)]
    print(
        f"  purge of {before:,} refusals: {seconds:.1f} s, "
        f"another sale's longest wait {waited:.2f} s"
    )


def post(browser: httpx.Client, address: str, **data: str) -> httpx.Response:
    response = browser.post(
        address, data=data | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    )
    assert not response.is_error, response.text
    return response


def run(shop: Deployment, scale: float) -> None:
    password = shop.environment["DJANGO_SUPERUSER_PASSWORD"] = secrets.token_urlsafe()
    shop.manage("createsuperuser", "--no-input", "--username", "merchant", "--email", "")
    slugs = [shop.create_sale({"42": 1_000_000}) for _ in range(3)]
    small, wide, crowded = (pk for (pk,) in shop.query("SELECT id FROM inventory_sale ORDER BY id"))
    stock_file = write_file(shop.directory / "stock.csv", int(VARIANTS * scale), 5)
    shop.manage("load_stock", stock_file, "--sale", slugs[1])
    order = shop.place(slugs[0], "42", "early").json()["id"]
    shop.api("POST", f"orders/{order}/confirm", json={"payment_reference": "transfer-1"})

    processes = [*shop.webs, *shop.sequencers]
    for process in processes:
        process.stop()
    fill(shop, [wide, crowded], int(ORDERS * scale), int(SHOPPERS * scale))
    for process in processes:
        process.start()
    eventually(lambda: shop.query("SELECT heartbeat_at FROM inventory_leader")[0][0])

    print(
        f"{'PostgreSQL' if shop.brokered else 'embedded'}: {int(ORDERS * scale):,} orders, "
        f"{int(VARIANTS * scale):,} variants, {int(SHOPPERS * scale):,} shoppers"
    )
    with httpx.Client(base_url=f"{shop.url}/admin/", timeout=600) as browser:
        browser.get("login/")
        post(browser, "login/", username="merchant", password=password)
        time_pages(browser, pages(shop, small, wide, crowded, order))
        time_export(shop, browser, wide, slugs[0])
        time_purge(shop, browser, crowded, slugs[0])


def main(scale: float = 1) -> None:
    for brokered in (True, False):
        with deployed(brokered) as shop:
            run(shop, scale)
