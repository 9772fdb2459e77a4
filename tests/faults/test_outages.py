"""Artemis or PostgreSQL goes away, and nothing of ours is restarted."""

import re
from collections import defaultdict

import httpx
import pytest

from tests.faults.site import METRICS_TOKEN, assert_try_again
from tests.support.services import eventually

pytestmark = pytest.mark.slow


def changes_of_state(log):
    changes = defaultdict(list)
    for subject, state in re.findall(r"flashsale: (.+?) is (unavailable|available again)", log):
        changes[subject].append(state)
    return changes


def assert_each_change_is_logged_once(site, process):
    def all_are_back():
        changes = changes_of_state(site.logged(process)).values()
        return changes and all(states[-1] == "available again" for states in changes)

    eventually(all_are_back)
    for states in changes_of_state(site.logged(process)).values():
        assert states == ["unavailable", "available again"], site.logged(process)
    assert "Traceback" not in site.logged(process)


def test_while_artemis_is_dead_orders_are_refused_and_those_it_had_are_kept(site):
    sale = site.open_sale(units=10)
    with site.commits_stalled() as wait_until_stuck:
        ids = site.accept(sale, range(20))
        wait_until_stuck()
        site.artemis.kill()

    for _ in range(5):
        assert_try_again(site.place(sale, "42", "b-20", key="k", wait=0))
    assert (site.probe("healthz"), site.probe("readyz")) == (200, 503)
    assert site.read(ids[0])["status"] == "confirmed"

    site.artemis.start()
    site.wait_until_serving()
    site.assert_decided_in_turn(sale, ids + site.accept(sale, [20]), winners=10)
    eventually(lambda: site.metrics()["backlog"] == 0)
    assert_each_change_is_logged_once(site, site.webs[0])
    assert_each_change_is_logged_once(site, site.sequencer)


def test_while_postgresql_is_dead_a_warm_worker_goes_on_accepting(site):
    sale = site.open_sale(units=10)
    with site.commits_stalled() as wait_until_stuck:
        ids = site.accept(sale, range(5))
        wait_until_stuck()
        site.postgres.freeze()
    ids += site.accept(sale, range(5, 10))
    site.postgres.kill()

    ids += site.accept(sale, range(10, 20))
    assert site.probe("readyz") == 200
    assert site.metrics() == {"database_up": 0}
    assert_try_again(site.api("GET", f"orders/{ids[-1]}"))

    site.postgres.start()
    site.assert_decided_in_turn(sale, ids, winners=10)
    assert_each_change_is_logged_once(site, site.webs[0])
    assert_each_change_is_logged_once(site, site.sequencer)


def test_our_processes_may_start_before_the_broker_and_the_database(site):
    sale, [web] = site.open_sale(units=1), site.webs
    for process in (web, site.sequencer, site.artemis, site.postgres):
        process.kill()

    site.sequencer.start()
    web.start()
    eventually(lambda: "database (for the sequencer)" in site.logged(site.sequencer))
    assert (site.probe("healthz"), site.probe("readyz")) == (200, 503)
    assert_try_again(site.place(sale, "42", "a"))
    scrape = httpx.get(
        f"{web.url}/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}, timeout=60
    )
    assert "flashsale_database_up 0" in scrape.text

    site.artemis.start()
    # Each connection retries on its own, and a result that is missed leaves the backlog too high.
    eventually(lambda: "broker (for sending) is available" in site.logged(web))
    eventually(lambda: "broker (for results) is available" in site.logged(web))
    eventually(lambda: "broker (for sending) is available" in site.logged(site.sequencer))
    assert site.probe("readyz") == 503  # it has never seen the catalogue
    site.postgres.start()
    site.wait_until_serving()
    assert site.place(sale, "42", "a").json()["status"] == "confirmed"
