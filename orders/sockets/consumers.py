"""`/ws/sales/{slug}`: a sale's stock for everyone, and their own orders for a token's buyer."""

import asyncio
import resource
from collections.abc import Container
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from channels.consumer import AsyncConsumer, get_handler_name
from channels.exceptions import StopConsumer
from django.conf import settings

from flashsale.accounts.tokens import read_token
from flashsale.db import clock
from flashsale.web.fast import parse_json
from flashsale.web.problems import Problem
from flashsale.web.ratelimit import RateLimit
from inventory.catalogue import catalogue
from orders.sockets.buyers import Follower, followers
from orders.sockets.handshake import Handshake
from orders.sockets.preview import preview
from orders.sockets.send_queue import SEND_NOW, Close, Event, SendQueue
from orders.sockets.stock import audiences, turn_away

MAX_SOCKETS = 50_000
# The other open files are kept for orders, which matter more.
SHARE_OF_OPEN_FILES = 0.75
MESSAGES_IN_TEN_SECONDS = 20


class TokenMessage(msgspec.Struct):
    token: str


class Following(NamedTuple):
    buyer: str
    token: bytes
    follower: Follower
    expiry: asyncio.TimerHandle


_decoder = msgspec.json.Decoder(TokenMessage)
# A token is answered with all its buyer's orders, so more sockets must not buy more answers.
_buyer_rate = RateLimit(settings.BUYER_RATE_LIMIT, window_seconds=10)
_open: set["SaleConsumer"] = set()


def open_sockets() -> int:
    return len(_open)


def recheck_tokens(buyers: Container[str]) -> None:
    """Stops following these buyers on any socket whose token is no longer good."""
    for consumer in _open:
        if consumer.following and consumer.following.buyer in buyers:
            consumer.recheck_token()


def _has_room() -> bool:
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    unlimited = files == resource.RLIM_INFINITY
    return len(_open) < MAX_SOCKETS and (unlimited or len(_open) < files * SHARE_OF_OPEN_FILES)


class SaleConsumer(AsyncConsumer):  # type: ignore[misc]
    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        self.scope, self.base_send = scope, send
        self._slug: str = scope["url_route"]["kwargs"].get("slug", "")
        self._send_queue = SendQueue(send, scope.get("extensions", {}).get(SEND_NOW))
        self._rate = RateLimit(MESSAGES_IN_TEN_SECONDS, window_seconds=10)
        self._preview: asyncio.Task[None] | None = None
        self.following: Following | None = None
        try:
            # Channels' own loop makes a task for each message, to listen to a channel layer too.
            with suppress(StopConsumer):
                while True:
                    await self.dispatch(await receive())
        finally:
            self._leave()

    async def dispatch(self, message: Event) -> None:
        # Channels' own goes through one thread for the whole process, to close old connections.
        await getattr(self, get_handler_name(message))(message)

    async def websocket_connect(self, message: Event) -> None:
        handshake = Handshake(self.scope)
        self.scope["headers"].clear()  # they would take memory for as long as the socket lasts
        if not handshake.is_allowed():
            await self.send({"type": "websocket.close"})
            return
        # Accepted even if it is then refused: a browser cannot read why a handshake failed.
        await self.send({"type": "websocket.accept"})
        if not _has_room():
            self._send_queue.fail(
                "unavailable", "Too many sockets are open.", Close.TRY_AGAIN_LATER
            )
            return
        _open.add(self)
        try:
            await self._show_stock(handshake)
        except Problem:
            self._send_queue.fail("unavailable", "The database is away.", Close.TRY_AGAIN_LATER)

    async def websocket_receive(self, message: Event) -> None:
        if self._send_queue.is_closed:
            return
        try:
            self._rate.count("messages")
            body = message.get("bytes") or (message.get("text") or "").encode()
            self._follow(parse_json(body, _decoder).token.encode())
        except Problem as problem:
            if problem.status == 429:
                self._send_queue.fail(problem.code, problem.detail, Close.BROKE_THE_RULES)
            else:
                self._send_queue.complain(problem.code, problem.detail)

    async def websocket_disconnect(self, message: Event) -> None:
        raise StopConsumer

    def recheck_token(self) -> None:
        assert self.following
        try:
            read_token(self.following.token)
        except Problem as problem:
            self._stop_following()
            self._send_queue.complain(problem.code, problem.detail)

    async def _show_stock(self, handshake: Handshake) -> None:
        if listing := await catalogue.find(self._slug):
            audiences.join(listing, self._send_queue)
        elif session_key := handshake.session_key():
            self._preview = asyncio.create_task(preview(self._slug, session_key, self._send_queue))
        else:
            turn_away(self._send_queue)

    def _follow(self, token: bytes) -> None:
        claims = read_token(token)
        if claims.sale not in (None, self._slug):
            raise Problem(403, "permission_denied", "This token is for another sale.")
        _buyer_rate.count(claims.buyer)
        self._stop_following()
        follower = Follower((self._slug, claims.buyer), self._send_queue)
        followers.add(follower)
        expiry = asyncio.get_running_loop().call_later(
            claims.expires - clock.timestamp(), self._expire
        )
        self.following = Following(claims.buyer, token, follower, expiry)

    def _expire(self) -> None:
        self._stop_following()
        self._send_queue.complain("token_expired", "The token has expired. Send a new one.")

    def _stop_following(self) -> None:
        if self.following:
            self.following.expiry.cancel()
            followers.remove(self.following.follower)
            self.following = None

    def _leave(self) -> None:
        self._stop_following()
        if self._preview:
            self._preview.cancel()
        audiences.leave(self._slug, self._send_queue)
        _open.discard(self)
        self._send_queue.abandon()
