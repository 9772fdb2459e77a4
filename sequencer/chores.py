"""What the sequencer does besides commands: stock changes, draws, expiry, orders that waited.

Each is done a turn at a time, between batches, and all that it needs to go on is in the database.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from math import ceil
from typing import NamedTuple

from django.db.models import F, QuerySet

from inventory import models as inventory
from orders import models
from orders.messages import Status
from sequencer.book import commands, waiting
from sequencer.book.batch import HELD, Batch
from sequencer.book.holds import expire
from sequencer.book.placing import decide_in_turn, has_lost_the_draw
from sequencer.book.state import NEVER, Order, Sale
from sequencer.store.loader import Loader
from sequencer.store.loading import load_claims, load_orders
from sequencer.store.restocking import Restock


class Chore(NamedTuple):
    name: str
    work: Callable[[Batch], None]


class Chores:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._book = loader.book
        self._restocks: dict[int, Restock] = {}  # the oldest unfinished change of each sale
        self._next_expiry = NEVER  # no hold ends before this

    def reload(self) -> None:
        """For after merchants have changed something."""
        unfinished = inventory.StockChange.objects.filter(finished_at=None)
        oldest: dict[int, Restock] = {}
        for change in sorted(unfinished, key=lambda change: change.pk):
            begun = self._restocks.get(change.sale_id)
            restock = begun if begun and begun.change.pk == change.pk else Restock(change)
            oldest.setdefault(change.sale_id, restock)
        self._restocks = oldest
        for sale in self._book.sales.values():
            sale.restocking = sale.id in oldest and oldest[sale.id].is_under_way
        self._find_next_expiry()

    def note(self, batch: Batch) -> None:
        deadlines = (order.expires_at for order in batch.changed.values() if order.status is HELD)
        self._next_expiry = min(self._next_expiry, min(filter(None, deadlines), default=NEVER))

    def next_deadline(self) -> datetime:
        expiry = self._next_expiry if self._next_expiry > self._book.clock else NEVER
        return min(expiry, commands.next_deadline(self._book))

    def due(self) -> Iterator[Chore]:
        drawing = self._drawing()
        for sale_id, restock in self._restocks.items():
            if sale_id not in drawing:
                yield Chore(f"stock change {restock.change.pk}", partial(self._restock, restock))
        if self._next_expiry <= self._book.clock:
            yield Chore("expiry", self._expire)
        for sale in self._book.sales.values():
            if sale.unserved and not sale.is_suspended:
                yield Chore(f"waiting lists of sale {sale.id}", partial(waiting.serve, sale=sale))
            elif sale.has_entries and sale.terms.archived:
                yield Chore(f"entries of sale {sale.id}", partial(self._dismiss_entries, sale))
            elif commands.draw_is_due(self._book, sale):
                # Stock that was asked for before the draw belongs in it.
                if sale.drawn or sale.id not in self._restocks:
                    yield Chore(f"the draw of sale {sale.id}", partial(self._draw, sale))
            elif commands.pending_can_go(sale):
                yield Chore(f"orders of sale {sale.id}", partial(self._decide_pending, sale))

    def _drawing(self) -> list[int]:
        """These sales' expiries and stock changes wait until their draws are over.

        Units that came in halfway would pass over the luckier entries, which have already lost.
        """
        book = self._book
        return [sale.id for sale in book.sales.values() if commands.is_drawing(book, sale)]

    def _restock(self, restock: Restock, batch: Batch) -> None:
        restock.take_turn()
        if sale := self._book.sales.get(restock.change.sale_id):
            sale.restocking = restock.is_under_way
        if restock.is_finished:
            self.reload()

    def _expire(self, batch: Batch) -> None:
        holds, clock = self._holds(), self._book.clock
        most = ceil(batch.turn_left / 2)  # the other half is for those who get the units
        due = load_orders(self._loader, holds.filter(expires_at__lte=clock)[:most])
        batch.turn_left -= len(due)
        for order in due:
            expire(batch, order)
        if len(due) < most:
            self._next_expiry = _first_deadline(holds.filter(expires_at__gt=clock))
        commands.serve_lines(batch)

    def _holds(self) -> QuerySet[models.Order]:
        held = models.Order.objects.with_variant().filter(status=Status.HELD.value)
        return held.exclude(sale__in=self._drawing()).order_by("expires_at")

    def _find_next_expiry(self) -> None:
        self._next_expiry = _first_deadline(self._holds())

    def _draw(self, sale: Sale, batch: Batch) -> None:
        if not sale.drawn:
            # Only on the terms that we know: the merchant may be moving the opening right now.
            unchanged = inventory.Sale.objects.filter(pk=sale.id, revision=sale.revision)
            if not unchanged.update(drawn_at=batch.now, revision=F("revision") + 1):
                return
            sale.drawn = True
        # From where the last turn ended: the index keeps decided entries until it is vacuumed.
        entries = _stored(sale, Status.ENTERED).filter(draw_rank__gte=sale.drawn_to)
        following = self._decide(batch, sale, entries.order_by("draw_rank", "id"))
        sale.has_entries = following is not None
        if following:
            sale.drawn_to = following.draw_rank or 0
        else:
            self._find_next_expiry()

    def _dismiss_entries(self, sale: Sale, batch: Batch) -> None:
        # Not by rank: the sale may come back, and positions would give away who is lucky.
        entries = _stored(sale, Status.ENTERED).order_by("change")
        sale.has_entries = self._decide(batch, sale, entries) is not None

    def _decide_pending(self, sale: Sale, batch: Batch) -> None:
        pending = _stored(sale, Status.PENDING).order_by("change")
        sale.has_pending = self._decide(batch, sale, pending) is not None

    def _decide(self, batch: Batch, sale: Sale, queue: QuerySet[models.Order]) -> Order | None:
        """Decides a turn's worth of stored orders, and returns the one that is next."""
        orders = load_orders(self._loader, queue[: batch.turn_left + 1])
        following = orders.pop() if len(orders) > batch.turn_left else None
        if sale.terms.has_limits:
            load_claims(batch, (order.buyer for order in orders if not has_lost_the_draw(order)))
        for order in orders:
            decide_in_turn(batch, order)
        return following


def _first_deadline(holds: QuerySet[models.Order]) -> datetime:
    return holds.values_list("expires_at", flat=True).first() or NEVER


def _stored(sale: Sale, status: Status) -> QuerySet[models.Order]:
    return models.Order.objects.filter(sale_id=sale.id, status=status.value)
