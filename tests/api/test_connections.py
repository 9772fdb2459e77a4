"""Connections to a real worker, byte by byte."""

import json
import signal
import socket
from contextlib import ExitStack
from http.client import parse_headers

import pytest
from django.templatetags.static import static

from flashsale.server.limits import allow_many_sockets
from orders.ids import order_id
from tests.support.deployment import Deployment
from tests.support.services import eventually, is_listening


class Connection:
    def __init__(self, shop):
        self.shop = shop
        self.socket = socket.create_connection(("127.0.0.1", shop.webs[0].port), 60)
        self.stream = self.socket.makefile("rb")

    def close(self):
        self.stream.close()
        self.socket.close()

    def request(self, line, *headers, body=""):
        own = ["Host: 127.0.0.1", f"Authorization: Bearer {self.shop.key}"]
        return "\r\n".join([line, *own, *headers, f"Content-Length: {len(body)}", "", body])

    def order(self, sale, buyer, *headers):
        body = json.dumps({"sku": "42", "buyer": buyer})
        line = f"POST /api/v1/sales/{sale}/orders HTTP/1.1"
        return self.request(line, "Idempotency-Key: once", *headers, body=body)

    def wait_for_result(self, sale, buyer):
        awaited = order_id(sale, f"shop:{buyer}", b"once")
        return self.request(f"GET /api/v1/orders/{awaited} HTTP/1.1", "Prefer: wait=30")

    def send(self, *pieces):
        for piece in pieces:
            self.socket.sendall(piece.encode())
            # By this answer, the worker's loop has had a turn in which to read the piece.
            self.shop.http.get(f"{self.shop.url}/healthz")

    def answer(self):
        status = int(self.stream.readline().split()[1])
        headers = parse_headers(self.stream)
        del headers["date"]
        body = self.stream.read(int(headers["content-length"]))
        return status, json.loads(body), dict(headers)


@pytest.fixture
def connect(embedded):
    with ExitStack() as stack:

        def connect(shop=embedded):
            connection = Connection(shop)
            stack.callback(connection.close)
            return connection

        yield connect


@pytest.fixture
def sale(embedded):
    return embedded.create_sale({"42": 5})


def test_half_a_request_on_one_connection_does_not_touch_another(connect, sale):
    slow, quick = connect(), connect()
    request = slow.order(sale, "slow", "Prefer: wait=30")

    slow.send(request[:-5])
    quick.send(quick.order(sale, "quick", "Prefer: wait=30"))
    slow.send(request[-5:])

    assert [each.answer()[1]["buyer"] for each in (slow, quick)] == ["slow", "quick"]


def test_a_body_that_looks_like_a_request_stays_a_body(connect, embedded, sale):
    client = connect()
    inner = client.order(sale, "inside")
    outer = client.request(f"POST /api/v1/sales/{sale}/orders HTTP/1.1", body=inner)

    client.send(outer.removesuffix(inner), inner)

    assert client.answer()[1]["code"] == "malformed_json"
    assert embedded.place(sale, "42", "next").json()["position"] == 1


@pytest.mark.parametrize("together", [True, False])
def test_pipelined_requests_are_answered_in_their_order(connect, embedded, sale, together):
    client = connect()
    requests = [
        client.wait_for_result(sale, "first"),
        client.request(f"GET /api/v1/sales/{sale} HTTP/1.1"),
        client.order(sale, "last", "Prefer: wait=30"),
    ]

    client.send(*(["".join(requests)] if together else requests))
    embedded.place(sale, "42", "first", key="once")

    first, listing, last = (client.answer()[1] for _ in requests)
    assert (first["buyer"], listing["slug"], last["buyer"]) == ("first", sale, "last")


def test_the_lanes_take_turns_on_one_connection(connect, sale):
    client = connect()

    for _ in range(2):
        client.send(client.request(f"GET /api/v1/sales/{sale} HTTP/1.1"))
        assert client.answer()[1]["variants"][0]["total"] == 5
        client.send(client.request("GET /healthz?any HTTP/1.1"))
        assert client.answer()[1] == {"status": "ok"}


@pytest.mark.parametrize(
    "head", [("GET /healthz HTTP/1.0",), ("GET /healthz HTTP/1.1", "Connection: close")]
)
def test_a_client_that_wants_one_answer_is_hung_up_on(connect, head):
    client = connect()

    client.send(client.request(*head))

    assert client.answer()[0] == 200
    assert client.stream.read() == b""


@pytest.mark.parametrize("path", ["/shopper", "/admin/login/"])
@pytest.mark.parametrize("flaw", ["a*=bad''%41", "charset=hex"])
def test_a_broken_content_type_is_no_error_of_ours(embedded, path, flaw):
    headers = {"Content-Type": f"text/plain; {flaw}"}

    assert embedded.http.get(f"{embedded.url}{path}?a=1", headers=headers).status_code == 200


@pytest.mark.parametrize("path", ["/shopper", "/admin/login/"])
def test_too_many_query_fields_are_the_clients_error(embedded, path):
    assert embedded.http.get(f"{embedded.url}{path}?{'a=1&' * 2000}").status_code == 400


def test_an_offer_of_http2_is_passed_over(connect, sale):
    client = connect()
    offer = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")

    client.send(client.order(sale, "a", "Prefer: wait=30", *offer))

    assert client.answer()[1]["status"] == "confirmed"


def test_a_client_that_is_still_sending_gets_to_read_its_refusal(connect):
    client = connect()

    client.send("GET /healthz HTTP/1.1\r\n" + "a: b\r\n" * 120_000)

    assert client.answer()[0] == 431
    assert client.stream.read() == b""


def test_a_crowd_gets_its_script_while_others_stall_on_a_large_file(embedded):
    allow_many_sockets()
    large = static("drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js")

    with ExitStack() as stack:

        def ask(path, times=1):
            client = stack.enter_context(socket.socket())
            client.settimeout(60)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", embedded.webs[0].port))
            client.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode() * times)
            return client

        stalled = [ask(large, times=10) for _ in range(70)]  # more than the kernel takes
        crowd = [ask(static("admin/js/cancel.js")) for _ in range(3000)]

        assert {client.recv(12) for client in stalled + crowd} == {b"HTTP/1.1 200"}
        assert embedded.api("GET", "sales").status_code == 200


def test_a_stopping_worker_answers_the_call_in_hand_and_closes_idle_connections(connect, tmp_path):
    with Deployment(tmp_path, brokered=False) as shop:
        sale, web = shop.start().create_sale({"42": 5}), shop.webs[0]
        waiting, ordering, idle = connect(shop), connect(shop), connect(shop)
        order = ordering.order(sale, "a")
        waiting.send(waiting.wait_for_result(sale, "a"))
        ordering.send(order[:-1])
        idle.send(idle.request("GET /healthz HTTP/1.1"))
        idle.answer()

        web.popen.send_signal(signal.SIGTERM)
        eventually(lambda: not is_listening(web.port))
        assert idle.stream.read() == b""
        ordering.socket.sendall(order[-1:].encode())

        _, result, headers = waiting.answer()
        assert (result["status"], headers["connection"]) == ("confirmed", "close")
        assert waiting.stream.read() == b""
