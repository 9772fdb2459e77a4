"""One buyer's whole way: a shopper in the storefront, or a customer of a shop's own site."""

import asyncio
import random
import socket
import struct
from collections.abc import Callable
from typing import Any

import aiohttp
import msgspec

from flashsale.rehearsal.crowd.client import Crowd, CrowdError, open_session
from flashsale.rehearsal.crowd.history import Sighting, Wish
from flashsale.rehearsal.crowd.page import read_page
from flashsale.rehearsal.crowd.watcher import Watcher

HTTP1_CONNECTIONS = 6  # that Chromium opens to one host
# A worker reads each header, so they are as many and as long as Chromium's.
BROWSER_HEADERS = {
    "User-Agent": "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Mobile Safari/537.36",
    "Accept": "*/*",
    "Accept-Encoding": "gzip",
    "Accept-Language": "en-US,en;q=0.9",
    "Sec-Ch-Ua": '"Chromium";v="140", "Not=A?Brand";v="24"',
    "Sec-Ch-Ua-Mobile": "?1",
    "Sec-Ch-Ua-Platform": '"Android"',
    "Sec-Fetch-Site": "same-origin",
    "Sec-Fetch-Mode": "cors",
    "Sec-Fetch-Dest": "empty",
}


class Customer:
    """Has a token from the shop's own server. Hears of the result by HTTP, or on a socket."""

    def __init__(self, crowd: Crowd, sale: str, token: str, *, has_socket: bool) -> None:
        self.crowd = crowd
        self.sale = sale
        self.token = token
        self.has_socket = has_socket
        self._socket_headers: dict[str, str] = {}
        self._watcher: Watcher | None = None

    async def arrive(self) -> None:
        if self.has_socket:
            await self.open_socket()

    async def open_socket(self) -> None:
        self._watcher = Watcher(self.crowd, self.sale, self.token, self._socket_headers)
        await self._watcher.start()

    async def buy(self, wish: Wish) -> Sighting:
        """The decided order."""
        order = await self.crowd.place(wish, token=self.token, wait=not self.has_socket)
        if self._watcher is None:
            return await self.crowd.result(order, token=self.token)
        await self._watcher.heard_of(order.id)
        return self._watcher.orders[order.id]

    async def leave(self) -> None:
        if self._watcher:
            await self._watcher.stop()


class Shopper(Customer):
    """Asks what Chromium on a phone asks, with nothing in its cache. A guest has no cookie.

    Its connections are its own, unless it is given the kept ones of a proxy. `prove` stands in for
    solving a new guest's challenge.
    """

    def __init__(
        self,
        crowd: Crowd,
        sale: str,
        cookie: str,
        kept: aiohttp.ClientSession | None = None,
        prove: Callable[[], str] | None = None,
    ) -> None:
        url = random.choice(crowd.urls)
        self._owns_connections = kept is None
        own_way = crowd.through(url, kept or _own_connections(url), BROWSER_HEADERS)
        super().__init__(own_way, sale, token="", has_socket=True)
        self._prove = prove
        self.code: str | None = None  # None in a sale without invitations; empty if they have none
        self._cookies = {"Cookie": cookie} if cookie else {}
        self._socket_headers = {**BROWSER_HEADERS, **self._cookies, "Origin": url}

    async def arrive(self) -> None:
        await self.open_page()
        await asyncio.gather(self.load_files(), self.fetch_token())
        await self.open_socket()
        if self.code is not None:
            await self.settle_invitation()

    async def open_page(self) -> None:
        self.page = read_page(await self._get(f"/sales/{self.sale}/"))

    async def load_files(self) -> None:
        await asyncio.gather(*map(self._get, self.page.files))

    async def fetch_token(self) -> None:
        known = msgspec.json.decode(await self._get(self.page.token_path))
        if "challenge" in known and self._prove:
            proof = {**self._cookies, "Proof": self._prove()}
            _, answer = await self.crowd.request("GET", self.page.token_path, proof)
            known = msgspec.json.decode(answer)
        if "token" not in known:
            raise CrowdError("The shop does not know its shopper. Has it the same SECRET_KEY?")
        self.token = known["token"]

    async def settle_invitation(self) -> None:
        path = f"sales/{self.sale}/invitation"
        await self.crowd.call("GET", path, token=self.token)
        if self.code:
            await self.crowd.call("POST", path, {"code": self.code}, token=self.token)

    async def leave(self) -> None:
        await super().leave()
        if self._owns_connections:
            await self.crowd.session.close()

    async def _get(self, path: str) -> bytes:
        _, body = await self.crowd.request("GET", path, headers=self._cookies)
        return body


def _own_connections(url: str) -> aiohttp.ClientSession:
    # With TLS a browser speaks HTTP/2, and so makes one handshake.
    limit = 1 if url.startswith("https:") else HTTP1_CONNECTIONS
    return open_session(limit=limit, socket_factory=_socket_that_leaves_nothing)


def _socket_that_leaves_nothing(address_info: Any) -> socket.socket:
    """Closed in the usual way, each would keep one of this machine's ports for a minute."""
    family, kind, protocol, *_ = address_info
    connection = socket.socket(family, kind, protocol)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection
