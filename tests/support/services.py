"""Throwaway PostgreSQL and Artemis on loopback, for tests, chaos runs and benchmarks."""

import atexit
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg

ROOT = Path(__file__).resolve().parents[2]

_claims = ExitStack()
atexit.register(_claims.close)


def free_port() -> int:
    """From below the range that the kernel gives to clients, so that a restart finds it free."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with socket.socket() as probe, suppress(OSError):
            # Nothing holds the port while its server starts or is down. So a UDP port stands for
            # it, and keeps this and other test processes from choosing it again.
            claim = _claims.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            claim.bind(("127.0.0.1", port + 20_000))
            probe.bind(("127.0.0.1", port))
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition: Callable[[], Any], seconds: float = 60) -> Any:
    """The condition's first true value. The limit is for a hang, so it is generous."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still false after {seconds} s: {condition}")
        time.sleep(0.05)
    return value


def query_and_close(connection: Any, sql: str) -> list[Any]:
    with closing(connection):
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else []


class Process:
    """A program that can be killed, frozen and started again, together with its children."""

    def __init__(
        self, command: Sequence[object], log: Path, port: int | None = None, **options: Any
    ) -> None:
        self.command = [str(part) for part in command]
        self.log = log
        self.port = port
        self.options = options
        self.popen: subprocess.Popen[bytes] | None = None

    def start(self, wait: bool = True) -> None:
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        eventually(lambda: not self.is_running() or self.is_ready(), 120)
        if not self.is_running():
            raise RuntimeError(f"{self.command} ended:\n{self.output()[-3000:]}")

    def is_ready(self) -> bool:
        return self.port is None or is_listening(self.port)

    def is_running(self) -> bool:
        return self.popen is not None and self.popen.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def family(self) -> list[psutil.Process]:
        if self.popen is None or not self.is_running():
            return []
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def freeze(self) -> None:
        for _ in range(2):  # the second time for children born during the first
            self._signal_all(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_all(signal.SIGCONT)

    def kill(self) -> None:
        self.freeze()
        family = self.family()
        self._signal_all(signal.SIGKILL)
        if self.popen:
            self.popen.wait()
        eventually(lambda: not any(map(_is_alive, family)))

    def stop(self, how: int = signal.SIGTERM) -> int | None:
        """Asks it to end, and returns its exit status."""
        if self.popen is None:
            return None
        self.thaw()
        self.popen.send_signal(how)
        try:
            return self.popen.wait(60)
        finally:
            self.kill()

    def _signal_all(self, number: int) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def postgres_programs() -> Path | None:
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    return max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


def missing_programs() -> list[str]:
    missing = [] if postgres_programs() else ["PostgreSQL (initdb)"]
    return missing + [name for name in ("java", "mvn") if not shutil.which(name)]


class Postgres(Process):
    def __init__(self, log: Path, **settings: object) -> None:
        programs = postgres_programs()
        assert programs, "PostgreSQL is not installed"
        # It refuses to run as root, and another user cannot enter root's folders.
        user = "nobody" if os.geteuid() == 0 else None
        self.directory = Path(tempfile.mkdtemp(prefix="flashsale-postgres-"))
        self.password = secrets.token_hex(12)
        (self.directory / "password").write_text(self.password)
        if user:
            shutil.chown(self.directory, user)
        options: dict[str, Any] = {"user": user, "cwd": self.directory}
        initdb = "-D data -U flashsale -A scram-sha-256 --pwfile password -E UTF8 --locale C -N"
        subprocess.run(
            [programs / "initdb", *initdb.split()], check=True, capture_output=True, **options
        )
        port = free_port()
        settings |= {"port": port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        super().__init__([programs / "postgres", "-D", "data", *flags], log, port, **options)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://flashsale:{self.password}@127.0.0.1:{self.port}/{database}"

    def is_ready(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url(), connect_timeout=2):
            return True
        return False

    def connect(self, database: str = "postgres") -> psycopg.Connection[Any]:
        return psycopg.connect(self.url(database), autocommit=True)

    def query(self, sql: str, database: str = "postgres") -> list[Any]:
        return query_and_close(self.connect(database), sql)

    def stop(self, how: int = signal.SIGINT) -> int | None:
        return super().stop(how)  # SIGTERM would wait for every client to leave

    def remove(self) -> None:
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.directory)


class Artemis(Process):
    def __init__(self, directory: Path, **environment: str) -> None:
        port, password = free_port(), secrets.token_hex(12)
        self.url = f"stomp://flashsale:{password}@127.0.0.1:{port}"
        login = {"ARTEMIS_USER": "flashsale", "ARTEMIS_PASSWORD": password}
        super().__init__(
            [ROOT / "deploy/artemis/start", directory / "artemis", port],
            directory / "artemis.log",
            port,
            env=os.environ | login | environment,
        )
