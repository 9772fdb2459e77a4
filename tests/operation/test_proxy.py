"""The proxy by itself: its certificate, its nodes, and whom it says that a request is from."""

import json
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from tests.support import proxy
from tests.support.proxy import Proxy
from tests.support.services import Process, eventually, free_port

DOMAIN = "shop.example.com"
DAY_SECONDS = 24 * 3600


class Node(BaseHTTPRequestHandler):
    """Answers with its own address, and with the headers that it got."""

    def do_GET(self):
        headers = {name.lower(): self.headers.get_all(name) for name in self.headers}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"node": self.server.server_address[0], **headers}).encode())

    def log_message(self, *arguments):
        pass


class Rig(ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.node_port = free_port()

    def run(self, process):
        self.callback(process.kill)
        process.start()
        return process

    def node(self, address="127.0.0.1"):
        server = self.enter_context(ThreadingHTTPServer((address, self.node_port), Node))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        self.callback(server.shutdown)

    def proxy(self, **settings):
        settings.setdefault("WEB_NODES", f"127.0.0.1:{self.node_port}")
        return self.run(Proxy(self.directory, **settings))

    def name_server(self):
        """Its address and that of its controls. It gives 127.0.0.1 for any name, until told."""
        dns, controls = f"127.0.0.1:{free_port()}", free_port()
        command = ["pebble-challtestsrv", "-dns01", dns, "-management", f"127.0.0.1:{controls}"]
        command += [f"-{name}=" for name in ("http01", "https01", "tlsalpn01", "defaultIPv6")]
        self.run(Process(command, self.directory / "dns.log", controls))
        return dns, f"http://127.0.0.1:{controls}"

    def authority(self, valid_seconds):
        """Pebble. Returns the proxy's settings for it, and trust in what it issues."""
        port, management, http_port = free_port(), free_port(), free_port()
        key, certificate = self.directory / "pebble.key", self.directory / "pebble.pem"
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=Pebble "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate}".split(),
            check=True,
            capture_output=True,
        )
        config = {
            "listenAddress": f"127.0.0.1:{port}",
            "managementListenAddress": f"127.0.0.1:{management}",
            "certificate": str(certificate),
            "privateKey": str(key),
            "httpPort": http_port,
            "tlsPort": free_port(),
            "certificateValidityPeriod": valid_seconds,
        }
        (self.directory / "pebble.json").write_text(json.dumps({"pebble": config}))
        command = [shutil.which("pebble"), "-config", self.directory / "pebble.json"]
        command += ["-dnsserver", self.name_server()[0]]
        quirks_off = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
        self.run(Process(command, self.directory / "pebble.log", port, env=quirks_off))
        trust = ssl.create_default_context(cafile=certificate)
        root = eventually(lambda: get(f"https://127.0.0.1:{management}/roots/0", trust)).text
        settings = {
            "DOMAIN": DOMAIN,
            "ACME_DIRECTORY": f"https://127.0.0.1:{port}/dir",
            "REQUESTS_CA_BUNDLE": str(certificate),
            "HTTP_PORT": str(http_port),
        }
        return settings, ssl.create_default_context(cadata=root)


def get(url, verify=False, address=None, **options):
    transport = httpx.HTTPTransport(verify=verify, local_address=address)
    with suppress(httpx.ConnectError), httpx.Client(transport=transport, timeout=60) as client:
        return client.get(url, **options)


def connect(front, trust):
    """None until the proxy shows a certificate for DOMAIN from the authority."""
    with suppress(ssl.SSLCertVerificationError):
        plain = socket.create_connection(("127.0.0.1", front.port), 60)
        return trust.wrap_socket(plain, server_hostname=DOMAIN)


def serial_number(front, trust):
    with eventually(lambda: connect(front, trust)) as connection:
        return connection.getpeercert()["serialNumber"]


@pytest.fixture
def rig(tmp_path):
    if not (proxy.is_installed() and shutil.which("pebble")):
        pytest.skip(f"needs Pebble and {', '.join(proxy.PROGRAMS)}; one is not installed")
    with Rig(tmp_path) as rig:
        rig.node()
        yield rig


@pytest.mark.slow
def test_a_certificate_is_got_at_once_and_kept_through_a_restart(rig):
    settings, trust = rig.authority(valid_seconds=90 * DAY_SECONDS)
    front = rig.proxy(**settings)
    first = serial_number(front, trust)
    eventually(lambda: "new certificate" in front.output())

    assert front.stop() == 0
    front.start()

    assert serial_number(front, trust) == first
    log = front.directory / "certbot/logs/letsencrypt.log"
    eventually(lambda: "not yet due for renewal" in log.read_text())


@pytest.mark.slow
def test_a_certificate_near_its_end_is_renewed_with_no_restart(rig):
    settings, trust = rig.authority(valid_seconds=20 * DAY_SECONDS)
    front = rig.proxy(**settings, CERTIFICATE_CHECK_SECONDS="1")
    first = serial_number(front, trust)
    processes = [each for each in front.family() if each.name() == "haproxy"]

    eventually(lambda: serial_number(front, trust) != first)

    assert [each.is_running() for each in processes] == [True]


@pytest.mark.slow
def test_an_authority_that_is_away_is_reported_and_the_shop_is_served_meanwhile(rig):
    front = rig.proxy(DOMAIN=DOMAIN, ACME_DIRECTORY=f"https://127.0.0.1:{free_port()}/dir")

    eventually(lambda: f"ERROR: No new certificate for {DOMAIN}" in front.output())

    assert get(front.url).status_code == 200


def test_a_client_is_named_by_its_own_address_unless_a_listed_cdn_speaks_for_it(rig):
    front = rig.proxy(CDN_ADDRESSES="127.0.0.8/30,127.0.0.16")
    forged = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto": "http"}

    def seen(host, address):
        headers = get(f"https://{host}:{front.port}", address=address, headers=forged).json()
        assert (headers["x-forwarded-proto"], headers["host"]) == (
            ["https"],
            [f"{host}:{front.port}"],
        )
        return headers["x-forwarded-for"]

    assert seen("127.0.0.1", "127.0.0.2") == ["127.0.0.2"]
    assert seen("[::1]", "::1") == ["::1"]
    assert seen("127.0.0.1", "127.0.0.9") == seen("127.0.0.1", "127.0.0.16") == ["192.0.2.2"]
    plain = get(f"http://127.0.0.1:{front.http_port}/sales/?page=2")
    assert plain.headers["Location"] == "https://localhost/sales/?page=2"


def test_containers_are_found_by_name_as_they_come_and_go(rig):
    dns, controls = rig.name_server()
    front = rig.proxy(WEB_NODES=f"web:{rig.node_port}", NAME_SERVER=dns, WEB_REPLICAS="2")

    def nodes_answering():
        answers = [get(front.url) for _ in range(2)]
        return {answer.is_success and answer.json()["node"] for answer in answers}

    eventually(lambda: nodes_answering() == {"127.0.0.1"})
    replacements = ["127.0.0.2", "127.0.0.3"]
    for address in replacements:
        rig.node(address)
    httpx.post(f"{controls}/add-a", json={"host": "web", "addresses": replacements})

    eventually(lambda: nodes_answering() == set(replacements))
