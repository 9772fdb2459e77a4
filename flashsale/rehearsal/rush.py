"""A made-up crowd buys from a rehearsal's copy, the way that the real sale's buyers would."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import uvloop

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.challenges import mint_proof
from flashsale.accounts.tokens import issue_token
from flashsale.rehearsal.cast import Cast
from flashsale.rehearsal.crowd import (
    Crowd,
    CrowdError,
    Customer,
    Shopper,
    Sighting,
    Wish,
    in_parallel,
)
from flashsale.rehearsal.staging import RehearsalError, on_offer
from inventory.models import Sale
from inventory.money import exact_price
from orders.messages import Status

REACH_SECONDS = 5
SHARE_WHO_WOULD_WAIT = 0.2


@dataclass
class Figures:
    seconds: float = 0
    cpu_seconds: float = 0  # the crowd's own
    # Seconds until a result: from opening the page, and from the click by how the result came.
    whole_ways: list[float] = field(default_factory=list)
    waited: list[float] = field(default_factory=list)
    pushed: list[float] = field(default_factory=list)
    sold_out_after_seconds: float | None = None
    retries: int = 0


class Rush:
    """Each buyer orders one unit of any variant."""

    def __init__(self, copy: Sale, url: str, cast: Cast, on_result: Callable[[], object]) -> None:
        self._slug = copy.slug
        self._has_storefront = cast.kind is not BuyerKind.SHOP
        self._has_invitations = copy.has_invitations
        self._url = url
        self._cast = cast
        self._on_result = on_result
        variants = list(on_offer(copy).values_list("sku", "price", "stock__total"))
        self._offers = [(sku, str(exact_price(price, copy.currency))) for sku, price, _ in variants]
        self._unsold = {sku: total for sku, _, total in variants if total}
        self._early: dict[int, Customer] = {}  # by number
        self._figures = Figures()
        self._started = 0.0

    def play(self, buyers: int, at_once: int, early: int) -> Figures:
        """The early ones are there before the rush, and keep their sockets until it is over."""
        try:
            uvloop.run(self._play(buyers, at_once, random.sample(range(buyers), early)))
        except CrowdError as error:
            raise RehearsalError(str(error)) from None
        return self._figures

    async def _play(self, buyers: int, at_once: int, early: list[int]) -> None:
        await self._check_url()
        async with Crowd([self._url]) as crowd:
            try:
                await in_parallel(lambda number: self._come_early(crowd, number), early, at_once)
                self._started, cpu_before = time.perf_counter(), time.process_time()
                await in_parallel(lambda number: self._visit(crowd, number), range(buyers), at_once)
                self._figures.seconds = time.perf_counter() - self._started
                self._figures.cpu_seconds = time.process_time() - cpu_before
                self._figures.retries = crowd.history.retries
            finally:
                await asyncio.gather(*(buyer.leave() for buyer in self._early.values()))

    async def _check_url(self) -> None:
        async with Crowd([self._url], patience_seconds=REACH_SECONDS) as crowd:
            try:
                await crowd.call("GET", f"sales/{self._slug}", token=self._token(0))
            except CrowdError as error:
                raise RehearsalError(
                    f"This shop does not answer at {self._url}. Name it with --url. {error}"
                ) from None

    def _buyer(self, crowd: Crowd, number: int, *, is_early: bool) -> Customer:
        if self._has_storefront:
            shopper = Shopper(crowd, self._slug, self._cast.cookie(number), prove=mint_proof)
            shopper.code = self._cast.code(number) if self._has_invitations else None
            return shopper
        return Customer(crowd, self._slug, self._token(number), has_socket=is_early)

    async def _come_early(self, crowd: Crowd, number: int) -> None:
        self._early[number] = self._buyer(crowd, number, is_early=True)
        await self._early[number].arrive()

    async def _visit(self, crowd: Crowd, number: int) -> None:
        if number in self._early:
            await self._buy(self._early[number], number)
            return
        buyer, arrived = self._buyer(crowd, number, is_early=False), time.perf_counter()
        try:
            await buyer.arrive()
            await self._buy(buyer, number)
            if self._has_storefront:
                self._figures.whole_ways.append(time.perf_counter() - arrived)
        finally:
            await buyer.leave()

    async def _buy(self, buyer: Customer, number: int) -> None:
        sku, price = random.choice(self._offers)
        name = self._cast.shops_name(number)
        would_wait = random.random() < SHARE_WHO_WOULD_WAIT
        wish = Wish(self._slug, name, "once", sku, waitlist=would_wait, max_price=price)
        clicked = time.perf_counter()
        order = await buyer.buy(wish)
        times = self._figures.pushed if buyer.has_socket else self._figures.waited
        times.append(time.perf_counter() - clicked)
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
        """Good only for the copy."""
        return issue_token(
            buyer_id(BuyerKind.SHOP, self._cast.shops_name(number)), self._slug
        ).token
