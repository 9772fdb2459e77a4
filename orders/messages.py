"""What workers and the sequencer say to each other, and the one rendering of an order. No Django.

Commands wait in the broker across upgrades, so their form is stored data: only append fields, with
defaults, or else raise `FORMAT_VERSION` and go on reading the earlier one.
"""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

import msgspec

FORMAT_VERSION = 1
MAX_QUANTITY = 1_000_000
# Well below the 490 KiB that Artemis can write to its journal at once.
MAX_FRAME_BYTES = 96 * 1024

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
    variant_id: int
    buyer: str
    quantity: Quantity
    waitlist: bool
    received_at: Moment


class Amend(msgspec.Struct, array_like=True, tag="amend", gc=False):
    """Confirms, cancels, extends or marks refunded. Its own id makes it take effect only once."""

    id: str
    order_id: str
    action: Action
    received_at: Moment
    by: str
    by_buyer: bool = False
    payment_reference: str = ""
    seconds: int | None = None


class Tick(msgspec.Struct, array_like=True, tag="tick", gc=False):
    """Says that whatever was received before `at` has gone through the queue ahead of this."""

    at: Moment


Command = PlaceOrder | Amend | Tick


class Frame(msgspec.Struct):
    version: int
    commands: list[msgspec.Raw]  # left encoded, so that a bad one does not spoil the rest
    sender: str = ""
    sent: int = 0  # commands from this sender so far, these included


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


encode = msgspec.json.Encoder().encode
decode_command = msgspec.json.Decoder(Command).decode
decode_results = msgspec.json.Decoder(Results).decode
_decode_frame = msgspec.json.Decoder(Frame).decode


def encode_frame(commands: list[bytes], sender: str = "", sent: int = 0) -> bytes:
    return encode(Frame(FORMAT_VERSION, list(map(msgspec.Raw, commands)), sender, sent))


def decode_frame(body: bytes) -> Frame:
    frame = _decode_frame(body)
    if frame.version != FORMAT_VERSION:
        raise msgspec.ValidationError(f"Format version {frame.version} is unknown")
    return frame
