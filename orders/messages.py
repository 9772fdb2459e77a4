"""What workers and the sequencer say to each other, and the one rendering of an order. No Django.

Commands wait in the broker across upgrades, so their form is stored data: only append fields, with
defaults. A reader drops fields that it does not know, so one that changes a decision also needs a
higher `FORMAT_VERSION`, which an older sequencer parks.
"""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

import msgspec

FORMAT_VERSION = 2  # 2 added `max_price`, `if_status` and `Adopt`
MAX_QUANTITY = 1_000_000
# A rank in a draw is below this. An invited buyer's is stored lower by as much, to come first.
RANKS = 2**60
# Well below the 490 KiB that Artemis can write to its journal at once.
MAX_FRAME_BYTES = 96 * 1024
# A worker answers 202 only for a command that the broker has stored this soon after it came.
MAX_TIME_TO_QUEUE = timedelta(seconds=6)

LONG_AGO = datetime.min.replace(tzinfo=UTC)
NEVER = datetime.max.replace(tzinfo=UTC)

Moment = Annotated[datetime, msgspec.Meta(tz=True)]
Quantity = Annotated[int, msgspec.Meta(ge=1, le=MAX_QUANTITY)]


class Status(StrEnum):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    REFUSED = "refused"
    HELD = "held"
    ENTERED = "entered"
    WAITING = "waiting"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    REFUND_DUE = "refund_due"
    REFUNDED = "refunded"


class Reason(StrEnum):
    SOLD_OUT = "sold_out"
    OVER_LIMIT = "over_limit"
    NOT_OPEN = "not_open"
    CLOSED = "closed"
    PAUSED = "paused"
    WITHDRAWN = "withdrawn"
    PRICE_CHANGED = "price_changed"
    BLOCKED = "blocked"
    NOT_INVITED = "not_invited"


class PaymentStatus(StrEnum):
    KEPT = "kept"
    REFUND_DUE = "refund_due"
    REFUNDED = "refunded"


class Action(StrEnum):
    CONFIRM = "confirm"
    CANCEL = "cancel"
    EXTEND = "extend"
    REFUNDED = "refunded"


class PlaceOrder(msgspec.Struct, array_like=True, tag="place", gc=False):
    id: str
    variant_id: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    buyer: str
    quantity: Quantity
    waitlist: bool
    received_at: Moment
    max_price: Decimal | None = None

    def __post_init__(self) -> None:
        if self.max_price is not None and not self.max_price.is_finite():
            raise ValueError("`max_price` is not a number")


class Amend(msgspec.Struct, array_like=True, tag="amend", gc=False):
    """Confirms, cancels, extends or marks refunded. Its own id makes it take effect only once."""

    id: str
    order_id: str
    action: Action
    received_at: Moment
    by: str
    by_buyer: bool = False
    payment_reference: str = ""
    seconds: Annotated[int, msgspec.Meta(ge=1, le=10**9)] | None = None
    if_status: Status | None = None


class Adopt(msgspec.Struct, array_like=True, tag="adopt", gc=False):
    """Makes a guest's orders those of the account as which they have signed in."""

    guest: str
    account: str
    received_at: Moment


class Tick(msgspec.Struct, array_like=True, tag="tick", gc=False):
    """From the sequencer to itself: whatever the broker had stored by `at` is ahead of this."""

    at: Moment


Command = PlaceOrder | Amend | Adopt


class Frame(msgspec.Struct):
    version: int
    commands: list[msgspec.Raw]  # left encoded, so that a bad one does not spoil the rest
    sender: str = ""
    sent: int = 0  # commands from this sender so far, these included
    sent_until: Moment = LONG_AGO  # it has nothing left to send that it received before this
    is_awaited: bool = True  # a request is being kept open until one of these is decided


class PaymentDocument(msgspec.Struct, gc=False):
    reference: str
    status: PaymentStatus


class PendingDocument(msgspec.Struct, gc=False):
    """An order that is safely queued and not yet decided."""

    id: str
    status: Literal["pending"]


class OrderDocument(msgspec.Struct, gc=False):
    """A decided order as the API, the sockets and the webhooks show it."""

    id: str
    sale: str
    sku: str
    quantity: int
    buyer_kind: str
    buyer: str
    waitlist: bool
    status: Status
    reason: Reason | None
    position: int | None
    version: int
    change: int
    price: Decimal | None
    currency: str
    received_at: Moment
    expires_at: Moment | None
    extendable_until: Moment | None
    place: int | None  # on the waiting list, from 1
    payments: tuple[PaymentDocument, ...]

    @property
    def buyer_id(self) -> str:
        return f"{self.buyer_kind}:{self.buyer}"


class Results(msgspec.Struct):
    """What became of the orders whose change numbers are above `after`, up to `through`."""

    after: int
    through: int
    orders: list[OrderDocument] = []
    levels: dict[str, list[tuple[int, int, int]]] = {}  # by sale: variant, version, available
    amendments: dict[str, bool] = {}  # by id: whether it was done
    taken: dict[str, int] = {}  # by sender: the `sent` of its last frame that was dealt with
    deadline: Moment | None = None  # asks each worker for a frame with a `sent_until` past this


encode = msgspec.json.Encoder().encode
decode_command = msgspec.json.Decoder(Command | Tick).decode
decode_results = msgspec.json.Decoder(Results).decode
_decode_frame = msgspec.json.Decoder(Frame).decode


def encode_frame(
    commands: list[bytes],
    sender: str = "",
    sent: int = 0,
    sent_until: datetime = LONG_AGO,
    is_awaited: bool = True,
) -> bytes:
    encoded = list(map(msgspec.Raw, commands))
    return encode(Frame(FORMAT_VERSION, encoded, sender, sent, sent_until, is_awaited))


def decode_frame(body: bytes) -> Frame:
    frame = _decode_frame(body)
    if not 1 <= frame.version <= FORMAT_VERSION:
        raise msgspec.ValidationError(f"Format version {frame.version} is unknown")
    return frame
