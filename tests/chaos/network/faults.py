"""What can go wrong between hosts. Each kind is a context: the fault lasts while it is open."""

import itertools
import threading
from contextlib import contextmanager

from tests.chaos.network.links import EVERYONE, delaying, dropping
from tests.support.services import eventually

DELAY_MILLISECONDS, JITTER_MILLISECONDS = 25, 10
PAUSE_SECONDS = (6, 8)  # about as long as a takeover needs
SKEW_SECONDS = (-120, 120)

TARGETS = {
    "leader": lambda cluster, node: cluster.leader(),
    "worker": lambda cluster, node: cluster.webs[node],
    "artemis": lambda cluster, node: cluster.artemis.primary(),
    "postgres": lambda cluster, node: cluster.postgres.primary(),
    "artemis-backup": lambda cluster, node: cluster.artemis.other_than(cluster.artemis.primary()),
    "postgres-standby": lambda cluster, node: cluster.postgres.other_than(
        cluster.postgres.primary()
    ),
    "zookeeper": lambda cluster, node: cluster.zookeepers.leader(),
}


def _between(host, addresses):
    return dropping(
        direction
        for address in addresses
        for direction in ((host.address, address), (address, host.address))
    )


def cut(cluster, host, node):
    return _between(host, [EVERYONE])


def drop_inbound(cluster, host, node):
    return dropping([(EVERYONE, host.address)])


def drop_outbound(cluster, host, node):
    return dropping([(host.address, EVERYONE)])


def cut_from_artemis(cluster, host, node):
    return _between(host, [each.address for each in cluster.artemis.hosts])


def cut_from_postgres(cluster, host, node):
    return _between(host, [each.address for each in cluster.postgres.hosts])


def cut_from_peers(cluster, host, node):
    """The invitation to a split brain: clients still reach a primary that is being replaced."""
    servers = (*cluster.artemis.hosts, *cluster.postgres.hosts, *cluster.zookeepers.hosts)
    return _between(host, [each.address for each in servers])


def delay(cluster, host, node):
    return delaying(host.name, DELAY_MILLISECONDS, JITTER_MILLISECONDS)


@contextmanager
def skew(cluster, host, node):
    host.clock.set(SKEW_SECONDS[node])
    yield
    host.clock.set(0)


@contextmanager
def kill(cluster, host, node):
    host.kill()
    yield
    host.start(wait=False)


@contextmanager
def freeze(cluster, host, node):
    host.freeze()
    yield
    host.thaw()


@contextmanager
def pause(cluster, host, node):
    """It wakes while it is being replaced, and still takes itself for the primary."""
    host.freeze()
    waking = threading.Timer(PAUSE_SECONDS[node], host.thaw)
    waking.start()
    yield
    waking.join()


KINDS = {
    kind.__name__: kind
    for kind in (
        cut, drop_inbound, drop_outbound, cut_from_artemis, cut_from_postgres, cut_from_peers,
        delay, skew, kill, freeze, pause,
    )
}  # fmt: skip
_OURS, _PRIMARIES = ("leader", "worker"), ("artemis", "postgres")
ALL_FAULTS = (
    *itertools.product(("cut", "drop_inbound", "drop_outbound", "delay"), (*_OURS, *_PRIMARIES)),
    *itertools.product(("cut_from_artemis", "cut_from_postgres", "skew", "kill", "freeze"), _OURS),
    *itertools.product(("cut_from_peers", "kill", "freeze", "pause"), _PRIMARIES),
    *itertools.product(("cut", "delay"), ("artemis-backup", "postgres-standby", "zookeeper")),
)
# Both ways, one way in each direction, a delay and a wrong clock; each server fails over.
EACH_KIND = (
    ("cut_from_peers", "artemis"),
    ("drop_outbound", "postgres"),
    ("drop_inbound", "leader"),
    ("delay", "leader"),
    ("skew", "worker"),
)


def begin(fault, cluster):
    """Returns the host that it strikes, and the context."""
    host = eventually(lambda: TARGETS[fault.target](cluster, fault.node))
    return host, KINDS[fault.kind](cluster, host, fault.node)
