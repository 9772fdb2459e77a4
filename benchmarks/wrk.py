"""Playing a fixed list of requests with wrk."""

import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

CONNECTIONS = 300
MAX_SECONDS = 600


@dataclass(frozen=True)
class Played:
    started: float  # by `time.monotonic`
    seconds: float
    errors: int  # answers with a status of 400 or more
    p50_ms: float
    p99_ms: float


def http(method: str, path: str, headers: dict[str, str], body: object = None) -> bytes:
    content = "" if body is None else json.dumps(body)
    headers = {"Host": "127.0.0.1", **headers}
    if content:
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(content))}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n{content}".encode()


def play(
    port: int | None,
    requests: Iterable[bytes],
    connections: int = CONNECTIONS,
    may_refuse: bool = False,
    tls: bool = False,
) -> Played:
    """Fails unless every request is answered, and unless `may_refuse`, none with an error."""
    count = 0
    with tempfile.NamedTemporaryFile() as file:
        for request in requests:
            file.write(request + b"\0")
            count += 1
        file.flush()
        command = [
            *f"wrk -t1 -c{connections} -d{MAX_SECONDS}s --timeout 60s -s".split(),
            str(Path(__file__).with_name("replay.lua")),
            f"{'https' if tls else 'http'}://127.0.0.1:{port}",
            "--",
            file.name,
            str(connections),
        ]
        times, report = {}, None
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            for line in wrk.stdout or ():
                times[line.strip()] = time.monotonic()
                if line.startswith("answered"):
                    wrk.send_signal(signal.SIGINT)  # or it would sit out its time
                elif line.startswith("{"):
                    report = json.loads(line)
    if report is None or report["answers"] != count or (report["errors"] and not may_refuse):
        raise RuntimeError(f"{count} requests were to be played, but wrk reports {report}")
    return Played(
        started=times["started"],
        seconds=times["answered"] - times["started"],
        errors=report["errors"],
        p50_ms=report["p50"] / 1000,
        p99_ms=report["p99"] / 1000,
    )
