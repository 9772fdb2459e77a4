"""Keeping the book's blocked buyers up to date, and ending their entries and waits."""

from collections.abc import Iterator

from flashsale.accounts.blocks import blocked_buyers, blocks_stamp
from orders import models
from orders.buyers import select_orders_of
from sequencer.book.batch import Batch
from sequencer.book.placing import void_if_blocked
from sequencer.chores import Chore
from sequencer.store.deferring import NO_SALE
from sequencer.store.loader import Loader

BUYERS_PER_TURN = 2000

_UNDECIDED = "SELECT CAST(id AS text) FROM theirs WHERE status IN ('entered', 'waiting') LIMIT {}"


class Blocker:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._stamp: object = None
        self._unchecked: list[str] = []  # blocked buyers who may still have such orders

    def refresh(self) -> None:
        stamp, book = blocks_stamp(), self._loader.book
        if stamp != self._stamp:
            blocked = blocked_buyers()
            self._unchecked += blocked - book.blocked
            book.blocked, self._stamp = blocked, stamp

    def chores(self) -> Iterator[Chore]:
        if self._unchecked:
            yield Chore("the blocked buyers' orders", NO_SALE, self._take_turn)

    def _take_turn(self, batch: Batch) -> None:
        """Buyers leave the list in a turn that finds nothing, so one that fails forgets nobody."""
        buyers = [
            buyer for buyer in self._unchecked[-BUYERS_PER_TURN:] if buyer in batch.book.blocked
        ]
        found = select_orders_of(buyers, _UNDECIDED.format(batch.turn_left))
        if not found:
            del self._unchecked[-BUYERS_PER_TURN:]
            return
        orders = models.Order.objects.filter(id__among=[order_id for (order_id,) in found])
        for order in self._loader.load_orders(orders):
            void_if_blocked(batch, order)
