"""Network namespaces on one bridge, and faults of the links between them."""

import itertools
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.services import eventually

BRIDGE = "switch"
SUBNET = "10.77.0"
EVERYONE = f"{SUBNET}.0/24"
DROPPING = """
table bridge faults {{
    chain from_hosts {{ type filter hook prerouting priority 0; {rules} }}
    chain from_crowd {{ type filter hook output priority 0; {rules} }}
}}
"""


def run(command, **options):
    done = subprocess.run(command.split(), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command}: {done.stderr}")
    return done.stdout


class Network:
    """Only for use in the sandbox. Its own namespace has the bridge, and the crowd on that."""

    def __init__(self):
        assert run("ip -brief link").split()[0::4] == ["lo"], "This is not an empty namespace."
        self._numbers = itertools.count(2)
        run("ip link set lo up")
        run(f"ip link add {BRIDGE} address 02:00:00:00:00:01 up type bridge")
        run(f"ip address add {SUBNET}.1/24 dev {BRIDGE}")

    def add_host(self, name):
        """Returns its address. The namespace, and its link's end on the bridge, have its name."""
        address = f"{SUBNET}.{next(self._numbers)}"
        run(f"ip netns add {name}")
        run(f"ip link add {name} master {BRIDGE} up type veth peer name eth0 netns {name}")
        run(f"ip -netns {name} address add {address}/24 dev eth0")
        run(f"ip -netns {name} link set eth0 up")
        run(f"ip -netns {name} link set lo up")
        return address


@contextmanager
def dropping(directions):
    """Packets from each source to its destination vanish on the way, and nobody is told."""
    rules = "".join(f"ip saddr {source} ip daddr {target} drop; " for source, target in directions)
    run("nft --file -", input=DROPPING.format(rules=rules))
    try:
        yield
    finally:
        run("nft delete table bridge faults")


@contextmanager
def delaying(host_name, milliseconds, jitter):
    """Both ways. The link is led through wirefilter, since not every kernel has netem."""
    run("ip link add detour up type bridge")
    for tap, bridge in (("near", "detour"), ("far", BRIDGE)):
        run(f"ip tuntap add {tap} mode tap")
        run(f"ip link set {tap} master {bridge} up")
    with tempfile.TemporaryDirectory() as folder:
        hub = Path(folder, "hub")
        with _running(f"vde_switch --hub --tap near --sock {hub}"):
            eventually((hub / "ctl").exists)
            with _running(f"wirefilter -v {hub}:tap://far -d {milliseconds}+{jitter}"):
                eventually(lambda: "LOWER_UP" in run("ip link show far"))
                run(f"ip link set {host_name} master detour")
                try:
                    yield
                finally:
                    run(f"ip link set {host_name} master {BRIDGE}")
    for link in ("near", "far", "detour"):
        run(f"ip link delete {link}")


@contextmanager
def _running(command):
    # Both programs end when their input does, so it is a pipe that stays open.
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command.split(), **options) as process:
        try:
            yield
        finally:
            process.kill()
