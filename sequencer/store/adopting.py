"""Giving a guest's orders to the account as which they have signed in.

It is done ahead of the batch's other commands, so that the book meets one buyer and not two.
"""

from collections import Counter

from msgspec.structs import replace

from flashsale.db.bulk import insert_rows, update_rows
from orders import models
from orders.buyers import select_orders_of
from orders.messages import Adopt, Command, PlaceOrder
from sequencer.book.batch import PENDING, Batch
from sequencer.book.state import Order
from sequencer.store.loader import Loader

# Each one adds to the cost of finding the account's orders.
MAX_GUESTS_PER_ACCOUNT = 100
MAX_ORDERS_PER_GUEST = 500

_MOST_WORTH_KEEPING = f"""
    SELECT CAST(id AS text) FROM (
        SELECT id, ROW_NUMBER() OVER (
            PARTITION BY buyer ORDER BY status = 'refused', change DESC
        ) AS number
        FROM theirs
    ) AS ranked
    WHERE number <= {MAX_ORDERS_PER_GUEST}
"""


def adopt_guests(loader: Loader, batch: Batch, commands: list[Command]) -> list[Command]:
    """Returns the commands, with those of adopted guests in their accounts' names."""
    wanted = {each.guest: each.account for each in commands if isinstance(each, Adopt)}
    if not wanted:
        return commands
    order_ids = [order_id for (order_id,) in select_orders_of(wanted, _MOST_WORTH_KEEPING)]
    orders = loader.load_orders(models.Order.objects.filter(id__among=order_ids))
    new_orders = [command for command in commands if isinstance(command, PlaceOrder)]
    with_orders = {order.buyer for order in orders} | {order.buyer for order in new_orders}
    accounts = _record({guest: wanted[guest] for guest in wanted if guest in with_orders})
    _hand_over(batch, [order for order in orders if order.buyer in accounts], accounts)
    return [
        replace(command, buyer=accounts[command.buyer])
        if isinstance(command, PlaceOrder) and command.buyer in accounts
        else command
        for command in commands
    ]


def _record(wanted: dict[str, str]) -> dict[str, str]:
    """The account of each guest that is adopted, now or by an earlier delivery of the command."""
    earlier = models.Adoption.objects.filter(account__among=set(wanted.values()))
    known = set(earlier.values_list("guest", "account"))
    guests_of = Counter(account for _, account in known)
    new = [
        (guest, account)
        for guest, account in wanted.items()
        if (guest, account) not in known and guests_of[account] < MAX_GUESTS_PER_ACCOUNT
    ]
    insert_rows(models.Adoption, ("guest", "account"), new)
    return dict(wanted.items() & known.union(new))


def _hand_over(batch: Batch, orders: list[Order], accounts: dict[str, str]) -> None:
    for order in orders:
        if order.status is not PENDING:  # whose change number is its turn
            batch.touch(order)
        order.buyer = accounts[order.buyer]
    update_rows(models.Order, ("buyer",), [(order.id, order.buyer) for order in orders])
