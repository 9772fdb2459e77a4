"""A dress rehearsal: a made-up crowd buys from a hidden copy of a sale, on the running shop."""

import random
import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import uvloop

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.tokens import issue_token
from flashsale.db import clock
from flashsale.db.heartbeat import sequencer_is_running
from flashsale.rehearsal.crowd import (
    Crowd,
    CrowdError,
    Sighting,
    Watcher,
    Wish,
    in_parallel,
    watching,
)
from inventory.changes import wait_for
from inventory.copying import duplicate
from inventory.models import Sale, StockChange
from orders.messages import Status

STOCKING_SECONDS = 600
DRAW_SECONDS = 600
REACH_SECONDS = 5
SHARE_WHO_WOULD_WAIT = 0.2


class RehearsalError(Exception):
    pass


@dataclass
class Figures:
    seconds: float = 0
    # Seconds from a click to its result, by how the result came.
    waited: list[float] = field(default_factory=list)
    pushed: list[float] = field(default_factory=list)
    sold_out_after_seconds: float | None = None
    retries: int = 0


def units_on_offer(sale: Sale) -> dict[str, int]:
    variants = sale.variants.filter(archived=False, price__isnull=False)
    return dict(variants.values_list("sku", "stock__total"))


@contextmanager
def hidden_copy(sale: Sale) -> Iterator[Sale]:
    """Open, or about to be drawn, with the sale's whole stock. It is archived afterwards."""
    if not units_on_offer(sale):
        raise RehearsalError(f"{sale.slug} has no variant with a price, so nothing can be bought.")
    if not sequencer_is_running():
        raise RehearsalError("No sequencer is running. Start the shop first.")
    copy = duplicate(
        sale,
        slug=f"rehearsal-{secrets.token_hex(8)}",
        by="rehearsal",
        name=f"Rehearsal of {sale.name}"[:200],
        rehearsal=True,
        access=Sale.Access.API,
        opens_at=clock.now() + timedelta(days=365 if sale.draw else -1),
        closes_at=None,
        takes_payment=False,
        checkout_url="",
    )
    try:
        stocking = copy.stock_changes.get()
        wait_for(stocking, timeout_seconds=STOCKING_SECONDS)
        if stocking.status != StockChange.Status.APPLIED:
            raise RehearsalError(f"The copy's stock change is {stocking.status}, not applied.")
        copy.published = True
        copy.save(update_fields=["published"])
        yield copy
    finally:
        copy.archived = True
        copy.save(update_fields=["archived"])


class Rush:
    """Each buyer orders one unit of any variant, with a token that is good only for the copy."""

    def __init__(self, copy: Sale, url: str, on_result: Callable[[], object]) -> None:
        self._slug = copy.slug
        self._url = url
        self._on_result = on_result
        self._unsold = +Counter(units_on_offer(copy))
        self._skus = list(units_on_offer(copy))
        self._figures = Figures()
        self._started = 0.0

    def play(self, buyers: int, at_once: int, sockets: int) -> Figures:
        try:
            uvloop.run(self._play(buyers, at_once, random.sample(range(buyers), sockets)))
        except CrowdError as error:
            raise RehearsalError(str(error)) from None
        return self._figures

    async def _play(self, buyers: int, at_once: int, with_sockets: list[int]) -> None:
        await self._check_url()
        tokens = [self._token(number) for number in with_sockets]
        async with Crowd([self._url]) as crowd, watching(crowd, self._slug, tokens) as watchers:
            watcher_of = dict(zip(with_sockets, watchers, strict=True))
            self._started = time.perf_counter()
            await in_parallel(
                lambda number: self._buy(crowd, number, watcher_of.get(number)),
                range(buyers),
                at_once,
            )
            self._figures.seconds = time.perf_counter() - self._started
            self._figures.retries = crowd.history.retries

    async def _check_url(self) -> None:
        async with Crowd([self._url], patience_seconds=REACH_SECONDS) as crowd:
            try:
                await crowd.call("GET", f"sales/{self._slug}", token=self._token(0))
            except CrowdError as error:
                raise RehearsalError(
                    f"This shop does not answer at {self._url}. Name it with --url. {error}"
                ) from None

    async def _buy(self, crowd: Crowd, number: int, watcher: Watcher | None) -> None:
        would_wait = random.random() < SHARE_WHO_WOULD_WAIT
        wish = Wish(self._slug, _name(number), "once", random.choice(self._skus), 1, would_wait)
        token = self._token(number)
        clicked = time.perf_counter()
        order = await crowd.place(wish, token=token, wait=watcher is None)
        if watcher:
            self._figures.pushed.append(await watcher.heard_of(order.id) - clicked)
            order = watcher.orders[order.id]
        else:
            order = await crowd.result(order, token=token)
            self._figures.waited.append(time.perf_counter() - clicked)
        self._count(wish, order)
        self._on_result()

    def _count(self, wish: Wish, order: Sighting) -> None:
        if order.status in (Status.CONFIRMED, Status.HELD) and wish.sku in self._unsold:
            self._unsold[wish.sku] -= 1
            if not self._unsold[wish.sku]:
                del self._unsold[wish.sku]
            if not self._unsold:
                self._figures.sold_out_after_seconds = time.perf_counter() - self._started

    def _token(self, number: int) -> str:
        return issue_token(buyer_id(BuyerKind.SHOP, _name(number)), self._slug).token


def _name(number: int) -> str:
    return f"rehearsal-{number}"


def hold_draw(copy: Sale) -> float:
    """Opens the copy now, and returns the seconds until its last entry is decided."""
    copy.opens_at = clock.now()
    copy.save(update_fields=["opens_at"])
    started = time.perf_counter()
    while copy.orders.filter(status=Status.ENTERED.value).exists():
        if time.perf_counter() - started > DRAW_SECONDS:
            raise RehearsalError(f"The draw is not over after {DRAW_SECONDS} s.")
        time.sleep(0.05)
    return time.perf_counter() - started
