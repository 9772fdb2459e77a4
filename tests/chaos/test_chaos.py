"""The short form of `make chaos`."""

import pytest

from tests.chaos.faults import BROKERED_FAULTS, plan_faults
from tests.chaos.run import run_chaos

# The load means little unless orders end in all of these ways.
OUTCOMES = {"confirmed", "sold_out", "over_limit", "waiting", "expired", "cancelled", "refund_due"}


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_the_promises_hold_through_each_kind_of_fault(services_installed, tmp_path):
    report = run_chaos(tmp_path, brokered=True, seed=1, faults=len(BROKERED_FAULTS), orders=10_000)

    assert report.violations == []
    assert report.faults.keys() == set(BROKERED_FAULTS)
    assert report.outcomes.keys() >= OUTCOMES
    assert report.retries > 0


def test_embedded_keeps_the_promises_through_kill_9(tmp_path):
    report = run_chaos(tmp_path, brokered=False, seed=1, faults=2, orders=3000)

    assert report.violations == []
    assert report.faults == {("kill", "worker"): 2}
    assert report.outcomes.keys() >= OUTCOMES
    assert report.retries > 0


def test_a_seed_gives_the_same_faults_each_time():
    first, again, other = (plan_faults(seed, 100, BROKERED_FAULTS) for seed in (1, 1, 2))

    assert first == again != other
    assert len(first) == 100
