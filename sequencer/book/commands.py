"""Running a batch of commands."""

from collections.abc import Iterable

from orders.messages import Amend, Command, PlaceOrder
from sequencer.book import waiting
from sequencer.book.batch import Batch
from sequencer.book.holds import amend
from sequencer.book.placing import decide_new


def run(batch: Batch, commands: Iterable[Command]) -> None:
    for command in commands:
        if isinstance(command, PlaceOrder):
            decide_new(batch, command)
        elif isinstance(command, Amend):
            amend(batch, command)
    waiting.serve_where_stock_moved(batch)
