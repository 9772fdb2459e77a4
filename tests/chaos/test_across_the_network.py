"""The short form of `make chaos ARGS="--only network"`."""

import pytest

from tests.chaos.network.faults import EACH_KIND
from tests.chaos.network.run import Options
from tests.chaos.network.sandbox import missing_for_sandbox, run_in_sandbox
from tests.chaos.test_chaos import OUTCOMES


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_promises_hold_through_each_kind_of_network_fault(services_installed, tmp_path):
    if missing := missing_for_sandbox():
        pytest.skip(f"needs {', '.join(missing)}")
    options = Options(1, len(EACH_KIND), 5000, EACH_KIND, orders_per_second=200)

    report = run_in_sandbox(tmp_path, options)

    assert report.violations == []
    assert report.faults.keys() == set(EACH_KIND)
    assert report.outcomes.keys() >= OUTCOMES
    logs = "".join(path.read_text(errors="replace") for path in tmp_path.glob("*.log"))
    assert "promoted self to leader" in logs  # Patroni
    assert all("is now active" in (tmp_path / f"artemis-{n}.log").read_text() for n in (0, 1))
    assert "s from the database's, which is used" in logs
