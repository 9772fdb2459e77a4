"""The load: buyers and a merchant on a plain sale, a sale with holds and lines, and draws."""

import asyncio
import itertools
import random
import time
from datetime import UTC, datetime

from flashsale.rehearsal.crowd import Wish
from orders.messages import Action, Status
from tests.chaos.checker import Offer

SKUS = ("41", "42", "43")
HOLD_SECONDS = 2
LINE_LENGTH = 30
RESTOCK_UNITS = 15
REGULARS = [f"regular-{number}" for number in range(20)]  # who keep a socket open


class Market:
    def __init__(self, deployment, seed, orders, draws):
        self.placed = 0
        self._chance = random.Random(seed)
        self._keys = itertools.count()
        self._orders = orders

        def offer(units, limit, **terms):
            stock = dict(zip(SKUS, units, strict=True))
            slug = deployment.create_sale(stock, limit_per_buyer=limit, **terms)
            return Offer(slug, stock, limit)

        # One size sells out early, one halfway and one never, so that every fault meets both.
        self.plain = offer((orders // 100, orders // 6, 100 * orders), 3)
        self.plain.gets_units_back = False
        lines = {"waitlist_limit": LINE_LENGTH}
        holds = {"hold_seconds": HOLD_SECONDS, "promoted_hold_seconds": HOLD_SECONDS}
        self.held = offer((30, 60, 300), 2, max_extension_seconds=1, **holds, **lines)
        later = {"draw": True, "opens_at": "2100-01-01T00:00:00Z"}
        self.draws = [offer((5, 20, 50), 1, **later, **lines) for _ in range(draws)]
        self._draw = self.draws[0]
        self.offers = [self.plain, self.held, *self.draws]

    async def shop(self, crowd):
        """One buyer's visit."""
        visit = self._chance.choices([self._buy, self._hold, self._enter], [88, 6, 6])[0]
        await visit(crowd)

    async def dash(self, crowd):
        """An order whose result nobody waits for. These pile up while nothing is decided."""
        await crowd.place(self._wish(self._draw if self._sometimes(0.05) else self.plain, 1))
        self.placed += 1

    async def probe(self, crowd):
        """An order whose result is waited for, to see whether anything is being decided."""
        await crowd.result(await crowd.place(self._wish(self.plain, 1), wait=True))
        self.placed += 1

    async def restock(self, crowd):
        sku = self._chance.choice(SKUS)
        lines, key = [{"sku": sku, "add": RESTOCK_UNITS}], str(next(self._keys))
        await crowd.call("POST", f"sales/{self.held.slug}/stock", lines, {"Idempotency-Key": key})
        self.held.supplied[sku] += RESTOCK_UNITS

    async def open_draw(self, crowd, offer):
        """Sets the opening a moment ahead, and leaves later orders some time to follow it."""
        offer.drawn_at = time.time() + 2
        opening = {"opens_at": datetime.fromtimestamp(offer.drawn_at, UTC)}
        await crowd.call("PATCH", f"sales/{offer.slug}", opening)
        await asyncio.sleep(offer.drawn_at + 2 - time.time())
        self._draw = next((draw for draw in self.draws if draw.drawn_at is None), offer)

    async def drain(self, crowd):
        """The queue keeps its order, so when one last order is decided, all accepted ones are."""
        await crowd.result(await crowd.place(self._wish(self.plain, 1)))

    async def _buy(self, crowd):
        wish = self._wish(self.plain, self._chance.choice((1, 1, 1, 2)))
        order = await self._place(crowd, wish)
        if self._sometimes(0.1):
            await crowd.result(order)

    async def _hold(self, crowd):
        wish = self._wish(self.held, self._chance.choice((1, 1, 2)), waitlist=self._sometimes(0.7))
        order = await crowd.result(await self._place(crowd, wish))
        if order.status is Status.REFUSED:
            return
        # Any three steps in any order: paying twice, late, after a cancel, and all the rest.
        for _ in range(self._chance.randrange(4)):
            if self._sometimes(0.2):
                await asyncio.sleep(self._chance.uniform(0.5, 1.5) * HOLD_SECONDS)
            action = self._chance.choices(list(Action), [4, 3, 1, 1])[0]
            reference = f"{order.id}-{self._chance.randrange(2)}" if action == "confirm" else None
            await crowd.amend(order.id, action, reference)
        await crowd.read(order.id)

    async def _enter(self, crowd):
        order = await self._place(crowd, self._wish(self._draw, 1, self._sometimes(0.5)))
        if self._sometimes(0.05):
            await crowd.amend((await crowd.result(order)).id, Action.CANCEL)

    async def _place(self, crowd, wish):
        order = await crowd.place(wish, wait=self._sometimes(0.7))
        self.placed += 1
        if self._sometimes(0.03):
            await crowd.place(wish, wait=True)  # a double click
        return order

    def _wish(self, offer, quantity, waitlist=False):
        # Few enough buyers that many come twice and meet the limit.
        buyer = f"buyer-{self._chance.randrange(self._orders // 2 + 1)}"
        if offer is self.held and self._sometimes(min(0.2, 20_000 / self._orders)):
            buyer = self._chance.choice(REGULARS)
        sku = self._chance.choice(SKUS)
        return Wish(offer.slug, buyer, str(next(self._keys)), sku, quantity, waitlist)

    def _sometimes(self, chance):
        return self._chance.random() < chance
