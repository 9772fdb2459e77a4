"""Runs the cluster in namespaces of its own for network, processes and mounts.

No packet can leave them. When their first process ends, for whatever reason, the kernel ends all
others and removes every host and link.
"""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.chaos.network.run import run_on_network
from tests.support.services import ROOT

PROGRAMS = ("unshare", "setpriv", "ip", "nft", "vde_switch", "wirefilter", "faketime", "patroni")
ZOOKEEPER = Path("/usr/share/java/zookeeper.jar")
ISOLATED = (
    "setpriv --pdeathsig KILL unshare --net --pid --ipc --mount --mount-proc --fork --kill-child"
)
# The shell stays as the first process, because that one has to reap orphans.
FIRST_PROCESS = """
    set -e
    mkdir -p /run/netns
    mount -t tmpfs none /run/netns
    mount -t tmpfs none /dev/shm
    "$@"
    exit
"""


def missing_for_sandbox():
    missing = [name for name in PROGRAMS if not shutil.which(name)]
    missing += [] if ZOOKEEPER.exists() else ["zookeeper"]
    return missing + ([] if os.geteuid() == 0 else ["root's rights"])


def run_in_sandbox(directory, options):
    """Returns the report, and leaves the logs in the directory."""
    (directory / "options").write_bytes(pickle.dumps(options))
    inside = [sys.executable, "-m", __name__, directory]
    with tempfile.TemporaryDirectory(
        prefix="flashsale-hosts-", ignore_cleanup_errors=True
    ) as disks:
        Path(disks).chmod(0o755)
        command = [*ISOLATED.split(), "bash", "-c", FIRST_PROCESS, "sandbox", *inside]
        subprocess.run(command, check=True, cwd=ROOT, env=os.environ | {"TMPDIR": disks})
    return pickle.loads((directory / "report").read_bytes())


def _main(directory):
    gc.set_threshold(100_000)  # the history only grows
    report = run_on_network(directory, pickle.loads((directory / "options").read_bytes()))
    (directory / "report").write_bytes(pickle.dumps(report))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
