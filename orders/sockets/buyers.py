"""A buyer's own orders: first as they stand, then at each change."""

import asyncio
from collections.abc import Collection
from itertools import islice

from flashsale.db.outages import Outage
from flashsale.web.database import in_database
from flashsale.web.problems import Problem
from orders.buyers import select_orders_of
from orders.documents import documents_by_id
from orders.messages import OrderDocument, Results, Status
from orders.sockets.places import Waiter, places
from orders.sockets.send_queue import SendQueue, message
from orders.worker.feed import feed

# A sale's slug, and a buyer.
Key = tuple[str, str]

BUYERS_PER_QUERY = 250
# Tokens that come within this time of a query share the next one.
QUERY_SPACING_SECONDS = 0.02
MAX_SOCKETS_PER_BUYER = 100
MAX_ORDERS_AT_FIRST = 500
MAX_VERSIONS_KEPT = 2 * MAX_ORDERS_AT_FIRST


class Follower:
    """One socket, for as long as one token lasts."""

    __slots__ = ("_send_queue", "_versions", "_waiters", "key")

    def __init__(self, key: Key, send_queue: SendQueue) -> None:
        self.key = key
        self._send_queue = send_queue
        self._versions: dict[str, int] = {}
        self._waiters: dict[str, Waiter] = {}  # by order id

    def tell(self, order: OrderDocument) -> None:
        # Broker and database overlap, so an order can come twice, or after a later version of it.
        if order.version > self._versions.get(order.id, 0):
            self._versions[order.id] = order.version
            self._send_queue.put(message("order", order=order))
            self._watch_place(order)
            if len(self._versions) > MAX_VERSIONS_KEPT:
                del self._versions[next(iter(self._versions))]

    def stop(self) -> None:
        for waiter in self._waiters.values():
            places.forget(waiter)

    def _watch_place(self, order: OrderDocument) -> None:
        if waiter := self._waiters.pop(order.id, None):
            places.forget(waiter)
        if order.status is Status.WAITING:
            self._waiters[order.id] = places.watch(order, self._send_queue)


class Followers:
    def __init__(self) -> None:
        self._by_key: dict[Key, list[Follower]] = {}
        self._to_look_up: dict[Key, None] = {}  # a set that keeps its order
        self._looking_up: asyncio.Task[None] | None = None

    def add(self, follower: Follower) -> None:
        if len(self._by_key.get(follower.key, ())) >= MAX_SOCKETS_PER_BUYER:
            raise Problem(429, "rate_limited", f"At most {MAX_SOCKETS_PER_BUYER} sockets a buyer.")
        # It listens before the database is asked, so no change can fall between the two.
        self._by_key.setdefault(follower.key, []).append(follower)
        self._look_up(follower.key)

    def remove(self, follower: Follower) -> None:
        follower.stop()
        self._by_key[follower.key].remove(follower)
        if not self._by_key[follower.key]:
            del self._by_key[follower.key]
            self._to_look_up.pop(follower.key, None)

    def note(self, results: Results) -> None:
        if not self._by_key:
            return
        places.note(results)
        for order in results.orders:
            key = order.sale, order.buyer_id
            if key not in self._by_key:
                continue
            if order.status is Status.WAITING and order.place is None:
                self._look_up(key)  # the feed does not count places for orders that nobody follows
            else:
                self._tell(order)

    def _tell(self, order: OrderDocument) -> None:
        for follower in self._by_key.get((order.sale, order.buyer_id), ()):
            follower.tell(order)

    def _look_up(self, key: Key) -> None:
        self._to_look_up[key] = None
        if self._looking_up is None or self._looking_up.done():
            self._looking_up = asyncio.create_task(self._run_lookups())

    async def _run_lookups(self) -> None:
        outage = Outage("The database (for sockets)")
        while keys := list(islice(self._to_look_up, BUYERS_PER_QUERY)):
            for key in keys:
                del self._to_look_up[key]
            try:
                if not feed.is_fresh():
                    await feed.recheck()  # it brings only what changes after its first poll
                orders = await in_database(standing_orders, keys, timeout_seconds=None)
            except Exception as error:
                self._to_look_up |= {key: None for key in keys if key in self._by_key}
                await asyncio.sleep(outage.failed(error.__cause__ or error))
                continue
            outage.ended()
            for order in orders:
                self._tell(order)
            if len(self._to_look_up) < BUYERS_PER_QUERY:
                await asyncio.sleep(QUERY_SPACING_SECONDS)


def standing_orders(keys: Collection[Key]) -> list[OrderDocument]:
    """These buyers' orders, oldest change first. Of too many, old refusals are left out first."""
    rows = select_orders_of(
        {buyer for _, buyer in keys},
        f"""
        SELECT CAST(ranked.id AS text), slug, buyer
        FROM (
            SELECT id, sale_id, buyer, ROW_NUMBER() OVER (
                PARTITION BY sale_id, buyer ORDER BY status = 'refused', change DESC
            ) AS number
            FROM theirs
        ) AS ranked
        JOIN inventory_sale ON inventory_sale.id = sale_id
        WHERE number <= {MAX_ORDERS_AT_FIRST}
        """,
    )
    wanted = set(keys)
    ids = [order_id for order_id, slug, buyer in rows if (slug, buyer) in wanted]
    return sorted(documents_by_id(ids).values(), key=lambda order: order.change) if ids else []


followers = Followers()
