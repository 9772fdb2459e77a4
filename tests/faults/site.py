"""A deployment with the means to break it, and to see what came of that."""

import shutil
import sys
from contextlib import closing, contextmanager
from unittest.mock import patch

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from orders.transport.artemis import ArtemisTransport
from tests.support.deployment import Deployment
from tests.support.services import ROOT, Process, eventually

BACKLOG_LIMIT = 100
METRICS_TOKEN = "only-for-metrics"
# It sleeps, since the sequencer would soon give up waiting for a lock.
STALLING = """
    CREATE OR REPLACE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NOT pg_try_advisory_xact_lock_shared(7) LOOP PERFORM pg_sleep(0.05); END LOOP;
        RETURN NULL;
    END $$;
    CREATE OR REPLACE TRIGGER stall BEFORE INSERT ON orders_order EXECUTE FUNCTION stall()
"""


class Site(Deployment):
    @property
    def sequencer(self):
        return self.sequencers[0]

    def mend(self):
        for extra in (*self.webs[1:], *self.sequencers[1:]):
            extra.kill()
        del self.webs[1:], self.sequencers[1:]
        for process in (self.postgres, self.artemis, self.sequencer, *self.webs):
            process.thaw()
            if not process.is_running():
                process.start()
        self.wait_until_serving()
        self._read = {path: path.stat().st_size for path in self.directory.glob("*.log")}

    def wait_until_serving(self):
        eventually(lambda: self.probe("readyz") == 200)
        eventually(lambda: self.leader_pid() == self.sequencer.popen.pid)

    def logged(self, process):
        """What the process has written during this test."""
        return process.log.read_bytes()[self._read.get(process.log, 0) :].decode()

    def configured(self, **environment):
        """Processes that are started meanwhile have these settings."""
        return patch.object(self, "environment", self.environment | environment)

    def replace_leader(self, **environment):
        """By one with these settings. The usual sequencer is left stopped."""
        self.sequencer.stop()
        with self.configured(**environment):
            leader = self.start_sequencer()
        eventually(lambda: "Leading" in self.logged(leader))
        return leader

    def start_standby(self):
        standby = self.start_sequencer()
        eventually(lambda: "Standing by" in self.logged(standby))
        return standby

    def start_flawed_sequencer(self, flaw):
        command = [sys.executable, "-m", "tests.faults.flawed_sequencer", flaw]
        log = self.directory / f"flawed-{len(self.sequencers)}.log"
        self.sequencers.append(Process(command, log, env=self.environment, cwd=ROOT))
        self.adopt(self.sequencers[-1])
        return self.sequencers[-1]

    def leader_pid(self):
        rows = self.query("SELECT name FROM inventory_leader WHERE heartbeat_at IS NOT NULL")
        return int(rows[0][0].rpartition(":")[2]) if rows else None

    def epoch(self):
        return self.query("SELECT epoch FROM inventory_leader")[0][0]

    def probe(self, path):
        return httpx.get(f"{self.url}/{path}", timeout=60).status_code

    def metrics(self, node=0):
        scrape = self.http.get(f"{self.webs[node].url}/metrics").raise_for_status()
        return {
            ":".join(
                [sample.name.removeprefix("flashsale_"), *sample.labels.values()]
            ): sample.value
            for family in text_string_to_metric_families(scrape.text)
            for sample in family.samples
        }

    def open_sale(self, units):
        return self.create_sale({"42": units})

    def accept(self, sale, buyers, node=0):
        """The ids of these buyers' orders, each of which must get 202."""
        answers = [self.place(sale, "42", f"b-{n}", key="k", wait=0, node=node) for n in buyers]
        assert {answer.status_code for answer in answers} == {202}
        return [answer.json()["id"] for answer in answers]

    def assert_decided_in_turn(self, sale, ids, winners):
        """These are all of the sale's orders, each decided once, and the first ones have won."""
        eventually(lambda: self.read(ids[-1])["status"] != "pending")  # a takeover may be slow
        orders = [self.read(order_id) for order_id in ids]
        expected = ["confirmed"] * winners + ["refused"] * (len(ids) - winners)
        assert [order["status"] for order in orders] == expected
        assert [order["position"] for order in orders] == list(range(1, len(ids) + 1))
        assert {order["version"] for order in orders} == {1}
        assert self.stock(sale)["42"]["sold"] == winners

    @contextmanager
    def commits_stalled(self):
        """Gives a function that waits until a sequencer is stuck in the middle of a batch."""
        self.query(STALLING)
        stuck = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        with closing(self.connect()) as database:
            database.execute("SELECT pg_advisory_lock(7)")
            yield lambda: eventually(lambda: self.query(stuck))

    @contextmanager
    def transport(self):
        with closing(ArtemisTransport(self.artemis.url)) as transport:
            yield transport


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")


def assert_try_again(answer, status=503):
    assert answer.status_code == status, answer.text
    assert int(answer.headers["Retry-After"]) >= 1
