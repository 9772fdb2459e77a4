import os
import sys
import threading

import pytest

from orders.transport import get_transport
from sequencer.service import Service
from tests.support.deployment import Deployment
from tests.support.services import missing_programs
from tests.support.writer import Writer

SHARE_SERVERS = {"faults", "payments", "transport", "upgrade"}


def pytest_configure():
    """Makes the many processes of a test run start sooner. Benchmarks do not come through here."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    os.environ["JDK_JAVA_OPTIONS"] = (
        "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps tests that share servers in one process, which then starts those just once."""
    for item in items:
        package = item.path.parent.name
        is_shared = package in SHARE_SERVERS and not item.get_closest_marker("slow")
        group = package if is_shared else f"{package}/{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must have all that the tests need, but: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def services_installed():
    if missing := missing_programs():
        pytest.skip(f"needs PostgreSQL and Artemis; not installed: {', '.join(missing)}")


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    """One `serve` on SQLite. Tests share it, each with sales of its own."""
    with Deployment(tmp_path_factory.mktemp("embedded"), brokered=False) as deployment:
        yield deployment.start()


@pytest.fixture(scope="session")
def brokered(services_installed, tmp_path_factory):
    """Two workers and a sequencer on Artemis and PostgreSQL. Shared likewise."""
    with Deployment(tmp_path_factory.mktemp("brokered"), brokered=True) as deployment:
        yield deployment.start(nodes=2)


@pytest.fixture(params=["embedded", "brokered"])
def shop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def writer(db):
    return Writer()


@pytest.fixture
def running_sequencer(transactional_db):
    """An embedded sequencer on a thread, for views and commands that wait for one."""
    get_transport.cache_clear()
    service = Service(get_transport())
    thread = threading.Thread(target=service.run)
    thread.start()
    assert service.leading.wait(60)
    yield service
    service.stop()
    thread.join()
