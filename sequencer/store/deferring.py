"""Keeping a troubled sale's commands in their order, so that the queue can move on."""

from collections.abc import Sequence

from flashsale.db.bulk import delete_rows, insert_rows
from orders.ids import is_hex_id
from orders.messages import Amend, Command, PlaceOrder, Tick, decode_command, encode
from orders.models import Order
from sequencer.book.state import Book
from sequencer.models import DeferredCommand

NO_SALE = 0


def deferring_sales() -> set[int]:
    return set(DeferredCommand.objects.values_list("sale_id", flat=True).distinct())


def sales_of(book: Book, commands: Sequence[Command]) -> list[int]:
    """For each command. The variants that new orders name must be in the book."""
    amended = {command.order_id for command in commands if isinstance(command, Amend)}
    by_order = _sales_of_orders({order_id for order_id in amended if is_hex_id(order_id)})
    sales = []
    for command in commands:
        if isinstance(command, PlaceOrder):
            sales.append(book.variants[command.variant_id].sale.id)
            by_order.setdefault(command.id, sales[-1])
        elif isinstance(command, Amend):
            sales.append(by_order.get(command.order_id, NO_SALE))
        else:
            sales.append(NO_SALE)
    return sales


def store(commands: Sequence[tuple[int, Command]]) -> None:
    """Takes each with its sale."""
    rows = []
    for sale_id, command in commands:
        # Whatever else is wrong with a command, nothing may keep it from being stored here.
        order_id = command.id if isinstance(command, PlaceOrder) and is_hex_id(command.id) else ""
        rows.append((sale_id, order_id, encode(command).decode()))
    insert_rows(DeferredCommand, ("sale_id", "order_id", "body"), rows)


def take(sale_id: int, most: int) -> list[Command]:
    """Removes the sale's oldest, and returns them. Decide them in the same transaction."""
    oldest = DeferredCommand.objects.filter(sale_id=sale_id).order_by("id")[:most]
    bodies = dict(oldest.values_list("id", "body"))
    delete_rows(DeferredCommand, list(bodies))
    commands = map(decode_command, bodies.values())
    return [command for command in commands if not isinstance(command, Tick)]


def are_left(sale_id: int) -> bool:
    return DeferredCommand.objects.filter(sale_id=sale_id).exists()


def _sales_of_orders(order_ids: set[str]) -> dict[str, int]:
    if not order_ids:
        return {}
    deferred = DeferredCommand.objects.filter(order_id__among=order_ids)
    stored = Order.objects.filter(id__among=order_ids)
    return dict(
        [*deferred.values_list("order_id", "sale_id"), *stored.values_list("id", "sale_id")]
    )
