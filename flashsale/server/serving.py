"""Running uvicorn."""

import socket
from argparse import ArgumentTypeError
from typing import Any, NamedTuple

import uvicorn
from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from flashsale.server.limits import allow_many_sockets
from flashsale.server.preflight import prepare_web_node
from flashsale.web.fast import MAX_WAIT_SECONDS

PROTOCOL_OPTIONS: dict[str, Any] = {
    "http": "flashsale.server.http:HttpProtocol",
    "ws": "none",  # our protocol opens the websockets itself
    "ws_max_size": 4096,
    "ws_per_message_deflate": False,
}


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        host, _, port = text.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65536):
            raise ArgumentTypeError("use HOST:PORT, such as 127.0.0.1:8000")
        return cls(host.strip("[]"), int(port))

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def check_free(self) -> None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind(self)
        except OSError as error:
            raise CommandError(
                f"--bind {self.host}:{self.port} cannot be used: {error.strerror}."
            ) from None


def add_bind_argument(parser: CommandParser) -> None:
    parser.add_argument("--bind", type=Address.parse, default="127.0.0.1:8000", metavar="HOST:PORT")


def serve(address: Address, workers: int = 1) -> None:
    if workers < 1:
        raise CommandError("--workers must be at least 1.")
    if workers > 1 and not settings.BROKER_URL:
        raise CommandError("More than one worker needs a broker: set BROKER_URL.")
    address.check_free()
    prepare_web_node()
    allow_many_sockets()
    print(f"Serving on {address.url}", flush=True)
    uvicorn.run(
        "flashsale.asgi:application",
        host=address.host,
        port=address.port,
        workers=workers,
        lifespan="on",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.TRUSTED_PROXIES),
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        backlog=8192,
        timeout_graceful_shutdown=MAX_WAIT_SECONDS + 5,
        timeout_worker_healthcheck=30,  # a worker in a rush is busy, not dead
        **PROTOCOL_OPTIONS,
    )
