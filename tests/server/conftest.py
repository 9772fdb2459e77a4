"""The server's protocols in this process, on connections whose every turn the test decides."""

import asyncio
from http.client import parse_headers
from io import BytesIO
from typing import NamedTuple

import pytest
import uvicorn
from uvicorn.server import ServerState

from flashsale.server import fast_lane, lanes, routes, short_cut
from flashsale.server.http import HttpProtocol
from flashsale.server.serving import PROTOCOL_OPTIONS
from flashsale.web.fast import trusted_proxies

PROXY, STRANGER = "10.0.0.1", "192.0.2.1"


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def _read_body(stream, headers):
    if "transfer-encoding" not in headers:
        return stream.read(int(headers.get("content-length", 0)))
    body = b""
    while size := int(stream.readline(), 16):
        body += stream.read(size + 2)[:-2]
    stream.readline()
    return body


class Client(asyncio.Transport):
    def __init__(self, protocol, address):
        super().__init__({"peername": (address, 1), "sockname": ("127.0.0.1", 80)})
        self.protocol = protocol
        self.received = b""
        self.is_reading = True
        self.is_heard = True  # whether the server reads what we send
        self.was_hung_up_on = False
        self._is_closed = False
        self._unsent = b""
        protocol.connection_made(self)

    async def send(self, *pieces):
        for piece in pieces:
            if not self._is_closed:
                self.protocol.data_received(piece)
            await asyncio.sleep(0)

    def read_on(self):
        self.is_reading = True
        self.received, self._unsent = self.received + self._unsent, b""
        self.protocol.resume_writing()

    def answers(self, methods=()):
        stream, methods, answers = BytesIO(self.received), iter(methods), []
        while line := stream.readline():
            status, headers = int(line.split()[1]), parse_headers(stream)
            if status != 100:
                body = b"" if next(methods, None) == b"HEAD" else _read_body(stream, headers)
                answers.append(Answer(status, headers.items(), body))
            if headers["connection"] == "close":
                break
        return answers

    def statuses(self):
        return [answer.status for answer in self.answers()]

    # What the server sees: a transport.

    def write(self, data):
        if self.is_reading:
            self.received += data
            return
        was_small = len(self._unsent) <= self._high
        self._unsent += data
        if was_small and len(self._unsent) > self._high:
            self.protocol.pause_writing()

    def set_write_buffer_limits(self, high):
        self._high = high

    def get_write_buffer_size(self):
        return len(self._unsent)

    def pause_reading(self):
        self.is_heard = False

    def resume_reading(self):
        self.is_heard = True

    def write_eof(self):
        self.was_hung_up_on = True

    def is_closing(self):
        return self._is_closed

    def close(self):
        if not self._is_closed:
            self._is_closed = self.was_hung_up_on = True
            asyncio.get_running_loop().call_soon(self.protocol.connection_lost, None)

    abort = close


class Server:
    def __init__(self):
        self.config = uvicorn.Config(
            lanes.TwoLanes().serve,
            interface="asgi3",
            log_config=None,
            access_log=False,
            forwarded_allow_ips=[PROXY],
            **PROTOCOL_OPTIONS,
        )
        self.config.load()
        self.state = ServerState()
        self._clients = []

    def run(self, conversation):
        async def run_and_hang_up():
            try:
                async with asyncio.timeout(60):
                    return await conversation
            finally:
                while self._clients:
                    self._clients.pop().close()
                await self.settle()

        return asyncio.run(run_and_hang_up())

    def connect(self, protocol=HttpProtocol, address=STRANGER):
        self._clients.append(Client(protocol(self.config, self.state, {}), address))
        return self._clients[-1]

    async def settle(self):
        """Until every request that has arrived whole is answered."""
        quiet_turns = 0
        while quiet_turns < 20:
            await asyncio.sleep(0)
            quiet_turns += 1
            if self.state.tasks:
                await asyncio.wait(self.state.tasks)
                quiet_turns = 0


async def until(condition):
    while not condition():
        await asyncio.sleep(0.001)


@pytest.fixture
def server(settings):
    settings.ROOT_URLCONF = "tests.server.urls"
    settings.TRUSTED_PROXIES = [PROXY]
    settings.ALLOWED_HOSTS = ["shop"]
    settings.CORS_ALLOWED_ORIGINS = ["https://friend"]
    caches = (
        routes.fast_routes,
        short_cut._remembered,
        fast_lane._standard_headers,
        trusted_proxies,
    )
    for cache in caches:
        cache.cache_clear()
    yield Server()
    for cache in caches:
        cache.cache_clear()
