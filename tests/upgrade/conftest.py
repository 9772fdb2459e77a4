import pytest

from tests.upgrade.shop import UpgradedShop


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def upgraded(request, tmp_path_factory):
    """Running, and shared: a test changes only sales and shoppers that no other test reads."""
    if request.param == "postgresql":
        request.getfixturevalue("services_installed")
    with UpgradedShop(tmp_path_factory.mktemp("upgraded"), request.param) as shop:
        yield shop.start()
