"""A draw of 1,000,000 entries and 100,000 holds with one deadline, while another sale sells."""

import hmac
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Any

from benchmarks.classic import deployed
from benchmarks.rush import cpu_seconds
from orders.ids import order_id
from orders.messages import PlaceOrder, encode, encode_frame
from orders.transport.artemis import ArtemisTransport
from tests.support.deployment import Deployment
from tests.support.services import eventually

ENTRIES = 1_000_000
FRAME = 500
PATIENCE_SECONDS = 900


@dataclass
class Drop:
    """A sale with one unit, and one place in line, for every ten entries."""

    shop: Deployment
    entries: int
    units: int = field(init=False)
    slug: str = field(init=False)
    pk: int = field(init=False)

    def __post_init__(self) -> None:
        self.units = self.entries // 10
        self.slug = self.shop.create_sale(
            {"SKU": self.units},
            draw=True,
            opens_at="2100-01-01T00:00:00Z",
            hold_seconds=3600,
            waitlist_limit=self.units,
        )
        [(self.pk,)] = self.shop.query(f"SELECT id FROM inventory_sale WHERE slug = '{self.slug}'")

    def edit(self, **terms: object) -> None:
        self.shop.api("PATCH", f"sales/{self.slug}", json=terms).raise_for_status()

    def buyers(self, status: str) -> set[str]:
        sql = f"SELECT buyer FROM orders_order WHERE sale_id = {self.pk} AND status = '{status}'"
        return {buyer for (buyer,) in self.shop.query(sql)}

    def wait_until(self, outcome: str, count: int) -> float:
        """When so many orders had this outcome."""
        sql = f"SELECT outcomes FROM orders_saletotals WHERE sale_id = {self.pk}"
        with closing(self.shop.connect()) as database:

            def reached() -> bool:
                tally = database.execute(sql).fetchone()
                return bool(tally and tally[0].get(outcome, 0) == count)

            eventually(reached, PATIENCE_SECONDS)
        return time.time()


def main(scale: float = 1) -> None:
    with deployed() as shop:
        drop = Drop(shop, int(ENTRIES * scale))
        _draw(drop, _enter(drop))
        _expire(drop, "each going to the next in line", expired=drop.units)
        _expire(drop, "with nobody waiting", expired=2 * drop.units)
        assert shop.stock(drop.slug)["SKU"]["available"] == drop.units

        began = time.monotonic()
        shop.manage("audit")
        print(f"audit of {drop.entries:,} orders: {time.monotonic() - began:.1f} s")


def _enter(drop: Drop) -> list[str]:
    """Through the broker, as workers would."""
    [(variant,)] = drop.shop.query(f"SELECT id FROM inventory_variant WHERE sale_id = {drop.pk}")
    buyers = [f"shop:customer-{secrets.token_hex(8)}" for _ in range(drop.entries)]
    with closing(ArtemisTransport(drop.shop.artemis.url)) as transport:
        for start in range(0, len(buyers), FRAME):
            now = datetime.now(UTC)
            frame = [
                encode(PlaceOrder(order_id(drop.slug, buyer, b"key"), variant, buyer, 1, True, now))
                for buyer in buyers[start : start + FRAME]
            ]
            transport.send(encode_frame(frame)).result(60)
    drop.wait_until("entered", drop.entries)
    return buyers


def _draw(drop: Drop, buyers: list[str]) -> None:
    with _beside_another_sale(drop.shop):
        opening = _soon()
        drop.edit(opens_at=opening.isoformat())
        won = drop.wait_until("held", drop.units) - opening.timestamp()
        drawn = drop.wait_until("entered", 0) - opening.timestamp()
        print(
            f"a draw of {drop.entries:,} entries: {drawn:.1f} s (target 60); "
            f"its {drop.units:,} winners were told after {won:.1f} s"
        )
    seed = drop.shop.api("GET", f"sales/{drop.slug}").json()["draw_seed"].encode()
    buyers.sort(key=lambda buyer: hmac.digest(seed, buyer.encode(), "sha256"))
    assert drop.buyers("held") == set(buyers[: drop.units])
    assert drop.buyers("waiting") == set(buyers[drop.units : 2 * drop.units])


def _expire(drop: Drop, how: str, expired: int) -> None:
    # A hold's time starts at its decision, so only SQL can give so many the very same deadline.
    deadline = _soon(seconds=3 + drop.units / 10_000)
    drop.shop.query(f"UPDATE orders_order SET expires_at = '{deadline}' WHERE status = 'held'")
    drop.edit(description=how)  # any change makes the sequencer look at the deadlines again
    assert datetime.now(UTC) < deadline, "setting the deadlines took too long"
    with _beside_another_sale(drop.shop):
        seconds = drop.wait_until("expired", expired) - deadline.timestamp()
        print(f"{drop.units:,} holds expired, {how}: {seconds:.1f} s (target 10)")
    assert not drop.buyers("waiting")


@contextmanager
def _beside_another_sale(shop: Deployment) -> Iterator[None]:
    """Keeps ordering from it, and then reports the longest wait and what the sequencer used."""
    other, done = shop.create_sale({"SKU": 1_000_000}, limit_per_buyer=None), Event()
    [sequencer] = shop.sequencers[0].family()
    samples: list[Any] = []

    def keep_ordering() -> None:
        while not done.wait(0.02):
            began = time.monotonic()
            assert shop.place(other, "SKU", "bystander").json()["status"] == "confirmed"
            samples.append((time.monotonic() - began, sequencer.memory_info().rss / 1e6))

    cpu = [cpu_seconds(process) for process in (shop.sequencers[0], shop.postgres)]
    with ThreadPoolExecutor(1) as pool:
        ordering = pool.submit(keep_ordering)
        try:
            yield
        finally:
            done.set()
        ordering.result()
    wait, megabytes = map(max, zip(*samples, strict=True))
    print(f"  longest wait of {len(samples)} orders for another sale: {wait:.2f} s (target 1)")
    print(
        f"  the sequencer: {megabytes:.0f} MB (target 1,000), "
        f"{cpu_seconds(shop.sequencers[0]) - cpu[0]:.1f} s of CPU; "
        f"PostgreSQL: {cpu_seconds(shop.postgres) - cpu[1]:.1f} s of CPU"
    )


def _soon(seconds: float = 2) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)
