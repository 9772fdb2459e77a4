"""A worker's copy of the revocations, so that a token is checked with no query."""

from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from flashsale.db import clock


class Entry(NamedTuple):
    id: int
    buyer: str
    sign_in: str
    expires: float  # in seconds since 1970


class Revoked(OrderedDict[str, float]):
    """Sign-ins and buyers, each with the time when it can be forgotten; the earliest first."""

    def __init__(self) -> None:
        super().__init__()
        self.last_id = 0
        self.listeners: list[Callable[[set[str]], None]] = []  # told the buyers concerned

    def add(self, entries: list[Entry]) -> None:
        for entry in entries:
            self.last_id = entry.id
            for subject in filter(None, (entry.buyer, entry.sign_in)):
                self[subject] = entry.expires
                self.move_to_end(subject)
        while self and next(iter(self.values())) < clock.timestamp():
            self.popitem(last=False)
        if entries:
            for listener in self.listeners:
                listener({entry.buyer for entry in entries})


revoked = Revoked()
