"""What a crowd asked for and was told. It is kept small, since there may be millions of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from orders.messages import Action, PaymentDocument, Reason, Status


class Wish(msgspec.Struct, frozen=True, gc=False):
    """One press of Buy. However often it is sent, it has the same idempotency key."""

    sale: str
    buyer: str
    key: str
    sku: str
    quantity: int = 1
    waitlist: bool = False
    max_price: str | None = None


class Acceptance(msgspec.Struct, gc=False):
    wish: Wish
    order_id: str
    at: float  # in seconds since 1970


class Sighting(msgspec.Struct, gc=False):
    """The part of an order's document that says what became of it."""

    id: str
    status: Status
    reason: Reason | None = None
    position: int | None = None
    version: int = 0
    payments: tuple[PaymentDocument, ...] = ()


class Amended(msgspec.Struct, gc=False):
    order_id: str
    action: Action
    payment_reference: str | None
    done: bool | None  # None if it was queued, and not yet decided


@dataclass
class History:
    accepted: list[Acceptance] = field(default_factory=list)
    seen: list[Sighting] = field(default_factory=list)  # never as pending, which says nothing
    amended: list[Amended] = field(default_factory=list)
    retries: int = 0

    def saw(self, order: Sighting) -> Sighting:
        if order.status is not Status.PENDING:
            self.seen.append(order)
        return order


def percentile(values: Sequence[float], percent: float) -> float:
    return sorted(values)[max(0, math.ceil(len(values) * percent / 100) - 1)]
