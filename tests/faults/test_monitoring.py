"""/healthz, /readyz and /metrics."""

import httpx
import pytest
from websockets.sync.client import connect

from tests.faults.site import METRICS_TOKEN
from tests.support.services import ROOT, eventually


@pytest.mark.parametrize("path", ["healthz", "readyz"])
def test_a_probe_needs_no_credentials_or_host_name_and_tells_nothing(shop, path):
    eventually(lambda: httpx.head(f"{shop.url}/{path}", timeout=60).is_success)

    answer = httpx.get(f"{shop.url}/{path}", headers={"Host": "not-in-allowed-hosts"}, timeout=60)

    assert (answer.status_code, answer.json()) == (200, {"status": "ok"})
    assert answer.headers["Cache-Control"] == "no-store"


def test_metrics_take_an_api_key_and_nothing_less(shop):
    token = shop.api("POST", "buyer-tokens", json={"buyer": "a"}).json()["token"]

    def status(authorization):
        headers = {"Authorization": authorization}
        return httpx.get(f"{shop.url}/metrics", headers=headers, timeout=60).status_code

    assert [status(each) for each in ("", "Bearer", "Bearer fsk_wrong")] == [401] * 3
    assert status(f"Bearer {token}") == 403
    assert status(f"Bearer {shop.key}") == 200


def test_the_metrics_token_is_good_for_metrics_alone(site):
    headers = {"Authorization": f"Bearer {METRICS_TOKEN}"}

    assert httpx.get(f"{site.url}/metrics", headers=headers, timeout=60).status_code == 200
    assert site.api("GET", "orders", headers=headers).status_code == 401


def test_every_worker_gives_the_figures_of_all_and_counters_outlive_their_leader(site):
    sale = site.open_sale(units=3)
    other = site.start_web(workers=2)
    site.sequencer.stop()
    before = site.metrics()

    def all_nodes_show(**expected):
        for node in (0, 1):
            eventually(lambda node=node: expected.items() <= site.metrics(node).items())

    site.accept(sale, range(4), node=0)
    site.accept(sale, range(4, 10), node=1)
    urls = [f"ws://127.0.0.1:{web.port}/ws/sales/{sale}" for web in (site.webs[0], other)]
    with connect(urls[0]), connect(urls[1]), connect(urls[1]):
        all_nodes_show(workers=3, backlog=10, open_sockets=3, leader_up=0)
    eventually(lambda: site.metrics()["stalled_seconds"] >= 2)
    site.sequencer.start()
    all_nodes_show(
        backlog=0,
        stalled_seconds=0,
        open_sockets=0,
        leader_up=1,
        leader_epoch=before["leader_epoch"] + 1,
        decision_seconds_count=before["decision_seconds_count"] + 10,
    )

    risen = {name: value - before.get(name, 0) for name, value in site.metrics(node=1).items()}
    assert (risen["decisions_total:confirmed"], risen["decisions_total:sold_out"]) == (3, 7)
    assert risen["batch_size_sum"] == 10
    assert risen["commit_seconds_count"] == risen["batch_size_bucket:10.0"] >= 1
    assert risen["decision_seconds_bucket:0.002"] == 0  # all of them waited for the restart


def test_the_largest_tables_are_shown(site):
    site.query("CREATE TABLE grown AS SELECT generate_series(1, 100000); ANALYZE grown")
    [(size,)] = site.query("SELECT pg_relation_size('grown')")

    shown = site.metrics()
    site.query("DROP TABLE grown")

    assert shown["table_bytes:grown"] == size
    assert sum(name.startswith("table_bytes:") for name in shown) == 10


def test_the_manual_names_every_metric(embedded):
    scrape = embedded.http.get(f"{embedded.url}/metrics").text
    names = [line.split()[2] for line in scrape.splitlines() if line.startswith("# TYPE")]
    manual = (ROOT / "docs/monitoring.md").read_text()

    assert len(names) > 10
    assert [name for name in names if f"`{name}`" not in manual] == []
