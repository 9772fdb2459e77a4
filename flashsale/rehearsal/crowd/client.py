"""Clients that behave as docs/api.md asks: when in doubt, they send the same request again."""

import asyncio
import copy
import random
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

import aiohttp
import msgspec

from flashsale.rehearsal.crowd.history import Acceptance, Amended, History, Sighting, Wish
from orders.messages import Action, Status, encode

T = TypeVar("T")

WORTH_RETRYING = frozenset({429, 502, 503, 504})
# Longer than any wait that is asked for here, and than a worker's wait for the broker's receipt.
REQUEST_SECONDS = 15
WAIT_SECONDS = 5

_decode_order = msgspec.json.Decoder(Sighting).decode


class CrowdError(Exception):
    """The shop gave an answer that it never should, or none for too long."""


def open_session(limit: int = 0, **connector_options: Any) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=limit, **connector_options),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
        auto_decompress=False,  # files are only received, and the API is asked for plain text
    )


class Crowd:
    """Each request goes to any of the URLs, with the buyer's token or else the API key."""

    def __init__(self, urls: Sequence[str], *, key: str = "", patience_seconds: float = 60) -> None:
        self.urls = [url.rstrip("/") for url in urls]
        self.patience_seconds = patience_seconds
        self.history = History()
        self._key = key
        self._headers: Mapping[str, str] = {}

    async def __aenter__(self) -> Self:
        self.session = self.socket_session = open_session()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.session.close()

    def through(self, url: str, session: aiohttp.ClientSession, headers: Mapping[str, str]) -> Self:
        """One member's view of the crowd: the same history, but their own way to the shop."""
        member = copy.copy(self)
        member.urls, member.session, member._headers = [url], session, headers
        return member

    async def place(self, wish: Wish, *, token: str = "", wait: bool = False) -> Sighting:
        """Returns once the order is accepted. Even after a wait it may still be pending."""
        body = {"sku": wish.sku, "quantity": wish.quantity, "waitlist": wish.waitlist}
        if not token:
            body["buyer"] = wish.buyer
        if wish.max_price is not None:
            body["max_price"] = wish.max_price
        headers = {"Idempotency-Key": wish.key}
        if wait:
            headers["Prefer"] = f"wait={WAIT_SECONDS}"
        _, answer = await self.call("POST", f"sales/{wish.sale}/orders", body, headers, token)
        order = _decode_order(answer)
        self.history.accepted.append(Acceptance(wish, order.id, time.time()))
        return self.history.saw(order)

    async def result(self, order: Sighting, *, token: str = "") -> Sighting:
        """Asks for the order until it is decided."""
        deadline = time.monotonic() + self.patience_seconds
        while order.status is Status.PENDING:
            if time.monotonic() > deadline:
                raise CrowdError(f"Order {order.id} is undecided after {self.patience_seconds} s.")
            order = await self.read(order.id, token=token)
        return order

    async def read(self, order_id: str, *, token: str = "") -> Sighting:
        headers = {"Prefer": f"wait={WAIT_SECONDS}"}
        _, answer = await self.call("GET", f"orders/{order_id}", None, headers, token)
        return self.history.saw(_decode_order(answer))

    async def amend(self, order_id: str, action: Action, reference: str | None = None) -> None:
        body = {"payment_reference": reference} if reference else {}
        path = f"orders/{order_id}/{action}"
        status, answer = await self.call("POST", path, body, expected=(200, 202, 409))
        document = msgspec.json.decode(answer)
        self.history.saw(msgspec.convert(document.get("order", document), Sighting))
        done = None if status == 202 else status == 200
        self.history.amended.append(Amended(order_id, action, reference, done))

    async def token(self, buyer: str) -> str:
        _, answer = await self.call("POST", "buyer-tokens", {"buyer": buyer})
        return str(msgspec.json.decode(answer)["token"])

    async def call(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: dict[str, str] | None = None,
        token: str = "",
        *,
        expected: Collection[int] = (200, 201, 202),
    ) -> tuple[int, bytes]:
        """An API call that is safe to repeat."""
        data = None if body is None else encode(body)
        headers = {
            "Authorization": f"Bearer {token or self._key}",
            "Content-Type": "application/json",
            "Accept-Encoding": "identity",
            **(headers or {}),
        }
        return await self.request(method, f"/api/v1/{path}", headers, data, expected)

    async def request(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        data: bytes | None = None,
        expected: Collection[int] = (200,),
    ) -> tuple[int, bytes]:
        """Repeated until it has a definite answer."""
        headers = {**self._headers, **headers}
        deadline = time.monotonic() + self.patience_seconds
        while True:
            url = f"{random.choice(self.urls)}{path}"
            try:
                async with self.session.request(
                    method, url, data=data, headers=headers, allow_redirects=False
                ) as response:
                    answer = await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                failure = str(error) or "no answer"
            else:
                if response.status in expected:
                    return response.status, answer
                failure = f"{response.status} {answer[:300]!r}"
                if response.status not in WORTH_RETRYING:
                    raise CrowdError(f"{method} {url}: {failure}")
            await self.back_off(deadline, f"{method} {url}: {failure}")

    async def back_off(self, deadline: float, failure: str) -> None:
        if time.monotonic() > deadline:
            raise CrowdError(f"Gave up after {self.patience_seconds} s. {failure}")
        self.history.retries += 1
        await asyncio.sleep(random.uniform(0.1, 1))


async def in_parallel(
    work: Callable[[T], Awaitable[object]], items: Iterable[T], at_once: int
) -> None:
    """Does the work for each item, in their order. The first error ends it all."""
    remaining = iter(items)

    async def lane() -> None:
        for item in remaining:
            await work(item)

    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(at_once):
                lanes.create_task(lane())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
