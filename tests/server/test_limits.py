"""What strangers may send, how slowly, and how much of it a worker keeps."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User

from flashsale.server import bodies, full_lane, http, openapi
from flashsale.server.heads import MAX_HEAD_BYTES, MAX_HEADERS
from flashsale.server.slow_clients import Budget
from tests.server.conftest import until
from tests.server.urls import LARGE_BYTES, PICTURES

CHUNKED = "Transfer-Encoding: chunked"
UPLOAD = "Content-Type: multipart/form-data; boundary=a"


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: shop", *headers, "", ""]).encode()


def last_words(server, *pieces):
    """The statuses that a client gets before it is hung up on."""

    async def converse():
        client = server.connect()
        await client.send(*pieces)
        await until(lambda: client.was_hung_up_on)
        return client.statuses()

    return server.run(converse())


def test_a_head_may_be_as_large_as_its_limits_and_no_larger(server):
    def of_size(size):
        return head("GET /at-once", "A: " + "a" * (size - len(head("GET /at-once", "A: "))))

    def with_headers(count):
        return head("GET /at-once", *(f"A{number}: a" for number in range(count - 1)))

    assert last_words(server, of_size(MAX_HEAD_BYTES), of_size(MAX_HEAD_BYTES + 1)) == [200, 431]
    assert last_words(server, with_headers(MAX_HEADERS), with_headers(MAX_HEADERS + 1)) == [
        200,
        431,
    ]


def test_what_can_never_become_a_request_is_refused_at_once(server):
    assert last_words(server, b"\x16\x03\x01") == [400]


def test_trailers_are_bounded_and_never_taken_for_headers(server):
    begun = head("POST /at-once", CHUNKED, "Connection: close") + b"0\r\n"

    async def headers_seen():
        client = server.connect()
        await client.send(begun + b"Cookie: a=b\r\n\r\n")
        await server.settle()
        return json.loads(client.answers()[0].body)

    assert server.run(headers_seen())["cookies"] == {}
    assert last_words(server, begun, *[b"A: b\r\n" * 1000] * 6) == []


def test_a_body_of_tiny_chunks_lets_others_go_first(server):
    count = 20_000

    async def converse():
        uploader, other = server.connect(), server.connect()
        await uploader.send(head("POST /full", CHUNKED) + b"1\r\na\r\n" * count + b"0\r\n\r\n")
        await other.send(head("GET /at-once"))
        assert (other.statuses(), uploader.is_heard) == ([200], False)
        await server.settle()
        assert uploader.is_heard
        return json.loads(uploader.answers()[0].body)["seen"][-1]

    assert server.run(converse()) == "a" * count


@pytest.mark.parametrize(
    ("sent", "statuses"),
    [
        (b"GET /at-once HT", [408]),
        (head("POST /at-once", "Content-Length: 2") + b"{", [408]),
        (head("POST /at-once", CHUNKED) + b"1\r\n", [408]),
        (head("POST /full", "Content-Length: 2") + b"{", [408]),
        (head("POST /full", "Content-Length: 100000000"), [413]),
        (head("GET /at-once") + b"G", [200, 408]),
    ],
)
def test_a_half_sent_request_does_not_stay_open(server, monkeypatch, sent, statuses):
    monkeypatch.setattr(http, "REQUEST_SECONDS", 0.01)
    monkeypatch.setattr(bodies, "MAX_PAUSE_SECONDS", 0.01)

    assert last_words(server, sent) == statuses


def test_a_trickle_does_not_put_off_the_end(server, monkeypatch):
    monkeypatch.setattr(http, "REQUEST_SECONDS", 0.05)

    async def trickle():
        client = server.connect()
        await client.send(b"GET /")
        while not client.was_hung_up_on:
            await asyncio.sleep(0.005)
            await client.send(b"a")
        return client.statuses()

    assert server.run(trickle()) == [408]


def test_idle_and_stalled_clients_are_dropped_but_not_one_that_waits_for_us(server, monkeypatch):
    monkeypatch.setattr(http, "IDLE_SECONDS", 0.01)
    monkeypatch.setattr(http, "MIN_READ_BYTES_A_SECOND", 100 * LARGE_BYTES)

    async def converse():
        waiting = server.connect()
        await waiting.send(head("GET /never"))
        stalled = server.connect()
        stalled.is_reading = False
        await stalled.send(head("GET /pictures/a"))
        idle = server.connect()
        await until(lambda: idle.was_hung_up_on and stalled.was_hung_up_on)
        assert not waiting.was_hung_up_on

    server.run(converse())


@pytest.mark.parametrize("path", ["/pictures/a", "/file"])
def test_pipelined_requests_wait_unread_while_their_client_does_not_read(server, path):
    async def converse():
        client = server.connect()
        client.is_reading = False
        await client.send(head(f"GET {path}") + head("GET /unchanged") * 1000)
        await server.settle()
        assert client.get_write_buffer_size() < LARGE_BYTES + 1000
        assert not client.is_heard
        client.read_on()
        await until(lambda: client.received.count(b"HTTP/1.1 304") == 1000)
        assert client.is_heard

    server.run(converse())


def test_past_the_budget_for_half_sent_requests_the_longest_stalled_goes(server, monkeypatch):
    monkeypatch.setattr(http, "unread", Budget(2500))
    request = head("GET /at-once", "A: " + "a" * 1000)

    async def converse():
        clients = [server.connect() for _ in range(3)]
        for piece in (request[:-1], request[-1:]):
            for client in clients:
                await client.send(piece)
        return [client.statuses() for client in clients]

    assert server.run(converse()) == [[], [200], [200]]


def test_stalled_readers_share_a_picture_and_past_the_budget_the_oldest_go(server, monkeypatch):
    monkeypatch.setattr(http, "unsent", Budget(int(2.5 * LARGE_BYTES)))

    async def stall_on(name):
        client = server.connect()
        client.is_reading = False
        await client.send(head(f"GET /pictures/{name}"))
        return client

    async def converse():
        of_a = [await stall_on("a") for _ in range(70)]
        of_b = await stall_on("b")
        assert not any(client.was_hung_up_on for client in of_a)
        await stall_on("c")
        assert all(client.was_hung_up_on for client in of_a)
        of_b.read_on()
        assert of_b.answers()[0].body == PICTURES["b"]

    server.run(converse())


def test_stalled_readers_of_the_full_lane_hold_no_thread(server):
    async def converse():
        for _ in range(full_lane.THREADS + 1):
            stalled = server.connect()
            stalled.is_reading = False
            await stalled.send(head("GET /file"))
        client = server.connect()
        await client.send(head("GET /full"))
        await server.settle()
        return client.statuses()

    assert server.run(converse()) == [200]


def test_strangers_uploads_are_small_and_push_out_only_each_other(
    server, monkeypatch, transactional_db, client, settings
):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    monkeypatch.setattr(bodies, "other_uploads", Budget(3 * bodies.OVERHEAD_BYTES))
    merchant = User.objects.create(username="merchant", is_staff=True)
    client.force_login(merchant, "django.contrib.auth.backends.ModelBackend")

    async def begin(length, session="made-up"):
        uploader = server.connect()
        headers = UPLOAD, f"Cookie: sessionid={session}", "Expect: 100-continue"
        await uploader.send(head("POST /admin/upload", f"Content-Length: {length}", *headers))
        await until(lambda: uploader.received)
        return uploader

    async def converse():
        staff = await begin(5000, client.session.session_key)
        too_large = await begin(5000)
        strangers = [await begin(1000) for _ in range(6)]
        await until(lambda: all(each.statuses() == [408] for each in strangers[:3]))
        await staff.send(bytes(5000))
        await strangers[-1].send(bytes(1000))
        await until(lambda: staff.statuses() and strangers[-1].statuses())
        return [each.statuses() for each in (staff, too_large, strangers[-1])]

    assert server.run(converse()) == [[200], [413], [200]]


@pytest.mark.parametrize("flaw", [("GET", "AAAA", 13), ("GET", "A" * 22 + "==", 8)])
def test_a_broken_websocket_handshake_is_refused(server, flaw):
    method, key, version = flaw
    upgrade = "Connection: Upgrade", "Upgrade: websocket"
    details = f"Sec-WebSocket-Key: {key}", f"Sec-WebSocket-Version: {version}"

    assert last_words(server, head(f"{method} /ws/sales/a", *upgrade, *details)) == [400]


def test_first_requests_for_the_schema_share_one_making_of_it(rf, monkeypatch):
    together, makings = threading.Barrier(4), []
    generate = openapi.SchemaGenerator.get_schema

    def counted(generator, **options):
        makings.append(generator)
        return generate(generator, **options)

    def ask(_):
        together.wait()
        return openapi.schema(rf.get("/api/schema/")).status_code

    monkeypatch.setattr(openapi.SchemaGenerator, "get_schema", counted)
    openapi._document.cache_clear()
    with ThreadPoolExecutor(together.parties) as threads:
        assert set(threads.map(ask, range(together.parties))) == {200}
    assert len(makings) == 1
