"""The files in deploy/monitoring, with a real Prometheus."""

import json
import math
import re
import shutil
import subprocess
from itertools import count
from pathlib import Path

import httpx
import pytest
import yaml

from tests.faults.site import require
from tests.support.services import ROOT, Process, eventually, free_port

SHIPPED = ROOT / "deploy/monitoring"


@pytest.fixture
def prometheus(embedded, tmp_path):
    """Runs on the shipped configuration, with the test's address and a quicker pace."""
    require("prometheus")
    folder = shutil.copytree(SHIPPED, tmp_path / "monitoring")
    (folder / "metrics-token").write_text(embedded.key)
    settings = yaml.safe_load((folder / "prometheus.yml").read_text())
    settings["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    target = embedded.url.removeprefix("http://")
    settings["scrape_configs"][0] |= {"scheme": "http", "static_configs": [{"targets": [target]}]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    port = free_port()
    command = [
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={tmp_path / 'series'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]
    server = Process(command, tmp_path / "prometheus.log", port)
    server.start()
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
        eventually(lambda: client.get("/-/ready").is_success)
        yield (
            lambda path, **query: (
                client.get(f"/api/v1/{path}", params=query).raise_for_status().json()["data"]
            )
        )
    server.kill()


def test_each_alert_fires_on_trouble_and_not_on_a_near_miss():
    require("promtool")
    cases = Path(__file__).with_name("alerts.yml")

    done = subprocess.run(["promtool", "test", "rules", cases], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    alerts = re.findall(r"alert: (\w+)", (SHIPPED / "alerts.yml").read_text())
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert [name for name in alerts if name not in cases.read_text() or name not in manual] == []


@pytest.mark.slow
def test_every_query_of_the_dashboard_and_the_alerts_finds_figures(embedded, prometheus):
    sale, buyers = embedded.create_sale({"42": 3}), count()
    panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    alerted_on = re.findall(r"flashsale_\w+", (SHIPPED / "alerts.yml").read_text())

    def has_figures(query):
        embedded.place(sale, "42", f"buyer-{next(buyers)}")  # a rate needs something to rise
        filled_in = query.replace("$__rate_interval", "1m").replace("$sale", sale)
        found = prometheus("query", query=filled_in)["result"]
        return found and all(math.isfinite(float(series["value"][1])) for series in found)

    for query in (*queries, *alerted_on):
        eventually(lambda query=query: has_figures(query))

    assert sale in prometheus("label/sale/values")
    [group] = prometheus("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
