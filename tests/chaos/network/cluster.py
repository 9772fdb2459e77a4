"""The set-up of docs/failover.md, from the files in deploy/, with each part on its own host."""

import secrets
import shutil
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import sleep
from urllib.request import urlopen

import httpx
import psutil
import psycopg

from tests.chaos.network.links import Network, run
from tests.faults.clocks import FakeClock
from tests.support.deployment import Deployment
from tests.support.services import ROOT, Process, eventually

HEALING_SECONDS = 240
# A broker ends when it loses its lock. In production, systemd would start it again.
SUPERVISED = ("bash", "-c", 'while :; do "$@"; sleep 0.5; done', "supervisor")
UNPRIVILEGED = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")


class Host(Process):
    """A namespace with one program. To kill or freeze it is to do so to all that runs there."""

    def __init__(self, network, name, directory):
        super().__init__([], directory / f"{name}.log")
        self.name = name
        self.address = network.add_host(name)

    def launch(self, command, port=None, **options):
        self.command = ["ip", "netns", "exec", self.name, *map(str, command)]
        self.port, self.options = port, options
        self.start(wait=False)

    @property
    def url(self):
        return f"http://{self.address}:{self.port}"

    def is_ready(self):
        with suppress(OSError):
            if self.port:
                socket.create_connection((self.address, self.port), 2).close()
            return True
        return False

    def family(self):
        found = []
        for pid in run(f"ip netns pids {self.name}").split():
            with suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(int(pid)))
        return found


class ZooKeepers:
    def __init__(self, hosts, data, environment):
        self.hosts = hosts
        self.addresses = ",".join(host.address for host in hosts)
        for host in hosts:
            command = [ROOT / "deploy/zookeeper/start", data / host.name]
            host.launch(command, 2181, env=environment | self.settings_for(host))

    def settings_for(self, host):
        return {"HOST_ADDRESS": host.address, "ZOOKEEPERS": self.addresses}

    def leader(self):
        return next((host for host in self.hosts if self._mode(host) == "leader"), None)

    def is_whole(self):
        return sorted(map(self._mode, self.hosts)) == ["follower", "follower", "leader"]

    def _mode(self, host):
        with suppress(OSError), socket.create_connection((host.address, host.port), 2) as stream:
            stream.sendall(b"srvr")
            return stream.makefile().read().partition("Mode: ")[2].partition("\n")[0]
        return ""


class Pair:
    def primary(self):
        return next(filter(self._is_primary, self.hosts), None)

    def other_than(self, host):
        return next(each for each in self.hosts if each is not host)

    def is_whole(self):
        """Whether there is a primary, and the other could take over from it."""
        primary = self.primary()
        return primary is not None and self._is_in_step(self.other_than(primary))

    def wait_until_ready(self):
        eventually(self.is_whole, HEALING_SECONDS)


class Brokers(Pair):
    def __init__(self, hosts, data, environment, zookeepers):
        self.hosts, self._data = hosts, data
        password = secrets.token_hex(12)
        self.url = ",".join(f"stomp://flashsale:{password}@{host.address}" for host in hosts)
        for host in hosts:
            settings = zookeepers.settings_for(host) | {
                "ARTEMIS_USER": "flashsale",
                "ARTEMIS_PASSWORD": password,
                "ARTEMIS_PEER": self.other_than(host).address,
            }
            command = [*SUPERVISED, ROOT / "deploy/artemis/start", data / host.name, 61613]
            host.launch(command, 61613, env=environment | settings)

    def _is_primary(self, host):
        return host.is_ready()

    def _is_in_step(self, backup):
        # The primary raises this number whenever it goes on alone. A full copy has the same.
        with suppress(FileNotFoundError):
            mine, theirs = (
                (self._data / host.name / "data/journal/server.activation.sequence").read_bytes()
                for host in self.hosts
            )
            return mine == theirs
        return False


