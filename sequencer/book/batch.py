"""One transaction's working set, and the one place where orders move stock."""

from dataclasses import dataclass, field
from datetime import datetime

from orders.messages import Amend, Reason, Status
from sequencer.book.state import Book, Order, Sale, Variant, WaitingList

# Looking a member up on its enum takes as long as a tenth of a decision.
CONFIRMED, HELD, WAITING = Status.CONFIRMED, Status.HELD, Status.WAITING
ENTERED, PENDING, REFUSED = Status.ENTERED, Status.PENDING, Status.REFUSED
COUNTED = frozenset({CONFIRMED, HELD, WAITING})  # towards a buyer's limits

# How many orders one batch moves on its own account, so that other sales soon get their turn.
# More than a batch of commands brings, or orders left pending under load would never catch up.
TURN_ORDERS = 4000


@dataclass(slots=True)
class Batch:
    book: Book
    now: datetime

    # Loaded beforehand, for the commands in hand.
    seen_ids: set[str] = field(default_factory=set)  # of stored orders and amendments
    orders: dict[str, Order] = field(default_factory=dict)
    product_claims: dict[tuple[str, int], int] = field(default_factory=dict)  # by buyer, product
    sale_claims: dict[tuple[str, int], int] = field(default_factory=dict)  # by buyer, sale
    entries: set[tuple[str, int]] = field(default_factory=set)  # buyer, product
    invited: set[tuple[str, int]] = field(default_factory=set)  # buyer, sale

    # To be committed.
    changed: dict[str, Order] = field(default_factory=dict)
    changed_stock: dict[int, Variant] = field(default_factory=dict)
    amendments: list[tuple[Amend, bool]] = field(default_factory=list)

    turn_left: int = TURN_ORDERS

    def sale_ids(self) -> set[int]:
        return {order.variant.sale.id for order in self.changed.values()}

    def move(self, order: Order, status: Status, reason: Reason | None = None) -> None:
        self.changed[order.id] = order
        if order.status is not PENDING:
            self._count(order, order.status, -order.quantity)
        if status is not REFUSED:
            self._count(order, status, order.quantity)
        order.status = status
        order.reason = reason
        order.version += 1

    def touch(self, order: Order) -> None:
        """Records a change that leaves the status as it is."""
        order.version += 1
        self.changed[order.id] = order

    def claim(self, buyer: str, sale: Sale, product_id: int, units: int) -> None:
        claims, key = self.product_claims, (buyer, product_id)
        claims[key] = claims.get(key, 0) + units
        if sale.terms.sale_limit_per_buyer is not None:
            claims, key = self.sale_claims, (buyer, sale.id)
            claims[key] = claims.get(key, 0) + units

    def is_invited(self, order: Order) -> bool:
        return (order.buyer, order.variant.sale.id) in self.invited

    def is_over_limit(self, order: Order) -> bool:
        variant = order.variant
        terms = variant.sale.terms
        if (limit := terms.limit_per_buyer) is not None:
            claimed = self.product_claims.get((order.buyer, variant.product_id), 0)
            if claimed + order.quantity > limit:
                return True
        if (limit := terms.sale_limit_per_buyer) is not None:
            return self.sale_claims.get((order.buyer, variant.sale.id), 0) + order.quantity > limit
        return False

    def _count(self, order: Order, status: Status, units: int) -> None:
        """Adds what an order in this status takes up, or with negative units gives it back."""
        variant = order.variant
        sale = variant.sale
        if status in COUNTED:
            self.claim(order.buyer, sale, variant.product_id, units)
        if status is CONFIRMED or status is HELD:
            variant.available -= units
            if status is HELD:
                variant.held += units
            else:
                variant.sold += units
            self.changed_stock[variant.id] = variant
            if variant.id in sale.waiting_lists:
                sale.unserved[variant.id] = variant
        elif status is WAITING:
            if units > 0:
                join_waiting_list(order)
            else:
                leave_waiting_list(order)
        elif status is ENTERED:
            if units > 0:
                self.entries.add((order.buyer, variant.product_id))
            else:
                self.entries.discard((order.buyer, variant.product_id))


def join_waiting_list(order: Order) -> None:
    variant = order.variant
    lists = variant.sale.waiting_lists
    if variant.id not in lists:
        lists[variant.id] = WaitingList(variant)
    lists[variant.id].append(order)


def leave_waiting_list(order: Order) -> None:
    variant = order.variant
    lists = variant.sale.waiting_lists
    lists[variant.id].remove(order)
    if not lists[variant.id].length:
        del lists[variant.id]
