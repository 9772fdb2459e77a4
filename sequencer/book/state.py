"""What the sequencer knows."""

import heapq
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

import msgspec

from orders.messages import LONG_AGO, NEVER, RANKS, PaymentStatus, Reason, Status


@dataclass(frozen=True, slots=True)
class Terms:
    """What the merchant has set."""

    slug: str
    opens_at: datetime
    closes_at: datetime = NEVER
    early_opens_at: datetime = NEVER  # for invited buyers
    invited_only: bool = False
    currency: str = "USD"
    published: bool = True
    archived: bool = False
    pauses: tuple[tuple[datetime, datetime], ...] = ()  # a pause that goes on ends NEVER
    limit_per_buyer: int | None = 1
    sale_limit_per_buyer: int | None = None
    hold: timedelta | None = None
    promoted_hold: timedelta = timedelta()
    max_extension: timedelta = timedelta()
    waitlist_limit: int = 0
    draw: bool = False
    draw_seed: str = ""
    rehearsal: bool = False

    def paused_at(self, moment: datetime) -> bool:
        return any(start <= moment < end for start, end in self.pauses)

    def asks_for_invitation(self, received_at: datetime) -> bool:
        """Whether an order's fate may depend on one. Only then is it looked up."""
        if self.invited_only:
            return True
        if self.early_opens_at == NEVER or received_at >= self.opens_at:
            return False
        return self.draw or received_at >= self.early_opens_at

    @property
    def paused(self) -> bool:
        return any(end == NEVER for _, end in self.pauses)

    @property
    def hidden(self) -> bool:
        return self.archived or not self.published

    @property
    def has_limits(self) -> bool:
        return bool(self.limit_per_buyer or self.sale_limit_per_buyer)


@dataclass(slots=True, eq=False)
class Sale:
    id: int
    terms: Terms
    revision: int = 0
    last_position: int = 0
    next_expiry: datetime = NEVER  # no hold ends before this
    drawn: bool = False  # the draw has begun
    drawn_to: int = -RANKS  # no entry that is left has a lower rank
    # The least quantity that an entry has asked for in vain: by variant, and whether it would wait.
    lost_in_draw: dict[tuple[int, bool], int] = field(default_factory=dict)
    has_entries: bool = False
    has_pending: bool = False
    has_deferred: bool = False  # commands that came in time for a deadline may be among them
    restocking: bool = False  # a large stock change is under way
    waiting_lists: dict[int, "WaitingList"] = field(default_factory=dict)  # by variant; none empty
    # Variants whose waiting lists need a look, because stock or terms have changed.
    unserved: dict[int, "Variant"] = field(default_factory=dict)

    # These two are asked for every order, and a method is quicker than a property.
    def awaits_draw(self) -> bool:
        return self.has_entries or (self.terms.draw and not self.drawn)

    def is_busy(self) -> bool:
        """Whether anything has a claim on the stock ahead of a new order."""
        return bool(self.has_pending or self.unserved or self.restocking or self.awaits_draw())

    @property
    def counts_claims(self) -> bool:
        return self.terms.has_limits or self.awaits_draw()

    @property
    def is_suspended(self) -> bool:
        """Whether draws and promotions must wait. An archived sale has only refusals to give."""
        terms = self.terms
        return self.restocking or (not terms.archived and (terms.paused or not terms.published))


class Variant(msgspec.Struct, eq=False, gc=False):
    id: int
    sale: Sale
    sku: str
    product_id: int
    price: Decimal | None
    withdrawn: bool  # archived, or without a price
    available: int
    held: int
    sold: int
    version: int = 0


class Order(msgspec.Struct, eq=False, gc=False):
    """Its fields up to `payments` are the table's columns, by name."""

    id: str
    variant: Variant
    buyer: str
    quantity: int
    waitlist: bool
    received_at: datetime
    max_price: Decimal | None = None
    status: Status = Status.PENDING
    reason: Reason | None = None
    position: int | None = None
    version: int = 0
    change: int = 0  # given when it is saved
    price: Decimal | None = None
    expires_at: datetime | None = None
    extendable_until: datetime | None = None
    draw_rank: int | None = None
    payments: dict[str, PaymentStatus] | None = None
    stored_status: Status | None = None  # None until it has a row
    place: int | None = None  # known only in the batch in which it joins a waiting list


class WaitingList:
    """One queue for each quantity, so the first who fits is found among the heads alone."""

    def __init__(self, variant: Variant) -> None:
        self.variant = variant
        self.length = 0
        self._queues: dict[int, OrderedDict[str, Order]] = {}

    def append(self, order: Order) -> None:
        self._queues.setdefault(order.quantity, OrderedDict())[order.id] = order
        self.length += 1

    def remove(self, order: Order) -> None:
        queue = self._queues[order.quantity]
        del queue[order.id]
        if not queue:
            del self._queues[order.quantity]
        self.length -= 1

    def get(self, order_id: str, quantity: int) -> Order:
        return self._queues[quantity][order_id]

    def those_who_fit(self) -> Iterator[Order]:
        """In their order, while stock lasts. Take each off the list before the next."""
        variant, queues = self.variant, self._queues
        # Whichever is fewer, so that a list of odd quantities cannot slow each release down.
        quantities = range(1, variant.available + 1) if variant.available < len(queues) else queues
        heads = sorted(
            (self._head(units).position, units) for units in quantities if units in queues
        )
        while heads and variant.available:
            _, units = heapq.heappop(heads)
            if units <= variant.available:
                yield self._head(units)
                if units in queues:
                    heapq.heappush(heads, (self._head(units).position, units))

    def everyone(self) -> Iterator[Order]:
        """In no promised order. Take each off the list before the next."""
        for units in list(self._queues):
            while units in self._queues:
                yield self._head(units)

    def _head(self, quantity: int) -> Order:
        return next(iter(self._queues[quantity].values()))


@dataclass(slots=True)
class Book:
    sales: dict[int, Sale] = field(default_factory=dict)
    variants: dict[int, Variant] = field(default_factory=dict)  # those that orders have named
    blocked: set[str] = field(default_factory=set)  # buyers
    # Whatever was received before this has been seen, so deadlines up to it may fire.
    clock: datetime = LONG_AGO
