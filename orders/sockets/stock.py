"""Live stock: changes are gathered, encoded once, and sent to all of a sale's sockets."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, takewhile

from msgspec import Raw

from flashsale.db import clock
from inventory.catalogue import Listing, catalogue
from orders.messages import encode
from orders.sockets.send_queue import Close, Event, SendQueue, message

# Sending competes with orders for the worker, and a burst to every socket would hold up their
# results. So each turn tells only a share of a large audience: those who have waited longest.
TURN_SECONDS = 0.1
MIN_SOCKETS_A_TURN = 500
TURNS_TO_TELL_ALL = 6
# A count that is outdated by the next turn is worth less than the results that it would delay.
TURNS_WHILE_STOCK_MOVES = 20
# Requests get the event loop after this many sockets.
SOCKETS_AT_ONCE = 100
# A script cannot see pings, so this is how it tells a quiet sale from a dead connection.
SIGN_OF_LIFE_SECONDS = 8


class StockShown:
    """A sale's stock as sockets are told it. Each update that they need to hear has a number."""

    def __init__(self) -> None:
        self.number = 0
        self._terms: dict[str, object] = {}
        self._available: dict[str, int] = {}
        self._changed_in: dict[str, int] = {}  # by SKU, the latest change last
        self._all_variants: Raw | None = None
        self._updated_at = time.monotonic()

    def update(self, listing: Listing, available: Callable[[int], int]) -> None:
        """Raises `number` if anything has changed, or if a sign of life is due."""
        sale = listing.sale
        terms: dict[str, object] = {
            "sale": sale.slug,
            "paused": sale.paused,
            "opens_at": sale.opens_at,
            "closes_at": sale.closes_at,
            "revision": sale.revision,
        }
        present = {item.sku: available(item.id) for item in listing.on_show()}
        changed = [sku for sku, units in present.items() if self._available.get(sku) != units]
        changed += self._available.keys() - present.keys()
        if not changed and terms == self._terms and self.seconds_until_due() > 0:
            return
        self.number += 1
        self._updated_at = time.monotonic()
        self._terms, self._available, self._all_variants = terms, present, None
        for sku in changed:
            self._changed_in.pop(sku, None)
            self._changed_in[sku] = self.number

    def seconds_until_due(self) -> float:
        return self._updated_at + SIGN_OF_LIFE_SECONDS - time.monotonic()

    def since(self, number: int) -> Event:
        """The message for a socket that last heard that number."""
        latest_first = reversed(self._changed_in)
        skus = list(takewhile(lambda sku: self._changed_in[sku] > number, latest_first))
        changed = {sku: self._available.get(sku, 0) for sku in reversed(skus)}
        return self._message(_variants(changed))

    def everything(self) -> Event:
        if self._all_variants is None:
            self._all_variants = _variants(self._available)
        return self._message(self._all_variants)

    def _message(self, variants: Raw) -> Event:
        return message("stock", **self._terms, variants=variants, now=clock.now())


def _variants(available: dict[str, int]) -> Raw:
    return Raw(encode([{"sku": sku, "available": units} for sku, units in available.items()]))


def turn_away(send_queue: SendQueue) -> None:
    send_queue.fail("not_found", "There is no such sale.", Close.NO_SUCH_SALE)


class _Audience:
    def __init__(self, listing: Listing) -> None:
        self.last_heard: dict[SendQueue, int] = {}  # the lowest number first
        self.has_news = asyncio.Event()
        self.shown = StockShown()
        self.shown.update(listing, catalogue.available)
        self.task = asyncio.create_task(self._keep_up(listing.sale.slug))

    async def _keep_up(self, slug: str) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.shown.seconds_until_due()):
                    await self.has_news.wait()
            self.has_news.clear()
            started = time.monotonic()
            if (listing := catalogue.listings.get(slug)) is None:
                for send_queue in self.last_heard:
                    turn_away(send_queue)
            else:
                last_number = self.shown.number
                self.shown.update(listing, catalogue.available)
                has_moved = self.shown.number > last_number
                await self._take_turn(TURNS_WHILE_STOCK_MOVES if has_moved else TURNS_TO_TELL_ALL)
            took = time.monotonic() - started
            # However large the audience or the sale, at least half of the time is left to orders.
            await asyncio.sleep(max(TURN_SECONDS - took, took))

    async def _take_turn(self, turns_to_tell_all: int) -> None:
        share = max(MIN_SOCKETS_A_TURN, math.ceil(len(self.last_heard) / turns_to_tell_all))
        message_since = cache(self.shown.since)
        for count, send_queue in enumerate(list(islice(self._behind(), share)), 1):
            if send_queue in self.last_heard:  # it may have left meanwhile
                send_queue.put(message_since(self.last_heard.pop(send_queue)))
                self.last_heard[send_queue] = self.shown.number
            if count % SOCKETS_AT_ONCE == 0:
                await asyncio.sleep(0)
        if any(self._behind()):
            self.has_news.set()

    def _behind(self) -> Iterator[SendQueue]:
        return takewhile(lambda each: self.last_heard[each] < self.shown.number, self.last_heard)


class Audiences:
    """The sockets of each public sale that has any."""

    def __init__(self) -> None:
        self._by_slug: dict[str, _Audience] = {}

    def join(self, listing: Listing, send_queue: SendQueue) -> None:
        slug = listing.sale.slug
        if slug not in self._by_slug:
            self._by_slug[slug] = _Audience(listing)
        audience = self._by_slug[slug]
        audience.last_heard[send_queue] = audience.shown.number
        send_queue.put(audience.shown.everything())

    def leave(self, slug: str, send_queue: SendQueue) -> None:
        if audience := self._by_slug.get(slug):
            audience.last_heard.pop(send_queue, None)
            if not audience.last_heard:
                self._by_slug.pop(slug).task.cancel()

    def note_update(self, slug: str) -> None:
        if audience := self._by_slug.get(slug):
            audience.has_news.set()


audiences = Audiences()
