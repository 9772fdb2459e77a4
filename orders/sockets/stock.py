"""Live stock: changes are gathered, encoded once, and sent to all of a sale's sockets."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Raw

from flashsale.db import clock
from inventory.catalogue import Listing, catalogue
from orders.messages import encode
from orders.sockets.send_queue import Close, Event, SendQueue, message

# Sending competes with orders for the worker, so a larger audience is told less often.
MESSAGES_A_SECOND = 5000
MIN_SPACING_SECONDS = 0.1
MAX_SPACING_SECONDS = 0.6
# Requests get a turn on the event loop after this many sockets.
SOCKETS_PER_TURN = 100
# A script cannot see pings, so this is how it tells a quiet sale from a dead connection.
SIGN_OF_LIFE_SECONDS = 8


class StockShown:
    """What a group of sockets has been told of a sale."""

    def __init__(self) -> None:
        self._terms: dict[str, object] = {}
        self._available: dict[str, int] = {}
        self._all_variants: Raw | None = None
        self._told_at = time.monotonic()

    def update(self, listing: Listing, available: Callable[[int], int]) -> Event | None:
        """The message that brings them up to date, if they need one or a sign of life."""
        sale = listing.sale
        terms: dict[str, object] = {
            "sale": sale.slug,
            "paused": sale.paused,
            "opens_at": sale.opens_at,
            "closes_at": sale.closes_at,
            "revision": sale.revision,
        }
        present = {item.sku: available(item.id) for item in listing.on_show()}
        changed = {sku: n for sku, n in present.items() if self._available.get(sku) != n}
        changed |= dict.fromkeys(self._available.keys() - present.keys(), 0)
        if not changed and terms == self._terms and self.seconds_until_due() > 0:
            return None
        self._told_at = time.monotonic()
        self._terms, self._available, self._all_variants = terms, present, None
        return self._message(_variants(changed))

    def seconds_until_due(self) -> float:
        return self._told_at + SIGN_OF_LIFE_SECONDS - time.monotonic()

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
        self.send_queues: set[SendQueue] = set()
        self.changed = asyncio.Event()
        self.shown = StockShown()
        self.shown.update(listing, catalogue.available)
        self.task = asyncio.create_task(self._keep_up(listing.sale.slug))

    async def _keep_up(self, slug: str) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.shown.seconds_until_due()):
                    await self.changed.wait()
            self.changed.clear()
            started = time.monotonic()
            if (listing := catalogue.listings.get(slug)) is None:
                for send_queue in self.send_queues:
                    turn_away(send_queue)
            elif event := self.shown.update(listing, catalogue.available):
                await self._broadcast(event)
            took = time.monotonic() - started
            # However large the audience or the sale, at least half of the time is left to orders.
            await asyncio.sleep(max(self._spacing_seconds() - took, took))

    def _spacing_seconds(self) -> float:
        seconds = len(self.send_queues) / MESSAGES_A_SECOND
        return min(max(seconds, MIN_SPACING_SECONDS), MAX_SPACING_SECONDS)

    async def _broadcast(self, event: Event) -> None:
        for number, send_queue in enumerate(list(self.send_queues), 1):
            send_queue.put(event)
            if number % SOCKETS_PER_TURN == 0:
                await asyncio.sleep(0)


class Audiences:
    """The sockets of each public sale that has any."""

    def __init__(self) -> None:
        self._by_slug: dict[str, _Audience] = {}

    def join(self, listing: Listing, send_queue: SendQueue) -> None:
        slug = listing.sale.slug
        if slug not in self._by_slug:
            self._by_slug[slug] = _Audience(listing)
        audience = self._by_slug[slug]
        audience.send_queues.add(send_queue)
        send_queue.put(audience.shown.everything())

    def leave(self, slug: str, send_queue: SendQueue) -> None:
        if audience := self._by_slug.get(slug):
            audience.send_queues.discard(send_queue)
            if not audience.send_queues:
                self._by_slug.pop(slug).task.cancel()

    def note_update(self, slug: str) -> None:
        if audience := self._by_slug.get(slug):
            audience.changed.set()


audiences = Audiences()
