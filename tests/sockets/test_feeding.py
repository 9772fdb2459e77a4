"""What is hard to bring about from outside: results out of order, crowds, clients that stall."""

import asyncio
import json
import socket
from types import SimpleNamespace

import pytest
import uvicorn
from django.db import OperationalError
from msgspec.structs import replace
from websockets.asyncio.client import connect

from flashsale.server import sockets
from flashsale.server.serving import PROTOCOL_OPTIONS
from inventory.catalogue import Catalogue
from orders.messages import Results
from orders.sockets import buyers, stock
from orders.sockets.buyers import Follower, Followers, standing_orders
from orders.sockets.send_queue import MAX_UNSENT_MESSAGES, SendQueue, message
from tests.support.writer import Writer


class Client:
    def __init__(self, *, reading=True):
        self.events = []
        self.reading = asyncio.Event()
        self.send_queue = SendQueue(self._send)
        if reading:
            self.reading.set()

    async def _send(self, event):
        await self.reading.wait()
        self.events.append(event)

    async def messages(self, count):
        async with asyncio.timeout(60):
            while len(self.events) < count:
                await asyncio.sleep(0.01)
        return [json.loads(event["text"]) if "text" in event else event for event in self.events]


@pytest.fixture
def writer(transactional_db, monkeypatch):
    """One that commits, since sockets read on other threads."""
    monkeypatch.setattr(buyers, "feed", SimpleNamespace(is_fresh=lambda: True))
    return Writer()


def follow(followers, sale, buyer):
    client = Client()
    followers.add(Follower((sale.slug, f"shop:{buyer}"), client.send_queue))
    return client


def test_a_result_that_comes_twice_or_late_is_not_sent(writer):
    sale = writer.create_sale({"42": 1})
    order = writer.place(sale, "42", "a")

    async def versions_sent():
        followers = Followers()
        client = follow(followers, sale, "a")
        await client.messages(1)
        followers.note(Results(0, 0, [replace(order, version=n) for n in (1, 3, 3, 2, 4)]))
        return [sent["order"]["version"] for sent in await client.messages(3)]

    assert asyncio.run(versions_sent()) == [1, 3, 4]


def test_a_waiting_order_that_was_caught_up_on_is_sent_with_its_place(writer):
    sale = writer.create_sale({"42": 0})
    writer.place(sale, "42", "a")

    async def second_message():
        followers = Followers()
        client = follow(followers, sale, "a")
        await client.messages(1)
        order = await asyncio.to_thread(writer.place, sale, "42", "a", waitlist=True)
        followers.note(Results(0, 0, [replace(order, place=None)]))
        return (await client.messages(2))[1]

    assert asyncio.run(second_message())["order"]["place"] == 1


def test_tokens_that_come_together_share_queries_and_outlast_a_failing_one(writer, monkeypatch):
    sale = writer.create_sale({"42": 1})
    writer.send(*(writer.placing(sale, "42", str(buyer)) for buyer in range(1000)))
    writer.settle()
    asked = []

    def failing_at_first(keys):
        asked.append(len(keys))
        if len(asked) <= 2:
            raise OperationalError("away")
        return standing_orders(keys)

    async def buyers_told():
        followers = Followers()
        clients = [follow(followers, sale, buyer) for buyer in range(1000)]
        return [sent["order"]["buyer"] for client in clients for sent in await client.messages(1)]

    monkeypatch.setattr(buyers, "standing_orders", failing_at_first)

    assert asyncio.run(buyers_told()) == [str(buyer) for buyer in range(1000)]
    assert asked == [250] * 6


def test_of_too_many_orders_old_refusals_are_left_out(writer, monkeypatch):
    monkeypatch.setattr(buyers, "MAX_ORDERS_AT_FIRST", 3)
    sale = writer.create_sale({"42": 1})
    won, *refused = (writer.place(sale, "42", "a") for _ in range(6))

    assert standing_orders([(sale.slug, "shop:a")]) == [won, *refused[-2:]]


