"""Commands on their way into the book: decided now, deferred behind their sale, or parked."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from orders.messages import Command
from sequencer.book import commands as rules
from sequencer.book.batch import TURN_ORDERS, Batch
from sequencer.chores import Chore
from sequencer.parking import park_commands, park_orphans
from sequencer.store import deferring
from sequencer.store.adopting import adopt_guests
from sequencer.store.loader import Loader
from sequencer.store.preparing import prepare


class Search(NamedTuple):
    """For the one command that the database refuses, among a sale's next deferred ones."""

    among: int
    refusal: Exception


class Decider:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._book = loader.book
        self._deferring: set[int] = set()  # the sales that have deferred commands
        self._last_turn_size = 0
        self._searches: dict[int, Search] = {}  # by sale

    def find_deferred(self) -> None:
        self._deferring = deferring.deferring_sales()
        self._loader.load_sales(self._deferring - {deferring.NO_SALE})
        for sale in self._book.sales.values():
            sale.has_deferred = sale.id in self._deferring

    def decide(self, commands: list[Command], batch: Batch) -> None:
        commands = park_orphans(self._loader, commands)
        if self._deferring:
            by_sale = self._with_sales(commands)
            deferring.store([each for each in by_sale if each[0] in self._deferring])
            commands = [command for sale_id, command in by_sale if sale_id not in self._deferring]
        self._run(commands, batch)

    def defer(self, commands: list[Command], batch: Batch) -> None:
        """For commands that failed together. Each sale then tries its own."""
        deferring.store(self._with_sales(park_orphans(self._loader, commands)))
        self.find_deferred()

    def chores(self) -> Iterator[Chore]:
        for sale_id in self._deferring:
            work, narrow = partial(self._take_turn, sale_id), partial(self._narrow, sale_id)
            yield Chore("the deferred commands", sale_id, work, on_bad_command=narrow)

    def _take_turn(self, sale_id: int, batch: Batch) -> None:
        search = self._searches.pop(sale_id, None)
        if search and search.among == 1:
            park_commands(deferring.take(sale_id, 1), search.refusal)
        else:
            # The first half: if it fails the search goes on there, and if not, begins anew.
            commands = deferring.take(sale_id, search.among // 2 if search else TURN_ORDERS)
            self._last_turn_size = len(commands)
            self._run(park_orphans(self._loader, commands), batch)
        if not deferring.are_left(sale_id):
            self.find_deferred()

    def _narrow(self, sale_id: int, refusal: Exception) -> None:
        self._searches[sale_id] = Search(self._last_turn_size, refusal)

    def _run(self, commands: list[Command], batch: Batch) -> None:
        commands = adopt_guests(self._loader, batch, commands)
        prepare(self._loader, batch, commands)
        rules.run(batch, commands)

    def _with_sales(self, commands: list[Command]) -> list[tuple[int, Command]]:
        return list(zip(deferring.sales_of(self._book, commands), commands, strict=True))
