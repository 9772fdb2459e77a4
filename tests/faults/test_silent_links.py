"""A connection that stays open, and on which nothing arrives any more."""

from contextlib import ExitStack, closing

import pytest

from tests.faults.relay import Relay
from tests.support.services import eventually

pytestmark = pytest.mark.slow

DELIVER_AT_WORK = """
    SELECT 1 FROM pg_stat_activity WHERE application_name = 'deliver' AND query ILIKE '%due_at%'
"""


@pytest.fixture
def relay_to(site):
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(closing(Relay(server.port)))
        site.mend()  # while the relays are there, so that nothing is left hanging on them


def test_a_leader_cut_from_the_broker_makes_way_and_later_stands_by(site, relay_to):
    sale, relay = site.open_sale(units=3), relay_to(site.artemis)
    leader = site.replace_leader(BROKER_URL=relay.in_place_of_target(site.artemis.url))
    standby = site.start_standby()

    relay.cut()

    site.assert_decided_in_turn(sale, site.accept(sale, range(5)), winners=3)
    assert site.leader_pid() == standby.popen.pid
    assert "the command queue is out of reach" in site.logged(leader)
    relay.mend()
    eventually(lambda: "Standing by" in site.logged(leader))


def test_a_leader_whose_database_goes_silent_lets_go_of_lock_and_queue(site, relay_to):
    sale, relay = site.open_sale(units=3), relay_to(site.postgres)
    leader = site.replace_leader(DATABASE_URL=relay.in_place_of_target(site.postgres.url()))
    standby = site.start_standby()

    relay.cut()

    site.assert_decided_in_turn(sale, site.accept(sale, range(5)), winners=3)
    assert site.leader_pid() == standby.popen.pid
    eventually(lambda: "The database has not answered in 10 s" in site.logged(leader))


def test_every_process_recovers_by_itself_when_its_database_connections_are_swallowed(
    site, relay_to, request
):
    sale, relay = site.open_sale(units=10), relay_to(site.postgres)
    doomed = {"Authorization": f"Bearer {site.manage('api_key', 'create', 'x').stdout.strip()}"}
    url = relay.in_place_of_target(site.postgres.url())
    leader = site.replace_leader(DATABASE_URL=url)
    with site.configured(DATABASE_URL=url):
        web = site.start_web()
    with site.configured(DATABASE_URL=url, PGAPPNAME="deliver"):
        deliver = site.spawn("deliver", "deliver")
    request.addfinalizer(deliver.kill)

    def buy_with_doomed_key():
        order = {"sku": "42", "buyer": "a"}
        headers = doomed | {"Idempotency-Key": "k"}
        return site.api("POST", f"sales/{sale}/orders", 1, json=order, headers=headers)

    assert buy_with_doomed_key().is_success
    assert site.api("GET", "orders", node=1).is_success  # the full lane now has a connection
    eventually(lambda: site.query(DELIVER_AT_WORK))

    relay.swallow_open_connections()
    site.query("UPDATE accounts_apikey SET revoked_at = now() WHERE name = 'x'")

    assert site.api("GET", "orders", node=1).is_success
    eventually(lambda: buy_with_doomed_key().status_code == 401)
    eventually(lambda: site.place(sale, "42", "b", key="k", node=1).json()["status"] == "confirmed")
    for process in (web, leader, deliver):
        eventually(lambda process=process: "The database has not answered" in site.logged(process))
    eventually(lambda: "is available again" in site.logged(deliver))
