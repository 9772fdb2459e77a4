"""What the sequencer does besides commands: stock changes, draws, expiry, orders that waited.

Each concerns one sale and is done a turn at a time, between batches. All that it needs to go on is
in the database.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from django.db.models import F, QuerySet

from inventory import models as inventory
from orders import models
from orders.messages import Status
from sequencer.book import deadlines, waiting
from sequencer.book.batch import Batch
from sequencer.book.holds import expire
from sequencer.book.placing import decide_in_turn, has_lost_the_draw
from sequencer.book.state import Order, Sale
from sequencer.store.deferring import NO_SALE
from sequencer.store.loader import Loader, first_deadline, stored_holds, stored_orders
from sequencer.store.preparing import load_claims
from sequencer.store.restocking import Restock


class Chore(NamedTuple):
    subject: str
    sale_id: int
    work: Callable[[Batch], None]
    on_bad_command: Callable[[Exception], None] | None = None  # in place of being put off

    def __str__(self) -> str:
        return self.subject if self.sale_id == NO_SALE else f"{self.subject} of sale {self.sale_id}"


class Chores:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._book = loader.book
        self._restocks: dict[int, Restock] = {}  # each sale's oldest unfinished stock change

    def find_stock_changes(self, *, forgetting: Collection[int] = ()) -> None:
        """Those under way go on where they were, except in the sales that it is to forget."""
        under_way = {
            restock.stock_change.pk: restock
            for sale_id, restock in self._restocks.items()
            if sale_id not in forgetting
        }
        unfinished = inventory.StockChange.objects.filter(finished_at=None)
        self._restocks = {}
        for stock_change in sorted(unfinished, key=attrgetter("pk")):
            restock = under_way.get(stock_change.pk) or Restock(stock_change)
            self._restocks.setdefault(stock_change.sale_id, restock)
        for sale in self._book.sales.values():
            sale.restocking = sale.id in self._restocks and self._restocks[sale.id].is_under_way

    def due(self) -> Iterator[Chore]:
        # Stock changes and expiries wait for a draw, so that its length does not change who wins.
        book = self._book
        for sale_id, restock in self._restocks.items():
            sale = book.sales.get(sale_id)
            if sale is None or not deadlines.is_drawing(book, sale):
                yield Chore("the stock change", sale_id, partial(self._restock, restock))
        for sale in book.sales.values():
            if deadlines.expiry_is_due(book, sale):
                yield Chore("the expiries", sale.id, partial(self._expire, sale))
            if chore := self._first_claim_on_stock(sale):
                yield chore

    def _first_claim_on_stock(self, sale: Sale) -> Chore | None:
        if sale.unserved and not sale.is_suspended:
            return Chore("the waiting lists", sale.id, partial(waiting.serve, sale=sale))
        if sale.has_entries and sale.terms.archived:
            return Chore("the entries", sale.id, partial(self._dismiss_entries, sale))
        if deadlines.draw_is_due(self._book, sale):
            if not sale.drawn and sale.id in self._restocks:
                return None  # stock that was asked for before the draw belongs in it
            return Chore("the draw", sale.id, partial(self._draw, sale))
        if deadlines.pending_can_go(sale):
            return Chore("the pending orders", sale.id, partial(self._decide_pending, sale))
        return None

    def _restock(self, restock: Restock, batch: Batch) -> None:
        restock.take_turn()
        if sale := self._book.sales.get(restock.stock_change.sale_id):
            sale.restocking = restock.is_under_way
        if restock.is_finished:
            self.find_stock_changes()

    def _expire(self, sale: Sale, batch: Batch) -> None:
        holds, clock = stored_holds(sale.id), self._book.clock
        most = ceil(batch.turn_left / 2)  # the other half is for those who get the units
        due = self._loader.load_first(holds.filter(expires_at__lte=clock), most)
        batch.turn_left -= len(due)
        for order in due:
            expire(batch, order)
        if len(due) < most:
            sale.next_expiry = first_deadline(holds.filter(expires_at__gt=clock))
        waiting.serve_where_stock_moved(batch)

    def _draw(self, sale: Sale, batch: Batch) -> None:
        if not sale.drawn:
            # Only on the terms that we know: the merchant may be moving the opening right now.
            unchanged = inventory.Sale.objects.filter(pk=sale.id, revision=sale.revision)
            if not unchanged.update(drawn_at=batch.now, revision=F("revision") + 1):
                return
            sale.drawn = True
        # From where the last turn ended: the index keeps decided entries until it is vacuumed.
        entries = stored_orders(sale.id, Status.ENTERED).filter(draw_rank__gte=sale.drawn_to)
        following = self._decide(batch, sale, entries.order_by("draw_rank", "id"))
        sale.has_entries = following is not None
        if following:
            sale.drawn_to = following.draw_rank or 0

    def _dismiss_entries(self, sale: Sale, batch: Batch) -> None:
        # Not by rank: the sale may come back, and positions would give away who is lucky.
        entries = stored_orders(sale.id, Status.ENTERED).order_by("change")
        sale.has_entries = self._decide(batch, sale, entries) is not None

    def _decide_pending(self, sale: Sale, batch: Batch) -> None:
        pending = stored_orders(sale.id, Status.PENDING).order_by("change")
        sale.has_pending = self._decide(batch, sale, pending) is not None

    def _decide(self, batch: Batch, sale: Sale, queue: QuerySet[models.Order]) -> Order | None:
        """Decides a turn's worth of stored orders, and returns the one that is next."""
        orders = self._loader.load_first(queue, batch.turn_left + 1)
        following = orders.pop() if len(orders) > batch.turn_left else None
        if sale.terms.has_limits:
            hopeful = {order.buyer for order in orders if not has_lost_the_draw(order)}
            load_claims(batch, [models.claim_key(sale.id, buyer) for buyer in hopeful])
        for order in orders:
            decide_in_turn(batch, order)
        return following
