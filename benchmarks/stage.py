"""A shop that is ready for shoppers: a sale with photographs, accounts, and the demo's sales."""

import itertools
import time
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.rush import Workload, cpu_seconds, order_requests
from benchmarks.wrk import play
from flashsale.rehearsal.crowd import Shopper, Wish
from tests.support.deployment import Deployment
from tests.support.pictures import photographed_sale

ORDERS = 60_000  # in each run of the order call
UNITS = 1_000_000
SET_UP = """
from flashsale.accounts.sessions import sign_in_many
from flashsale.rehearsal.samples import create_samples

create_samples()
for _buyer, cookie in sign_in_many([f"{{n}}@shoppers.invalid" for n in range({accounts})]):
    print(cookie)
"""
PROOFS = """
from flashsale.accounts.challenges import mint_proof

for _ in range({count}):
    print(mint_proof())
"""


class OrderCall(NamedTuple):
    orders: int
    rate: float  # accepted a second
    cpu_microseconds: float  # the worker's, for each


class Stage:
    def __init__(self, shop: Deployment, scale: float, accounts: int) -> None:
        self.shop = shop
        self.scale = scale
        self.port = shop.webs[0].port
        self.sale = photographed_sale(shop, UNITS)
        self.order_ids: dict[str, str] = {}  # by cookie
        self._plain_sale = shop.create_sale({"SKU-0": 100 * UNITS})
        code = SET_UP.format(accounts=accounts)
        printed = shop.manage("shell", "--no-imports", "--command", code).stdout
        self._cookies: Iterator[str] = iter(printed.splitlines())
        shop.query("ANALYZE")
        self.order_call()  # to warm up

    def scaled(self, count: int) -> int:
        return max(600, int(count * self.scale))

    def new_cookies(self, count: int) -> list[str]:
        """Of shoppers who are signed in, and of whom the worker has not yet heard."""
        return list(itertools.islice(self._cookies, count))

    def new_proofs(self, count: int) -> list[str]:
        code = PROOFS.format(count=count)
        return self.shop.manage("shell", "--no-imports", "--command", code).stdout.split()

    async def buy(self, shopper: Shopper, cookie: str) -> None:
        order = await shopper.buy(Wish(self.sale, "", "once", "Runner-42", max_price="19.90"))
        if order.status != "confirmed":
            raise RuntimeError(f"A shopper did not win: {order}")
        self.order_ids[cookie] = order.id

    def order_call(self) -> OrderCall:
        """The classic one. Its CPU includes hearing the results, and it returns after the last."""
        count, worker = self.scaled(ORDERS), self.shop.webs[0]
        requests = list(order_requests(self.shop, self._plain_sale, Workload(count), count))
        sold_before, cpu_before = self._sold(), cpu_seconds(worker)
        played = play(self.port, requests)
        while self._sold() < sold_before + count:
            if time.monotonic() > played.started + played.seconds + 60:
                raise RuntimeError("Accepted orders were not stored")
            time.sleep(0.2)
        cpu = cpu_seconds(worker) - cpu_before
        return OrderCall(count, count / played.seconds, cpu / count * 1e6)

    def cpu_seconds(self) -> dict[str, float]:
        shop = self.shop
        processes = {
            "worker": shop.webs[0],
            "sequencer": shop.sequencers[0],
            "Artemis": shop.artemis,
            "PostgreSQL": shop.postgres,
        }
        used = {name: cpu_seconds(process) for name, process in processes.items()}
        return used | {"the player": time.process_time()}

    def _sold(self) -> int:
        return int(self.shop.query("SELECT sum(sold) FROM inventory_stock")[0][0])
