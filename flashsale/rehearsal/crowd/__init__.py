"""Made-up buyers on real HTTP and websockets, for rehearsals, chaos runs and benchmarks."""

from flashsale.rehearsal.crowd.buyers import Customer, Shopper
from flashsale.rehearsal.crowd.client import Crowd, CrowdError, in_parallel
from flashsale.rehearsal.crowd.history import History, Sighting, Wish, percentile
from flashsale.rehearsal.crowd.watcher import Watcher, watching

__all__ = [
    "Crowd",
    "CrowdError",
    "Customer",
    "History",
    "Shopper",
    "Sighting",
    "Watcher",
    "Wish",
    "in_parallel",
    "percentile",
    "watching",
]