@pytest.fixture
def catalogue(writer, monkeypatch):
    monkeypatch.setattr(stock, "catalogue", Catalogue())
    return stock.catalogue


def on_show(catalogue, sale):
    audiences = stock.Audiences()
    catalogue.apply(catalogue.fetch())
    catalogue.listeners.append(audiences.note_update)
    return audiences, catalogue.listings[sale.slug]


def test_stock_is_gathered_and_encoded_once_and_a_stalled_client_delays_nobody(writer, catalogue):
    sale = writer.create_sale({"42": 100})
    audiences, listing = on_show(catalogue, sale)

    async def watch():
        stalled, *clients = (Client(reading=number > 0) for number in range(301))
        for client in (stalled, *clients):
            audiences.join(listing, client.send_queue)
        for sold in range(1, 51):
            catalogue.note_levels(sale.slug, [(listing.items["42"].id, 100 + sold, 100 - sold)])
        for client in clients:
            counts = [sent["variants"][0]["available"] for sent in await client.messages(2)]
            assert counts == [100, 50]
            assert client.events[1] is clients[0].events[1]

    asyncio.run(watch())


def test_a_large_audience_is_told_in_turns_and_each_hears_all_that_it_missed(
    writer, catalogue, monkeypatch
):
    monkeypatch.setattr(stock, "MIN_SOCKETS_A_TURN", 1)
    sale = writer.create_sale({"41": 9, "42": 9})
    audiences, listing = on_show(catalogue, sale)
    first, second = [], []

    def sell_one(sku):
        catalogue.note_levels(sale.slug, [(listing.items[sku].id, 1000, 8)])

    def listener(heard):
        def send_now(text):
            heard.append([variant["sku"] for variant in json.loads(text)["variants"]])
            if heard is first and len(heard) == 2:
                sell_one("42")  # between two turns
            return True

        return SendQueue(None, send_now)

    async def watch():
        for heard in (first, second):
            audiences.join(listing, listener(heard))
        sell_one("41")
        async with asyncio.timeout(60):
            while len(first) < 3:
                await asyncio.sleep(0.01)

    asyncio.run(watch())

    assert (first[1:3], second[1]) == ([["41"], ["42"]], ["41", "42"])


def test_a_client_that_falls_too_far_behind_is_closed_rather_than_skipped():
    async def fall_behind():
        client = Client(reading=False)
        for _ in range(3 * MAX_UNSENT_MESSAGES):
            client.send_queue.put(message("order"))
        client.reading.set()
        return await client.messages(2)

    error, close = asyncio.run(fall_behind())

    assert (error["code"], close["code"]) == ("too_slow", 1013)


@pytest.mark.parametrize("flaw", ["stops reading", "answers no ping"])
def test_a_stalled_or_silent_client_loses_its_connection(monkeypatch, flaw):
    monkeypatch.setattr(sockets, "STALL_SECONDS", 0.1 if flaw == "stops reading" else 600)
    ping_seconds = 0.2 if flaw == "answers no ping" else None

    async def application(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        await receive()
        # More than the kernel's buffers take, so a gentle close would never finish.
        await send({"type": "websocket.send", "bytes": bytes(50_000_000)})
        await receive()

    async def stall():
        config = uvicorn.Config(
            application, lifespan="off", log_config=None, **PROTOCOL_OPTIONS,
            ws_ping_interval=ping_seconds, ws_ping_timeout=ping_seconds,
        )  # fmt: skip
        server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = asyncio.create_task(server.serve([listener]))
            client = await connect(f"ws://127.0.0.1:{listener.getsockname()[1]}", proxy=None)
            client.transport.pause_reading()
            await client.send("go")
            try:
                async with asyncio.timeout(30):
                    while server.server_state.connections:
                        await asyncio.sleep(0.01)
            finally:
                client.transport.abort()
                server.should_exit = True
                await serving

    asyncio.run(stall())  # a TimeoutError if the server holds on
