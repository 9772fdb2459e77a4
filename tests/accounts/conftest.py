import pytest
from asgiref.sync import sync_to_async

from flashsale.accounts import challenges, sessions
from flashsale.accounts.callers import keyring
from flashsale.accounts.revoked import revoked
from flashsale.accounts.signin import asking, codes, throwaway, views
from flashsale.storefront import guests
from flashsale.web.batching import Batcher


@pytest.fixture
def in_process(db, monkeypatch, settings):
    """For `Browser`: a worker that never rests, and whose queries see the test's transaction."""

    async def in_database(query, *arguments):
        return await sync_to_async(query)(*arguments)

    async def recheck():
        keyring.apply(await in_database(keyring.fetch))

    monkeypatch.setattr("flashsale.web.batching.in_database", in_database)
    monkeypatch.setattr(keyring, "recheck", recheck)
    monkeypatch.setattr(keyring, "poll_seconds", 0)
    monkeypatch.setattr(views, "_network_rates", [])
    monkeypatch.setattr(challenges, "demand", challenges.Demand())
    settings.CHALLENGE = "off"
    for module in (sessions, asking, codes, throwaway, challenges, guests):
        for batcher in vars(module).values():
            if isinstance(batcher, Batcher):
                monkeypatch.setattr(batcher, "_rest_seconds", 0)
    yield
    revoked.clear()
    revoked.last_id = 0
