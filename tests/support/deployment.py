"""The product as its users run it: real processes, reached over HTTP."""

import os
import secrets
import sqlite3
import ssl
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx

from tests.support.migrated import copy_or_migrate
from tests.support.services import (
    ROOT,
    Artemis,
    Postgres,
    Process,
    eventually,
    free_port,
    query_and_close,
)


class PoolForEachThread(httpx.BaseTransport):
    """A pool that threads share may close a connection that it has just given to one of them."""

    def __init__(self) -> None:
        self._pools: dict[int, httpx.HTTPTransport] = {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the default takes long to load

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = httpx.HTTPTransport(verify=self._tls)
        return self._pools[thread].handle_request(request)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


class Web(Process):
    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class Deployment:
    """Embedded on SQLite, or else on a PostgreSQL and an Artemis of its own.

    Entering it migrates and makes an API key. `start()` then starts the usual processes.
    """

    postgres: Postgres
    artemis: Artemis
    checkout = ROOT  # whose code it runs

    def __init__(
        self,
        directory: Path,
        *,
        brokered: bool,
        postgres_settings: dict[str, object] | None = None,
        artemis_environment: dict[str, str] | None = None,
        **settings: str,
    ) -> None:
        self.directory = directory
        self.brokered = brokered
        self.webs: list[Web] = []
        self.sequencers: list[Process] = []
        self._sqlite_url = f"sqlite:///{directory / 'data/flashsale.sqlite3'}"
        self.environment = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "flashsale.settings",
            "DATA_DIR": str(directory / "data"),
            "DATABASE_URL": self._sqlite_url,
            "BROKER_URL": "",
            "CHALLENGE": "off",  # solving one takes a second
            "SECRET_KEY": secrets.token_urlsafe(50),
            **settings,
        }
        self._postgres_settings = postgres_settings or {}
        self._artemis_environment = artemis_environment or {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        (self.directory / "data").mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            if self.brokered:
                self._start_services()
            self.key = self.prepare_database()
            if self.brokered:
                self.artemis.wait_until_ready()
        except BaseException:
            self._cleanup.close()
            raise
        headers = {"Authorization": f"Bearer {self.key}"}
        self.http = self._cleanup.enter_context(
            httpx.Client(headers=headers, timeout=60, transport=PoolForEachThread())
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def url(self) -> str:
        return self.webs[0].url

    def prepare_database(self) -> str:
        """Fills the empty database, and returns an API key that may do everything."""
        if self.brokered and self.environment["DATABASE_URL"] == self.postgres.url():
            return copy_or_migrate("postgresql", self.connect, self.migrate)
        if self.environment["DATABASE_URL"] == self._sqlite_url:
            return copy_or_migrate("sqlite", self.connect, self.migrate)
        return self.migrate()  # a database that `connect` does not reach

    def migrate(self) -> str:
        self.manage("migrate")
        return self.manage("api_key", "create", "tests").stdout.strip()

    def start(self, nodes: int = 1, workers: int = 1) -> Self:
        if self.brokered:
            self.start_sequencer()
        for web in [self.start_web(workers, wait=False) for _ in range(nodes)]:
            web.wait_until_ready()
        eventually(lambda: self.query("SELECT 1 FROM inventory_leader"))
        return self

    def start_web(self, workers: int = 1, wait: bool = True) -> Web:
        port = free_port()
        command = self._command("serve", "--bind", f"127.0.0.1:{port}", "--workers", workers)
        log = self.directory / f"web-{len(self.webs)}.log"
        self.webs.append(Web(command, log, port, env=self.environment, cwd=self.directory))
        self.adopt(self.webs[-1], wait)
        return self.webs[-1]

    def start_sequencer(self) -> Process:
        self.sequencers.append(self.spawn(f"sequencer-{len(self.sequencers)}", "sequencer"))
        return self.sequencers[-1]

    def spawn(self, name: str, *arguments: object) -> Process:
        """Runs a management command in the background, until the deployment ends."""
        log = self.directory / f"{name}.log"
        process = Process(self._command(*arguments), log, env=self.environment, cwd=self.directory)
        self.adopt(process)
        return process

    def adopt(self, process: Process, wait: bool = True) -> None:
        self._cleanup.callback(process.kill)
        process.start(wait)

    def manage(self, *arguments: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            self._command(*arguments),
            env=self.environment,
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def connect(self) -> Any:
        """A connection in autocommit, by psycopg or sqlite3."""
        if self.brokered:
            return self.postgres.connect()
        return sqlite3.connect(self.directory / "data/flashsale.sqlite3", 30, isolation_level=None)

    def query(self, sql: str) -> list[Any]:
        return query_and_close(self.connect(), sql)

    def api(self, method: str, path: str, node: int = 0, **options: Any) -> httpx.Response:
        """A call with the API key. Nodes are counted round, so 1 is fine where there is one."""
        url = f"{self.webs[node % len(self.webs)].url}/api/v1/{path}"
        return self.http.request(method, url, **options)

    def create_sale(self, stock: dict[str, int], **terms: object) -> str:
        """A published sale whose SKUs are the sizes of one product. Returns its slug.

        Unless every sequencer is stopped, the stock is by then applied, and shown by each node.
        """
        slug = f"sale-{secrets.token_hex(4)}"
        sale = {"slug": slug, "name": "Runner", "published": True, **terms}
        created = self.api("POST", "sales", json=sale)
        assert created.status_code == 201, created.text
        lines = [
            {"sku": sku, "total": total, "product": "Runner", "label": sku, "price": "19.90"}
            for sku, total in stock.items()
        ]
        slug = str(created.json()["slug"])
        stocked = self.api("POST", f"sales/{slug}/stock", json=lines)
        assert stocked.is_success, stocked.text
        if stocked.status_code == 202:
            if self.brokered and not any(each.is_running() for each in self.sequencers):
                return slug
            eventually(lambda: len(self.stock(slug)) == len(stock))  # one is about to lead
        if created.json()["published"] and not created.json()["archived"]:
            self.wait_until_shown(slug, lambda shown: len(shown["variants"]) == len(stock))
        return slug

    def wait_until_shown(self, sale: str, condition: Callable[[Any], object]) -> None:
        """Until the sale's public JSON meets it on each running node, whose copy lags a write.

        Of a node with several workers, only the one that answers is known to have caught up.
        """
        # With a key, the database would answer. The rest is what a proxy would send.
        headers = {"Authorization": "", "X-Forwarded-Proto": "https"}

        def shows(web: Web) -> object:
            answer = self.http.get(f"{web.url}/api/v1/sales/{sale}", headers=headers)
            return answer.is_success and condition(answer.json())

        eventually(lambda: all(shows(web) for web in self.webs if web.is_running()))

    def place(
        self,
        sale: str,
        sku: str,
        buyer: str,
        *,
        key: str | None = None,
        wait: int = 30,
        node: int = 0,
        **body: object,
    ) -> httpx.Response:
        headers = {"Prefer": f"wait={wait}", **({"Idempotency-Key": key} if key else {})}
        order = {"sku": sku, "buyer": buyer, **body}
        return self.api("POST", f"sales/{sale}/orders", node, json=order, headers=headers)

    def read(self, order_id: str, wait: int = 30, node: int = 0) -> Any:
        headers = {"Prefer": f"wait={wait}"}
        return self.api("GET", f"orders/{order_id}", node, headers=headers).json()

    def stock(self, sale: str) -> dict[str, Any]:
        variants = self.api("GET", f"sales/{sale}").json()["variants"]
        return {variant["sku"]: variant for variant in variants}

    def _start_services(self) -> None:
        self.artemis = Artemis(self.directory, **self._artemis_environment)
        self.adopt(self.artemis, wait=False)
        self.postgres = Postgres(self.directory / "postgres.log", **self._postgres_settings)
        self._cleanup.callback(self.postgres.remove)
        self.postgres.start()
        self.environment |= {"DATABASE_URL": self.postgres.url(), "BROKER_URL": self.artemis.url}

    def _command(self, *arguments: object) -> list[str]:
        return [sys.executable, str(self.checkout / "manage.py"), *map(str, arguments)]
