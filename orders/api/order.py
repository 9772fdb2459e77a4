"""Reading one order, and amending it."""

from typing import Annotated

import msgspec

from flashsale.accounts.buyers import BuyerKind, PlainText, kind_of
from flashsale.accounts.callers import Caller, authenticate, require_key
from flashsale.web.fast import FastRequest, Reply, parse_json
from flashsale.web.problems import Problem, not_found
from inventory.models.sale import MAX_HOLD_SECONDS
from orders import ids
from orders.api.placing import order_reply
from orders.messages import Action, OrderDocument, PendingDocument, Status, encode
from orders.worker.amendments import amend, amendment
from orders.worker.intake import intake
from orders.worker.results import results


class ConfirmRequest(msgspec.Struct, forbid_unknown_fields=True):
    payment_reference: PlainText


class CancelRequest(msgspec.Struct, forbid_unknown_fields=True):
    """With `if_status`, it cancels only an order that is still in that status."""

    if_status: Status | None = None


class ExtendRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Moves the deadline on by `seconds`, or else by the sale's `hold_seconds`."""

    seconds: Annotated[int, msgspec.Meta(ge=1, le=MAX_HOLD_SECONDS)] | None = None


class RefundedRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Marks one payment as given back, or else all that are owed."""

    payment_reference: PlainText | None = None


AMENDMENT_REQUESTS: dict[Action, type[msgspec.Struct]] = {
    Action.CONFIRM: ConfirmRequest,
    Action.CANCEL: CancelRequest,
    Action.EXTEND: ExtendRequest,
    Action.REFUNDED: RefundedRequest,
}
_decoders = {action: msgspec.json.Decoder(body) for action, body in AMENDMENT_REQUESTS.items()}
_NOT_DONE = {
    Action.CONFIRM: "This payment bought nothing, and is owed back.",
    Action.CANCEL: "The order cannot be cancelled as it stands.",
    Action.EXTEND: "The order is not held, or its hold cannot be extended any further.",
    Action.REFUNDED: "No such payment is owed back.",
}


async def read_order(request: FastRequest, order_id: str) -> Reply:
    caller = await authenticate(request.headers.get(b"authorization"))
    await _check_id(caller, order_id)
    seconds = request.wait_seconds()
    order = await (results.wait(order_id, seconds) if seconds else results.find(order_id))
    if order is None:
        return Reply(200, encode(PendingDocument(order_id, "pending")))
    _check_owner(caller, order)
    return Reply(200, encode(order))


async def amend_order(request: FastRequest, order_id: str, action: Action) -> Reply:
    with intake.receiving() as received_at:
        caller = await authenticate(request.headers.get(b"authorization"))
        if action is not Action.CANCEL:
            require_key(caller)
        await _check_id(caller, order_id)
        details = msgspec.structs.asdict(parse_json(request.body or b"{}", _decoders[action]))
        if caller.buyer:
            await _check_is_theirs(caller, order_id)
    command = amendment(
        order_id,
        action,
        by=str(caller),
        by_buyer=bool(caller.buyer),
        received_at=received_at,
        **{name: value for name, value in details.items() if value is not None},
    )
    done = await amend(command)
    if done is None:
        return order_reply(202, PendingDocument(order_id, "pending"))
    # From the database: this worker's feed may be behind the answer.
    if (order := await results.look_up(order_id)) is None:
        raise not_found("decided order")
    if not done:
        raise Problem(409, "not_done", _NOT_DONE[action], order=order)
    return order_reply(200, order)


async def _check_is_theirs(caller: Caller, order_id: str) -> None:
    # The tag in the id is too short to prove whose order it is.
    order = await results.find(order_id)
    if order is None:
        pending = PendingDocument(order_id, "pending")
        raise Problem(409, "not_done", "The order is not decided yet.", order=pending)
    _check_owner(caller, order)


async def _check_id(caller: Caller, order_id: str) -> None:
    if not ids.is_order_id(order_id):
        raise not_found("order")
    if caller.buyer and not order_id.startswith(ids.buyer_tag(caller.buyer)):
        # Only a decided order can show that it came to an account from a guest.
        is_account = kind_of(caller.buyer) == BuyerKind.ACCOUNT
        if not (is_account and await results.find(order_id)):
            raise not_found("order")


def _check_owner(caller: Caller, order: OrderDocument) -> None:
    if caller.buyer and not caller.may_see(order.buyer_id, order.sale):
        raise not_found("order")
