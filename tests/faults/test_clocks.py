"""A machine whose clock is wrong decides by the database's."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.faults.clocks import FakeClock
from tests.faults.site import require
from tests.support.services import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def slow_by(tmp_path):
    require("faketime")
    return lambda seconds: FakeClock(tmp_path / "clock", -seconds).environment


def assert_skew_is_shown(site, process, name, seconds):
    eventually(lambda: round(site.metrics()[f"clock_skew_seconds:{name}"]) == seconds)
    assert f"clock is -{seconds}.0 s from the database's" in site.logged(process)


def test_a_web_node_that_is_slow_sells_from_no_paused_or_closed_sale(site, slow_by):
    with site.configured(**slow_by(120)):
        web = site.start_web()
    paused, closed = site.open_sale(units=5), site.open_sale(units=5)
    assert site.place(paused, "42", "a", node=1).json()["status"] == "confirmed"

    site.api("PATCH", f"sales/{paused}", json={"paused": True}).raise_for_status()
    closing = {"closes_at": datetime.now(UTC).isoformat()}
    site.api("PATCH", f"sales/{closed}", json=closing).raise_for_status()

    assert site.place(paused, "42", "b", node=1).json()["reason"] == "paused"
    assert site.place(closed, "42", "b", node=1).json()["reason"] == "closed"
    assert_skew_is_shown(site, web, "worker", 120)
    web.stop()


def test_a_sequencer_that_is_slow_refuses_no_open_sale(site, slow_by):
    leader = site.replace_leader(**slow_by(30))
    just_now = datetime.now(UTC) - timedelta(seconds=1)
    sale = site.create_sale({"42": 1}, opens_at=just_now.isoformat())

    assert site.place(sale, "42", "a").json()["status"] == "confirmed"
    assert_skew_is_shown(site, leader, "leader", 30)
    leader.stop()
