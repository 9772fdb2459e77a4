"""Who hears of what inside a worker."""

from flashsale.accounts.revoked import revoked
from inventory.catalogue import catalogue
from orders.messages import Results
from orders.sockets.buyers import followers
from orders.sockets.consumers import recheck_tokens
from orders.sockets.stock import audiences
from orders.worker import amendments
from orders.worker.feed import feed
from orders.worker.intake import intake
from orders.worker.results import results


def connect_listeners() -> None:
    feed.listeners = [
        intake.note,
        _note_levels,
        results.note,
        amendments.note_answers,
        followers.note,
    ]
    catalogue.listeners = [audiences.note_update]
    revoked.listeners = [recheck_tokens]


def _note_levels(batch: Results) -> None:
    for slug, levels in batch.levels.items():
        catalogue.note_levels(slug, levels)
