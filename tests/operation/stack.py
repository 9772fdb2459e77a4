"""compose.yaml's services as plain processes: its commands and settings, on loopback addresses."""

import json
import os
import secrets
import shutil
import subprocess
import sys

import httpx

from tests.support.deployment import Deployment, Web
from tests.support.proxy import Proxy
from tests.support.services import ROOT, Postgres, eventually, free_port

FLASHSALE = [sys.executable, ROOT / "manage.py"]


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            found = subprocess.run([*command, "version", "--short"], capture_output=True, text=True)
            if found.returncode == 0 and not found.stdout.startswith("1."):
                return command
    return None


def compose_config(directory, settings):
    """What `docker compose config` makes of compose.yaml with this .env. It needs no engine."""
    directory.mkdir(exist_ok=True)
    shutil.copy(ROOT / "compose.yaml", directory)
    (directory / ".env").write_text(
        "".join(f"{name}={value}\n" for name, value in settings.items())
    )
    return subprocess.run(
        [*compose_command(), "config", "--format", "json"],
        cwd=directory,
        env={name: os.environ[name] for name in ("PATH", "HOME")},
        capture_output=True,
        text=True,
    )


def new_secrets():
    names = ("SECRET_KEY", "POSTGRES_PASSWORD", "ARTEMIS_PASSWORD", "METRICS_TOKEN")
    return {name: secrets.token_hex(32) for name in names}


class Stack(Deployment):
    """Two web nodes behind the proxy. `url`, and so every API call, goes through the proxy."""

    def __init__(self, directory):
        super().__init__(directory, brokered=False)
        self.https_port = free_port()
        self.processes = []

    def __enter__(self):
        try:
            self._start_postgres()
            self._start_the_rest()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    @property
    def url(self):
        return f"https://localhost:{self.https_port}"

    def api(self, method, path, node=0, **options):
        return self.http.request(method, f"{self.url}/api/v1/{path}", **options)

    def client(self, address="127.0.0.1", **options):
        transport = httpx.HTTPTransport(verify=self.tls, local_address=address)
        return self._cleanup.enter_context(httpx.Client(transport=transport, timeout=60, **options))

    def _start_postgres(self):
        self.postgres = Postgres(self.directory / "postgres.log")
        self._cleanup.callback(self.postgres.remove)
        self.secrets = new_secrets() | {"POSTGRES_PASSWORD": self.postgres.password}
        settings = {"DOMAIN": "localhost", "LOG_LEVEL": "DEBUG", **self.secrets}
        config = compose_config(self.directory / "compose", settings)
        assert config.returncode == 0, config.stderr
        self.services = json.loads(config.stdout)["services"]
        self.postgres.command += self.services["postgres"]["command"][1:]
        self.postgres.start()
        self.postgres.query("CREATE DATABASE flashsale")

    def _start_the_rest(self):
        broker_port = free_port()
        self._local = {
            "postgres:5432": f"127.0.0.1:{self.postgres.port}",
            "artemis:61613": f"127.0.0.1:{broker_port}",
            "61613": str(broker_port),
            "https://localhost": self.url,
            self.services["web"]["environment"]["TRUSTED_PROXIES"]: "127.0.0.1",
            "0.0.0.0": "127.0.0.1",
            "/opt/deploy": f"{ROOT}/deploy",
            "/var/lib/artemis": f"{self.directory}/artemis",
            "/var/lib/proxy": f"{self.directory}/proxy",
            "/data": f"{self.directory}/data",
        }
        self.artemis = self._run("artemis", broker_port)
        self.environment = self._environment("migrate")
        assert self._run("migrate").popen.wait(120) == 0
        self.key = self.manage("api_key", "create", "tests").stdout.strip()
        self.artemis.wait_until_ready()

        self.webs = [self._run("web", free_port()) for _ in self._replicas("web")]
        self.sequencers = [self._run("sequencer") for _ in self._replicas("sequencer")]
        self.deliverer = self._run("deliver")
        for web in self.webs:
            web.wait_until_ready()
        self._start_proxy()
        self.http = self.client(headers={"Authorization": f"Bearer {self.key}"})
        eventually(self._is_serving)

    def _start_proxy(self):
        settings = self._environment("proxy")
        # Docker's name server is not here. The proxy's own tests have a stand-in for it.
        del settings["NAME_SERVER"]
        settings["WEB_NODES"] = " ".join(f"127.0.0.1:{web.port}" for web in self.webs)
        self.proxy = Proxy(self.directory, self.https_port, **settings)
        assert self.proxy.command == list(map(self._localise, self.services["proxy"]["command"]))
        self.processes.append(self.proxy)
        self.adopt(self.proxy)
        self.tls = self.proxy.trusting_its_own()

    def _is_serving(self):
        metrics = self.http.get(f"{self.url}/metrics").text
        return "flashsale_leader_up 1" in metrics and all(map(self.is_healthy, self.webs))

    def is_healthy(self, web):
        """By the very command of the container's health check."""
        _, _, *arguments = self.services["web"]["healthcheck"]["test"]
        arguments = [text.replace(":8000", f":{web.port}") for text in arguments]
        return subprocess.run([sys.executable, *arguments], capture_output=True).returncode == 0

    def _replicas(self, service):
        return range(self.services[service]["deploy"]["replicas"])

    def _run(self, service, port=None):
        program, *arguments = [
            self._localise(text).replace(":8000", f":{port}")
            for text in self.services[service]["command"]
        ]
        command = [*(FLASHSALE if program == "flashsale" else [program]), *arguments]
        log = self.directory / f"{service}-{len(self.processes)}.log"
        process = Web(command, log, port, env=self._environment(service), cwd=self.directory)
        self.processes.append(process)
        self.adopt(process, wait=False)
        return process

    def _environment(self, service):
        given = self.services[service]["environment"]
        inherited = ("PATH", "HOME", "XDG_CACHE_HOME", "JAVA_HOME")
        return {name: os.environ[name] for name in inherited if name in os.environ} | {
            name: self._localise(value) for name, value in given.items() if value is not None
        }

    def _localise(self, text):
        for in_containers, here in self._local.items():
            if in_containers == text or (in_containers in text and not in_containers.isdecimal()):
                return text.replace(in_containers, here)
        return text
