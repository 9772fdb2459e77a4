"""deploy/proxy/start on loopback, for tests and benchmarks."""

import os
import shutil
import ssl
from pathlib import Path

from tests.support.services import ROOT, Process, free_port

PROGRAMS = ("haproxy", "certbot", "openssl", "socat")


def is_installed() -> bool:
    return all(map(shutil.which, PROGRAMS))


class Proxy(Process):
    """For `localhost`, and so with a certificate of its own, unless it is given an authority."""

    def __init__(self, directory: Path, port: int | None = None, **settings: str) -> None:
        assert settings.get("DOMAIN", "localhost") == "localhost" or settings["ACME_DIRECTORY"]
        port = port or free_port()
        self.directory = directory / "proxy"
        self.url = f"https://localhost:{port}"
        environment = {
            "PATH": os.environ["PATH"],
            "DOMAIN": "localhost",
            "HTTP_PORT": str(free_port()),
            **settings,
            "IPV4_ADDRESS": "127.0.0.1",
            "IPV6_ADDRESS": "::1",
            "HTTPS_PORT": str(port),
            "CERTBOT_PORT": str(free_port()),
        }
        self.http_port = int(environment["HTTP_PORT"])
        command = [ROOT / "deploy/proxy/start", self.directory]
        super().__init__(command, directory / "proxy.log", port, env=environment)

    def trusting_its_own(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.directory / "site.pem")