class Databases(Pair):
    def __init__(self, hosts, data, environment, zookeepers):
        self.hosts = hosts
        self._password = secrets.token_hex(12)
        # PostgreSQL refuses to run as root, and another user may be unable to read the checkout.
        deploy = shutil.copytree(ROOT / "deploy/postgres", data / "deploy")
        for host in hosts:
            folder = data / host.name
            folder.mkdir()
            shutil.chown(folder, "nobody")
            settings = zookeepers.settings_for(host) | {
                "POSTGRES_PASSWORD": self._password,
                "HOME": str(folder),
            }
            command = [*UNPRIVILEGED, deploy / "start", folder]
            host.launch(command, 8008, env=environment | settings, cwd=folder)

    def url(self):
        servers = ",".join(f"{host.address}:5432" for host in self.hosts)
        login = f"flashsale:{self._password}"
        return f"postgresql://{login}@{servers}/flashsale?target_session_attrs=read-write"

    def connect(self):
        return psycopg.connect(self.url(), autocommit=True, connect_timeout=5)

    def _is_primary(self, host):
        return self._ask_patroni(host, "primary")

    def _is_in_step(self, standby):
        return self._ask_patroni(standby, "synchronous")

    def _ask_patroni(self, host, role):
        with suppress(OSError):
            return urlopen(f"{host.url}/{role}", timeout=2).status == 200
        return False


class Cluster(Deployment):
    def __init__(self, directory, **settings):
        super().__init__(directory, brokered=True, **settings)
        self._network = Network()

    def start_web(self, workers=1, wait=True):
        web = self._host(f"web-{len(self.webs)}")
        self.webs.append(web)
        self._run_flashsale(web, ["serve", "--bind", f"{web.address}:8000"], 8000)
        return web

    def start_sequencer(self):
        sequencer = self._host(f"sequencer-{len(self.sequencers)}")
        self.sequencers.append(sequencer)
        self._run_flashsale(sequencer, ["sequencer"])
        return sequencer

    def leader(self):
        [(name,)] = self.query("SELECT name FROM inventory_leader")
        return next((host for host in self.sequencers if name.endswith(f":{host.popen.pid}")), None)

    def wait_until_whole(self):
        """Until it could ride out another fault."""
        parts = self.zookeepers, self.postgres, self.artemis
        eventually(lambda: all(part.is_whole() for part in parts) or sleep(0.3), HEALING_SECONDS)
        eventually(lambda: all(map(self._takes_orders, self.webs)), HEALING_SECONDS)
        eventually(lambda: all(map(self._is_connected, self.sequencers)), HEALING_SECONDS)

    def _is_connected(self, sequencer):
        if not sequencer.is_running():
            raise RuntimeError(f"A sequencer ended by itself:\n{sequencer.output()[-3000:]}")
        with suppress(psycopg.OperationalError):
            sessions = f"SELECT 1 FROM pg_stat_activity WHERE client_addr = '{sequencer.address}'"
            return self.query(sessions)
        return False

    def _takes_orders(self, web):
        with suppress(httpx.TransportError):
            return self.http.get(f"{web.url}/readyz").is_success
        return False

    def _start_services(self):
        data = Path(tempfile.gettempdir())
        self.zookeepers = ZooKeepers(self._hosts("zookeeper", 3), data, self.environment)
        eventually(self.zookeepers.is_whole, HEALING_SECONDS)
        self.artemis = Brokers(self._hosts("artemis", 2), data, self.environment, self.zookeepers)
        self.postgres = Databases(
            self._hosts("postgres", 2), data, self.environment, self.zookeepers
        )
        self.postgres.wait_until_ready()
        self.environment |= {
            "DATABASE_URL": self.postgres.url(),
            "BROKER_URL": self.artemis.url,
            "ALLOWED_HOSTS": "*",
        }

    def _run_flashsale(self, host, arguments, port=None):
        host.clock = FakeClock(self.directory / f"{host.name}.clock")
        settings = [f"{name}={value}" for name, value in host.clock.environment.items()]
        command = ["env", *settings, sys.executable, ROOT / "manage.py", *arguments]
        host.launch(command, port, env=self.environment, cwd=self.directory)

    def _hosts(self, kind, count):
        return [self._host(f"{kind}-{number}") for number in range(count)]

    def _host(self, name):
        return Host(self._network, name, self.directory)  # the sandbox ends whatever runs there
