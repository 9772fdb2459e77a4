"""Confirming, cancelling, extending and marking refunded: all go through the sequencer."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from datetime import datetime

from flashsale.db import clock
from flashsale.web.database import in_database
from flashsale.web.problems import Problem, unavailable
from orders.messages import Action, Amend, Results, Status, encode, encode_frame
from orders.models import Amendment
from orders.transport import Unavailable, get_transport
from orders.worker.feed import feed
from orders.worker.intake import RECEIPT_SECONDS, intake
from orders.worker.results import Waiters

WAIT_SECONDS = 5

_waiters = Waiters[bool]()


def amendment(
    order_id: str,
    action: Action,
    *,
    by: str,
    by_buyer: bool = False,
    payment_reference: str = "",
    seconds: int | None = None,
    if_status: Status | None = None,
    received_at: datetime | None = None,
) -> Amend:
    return Amend(
        id=secrets.token_hex(16),
        order_id=order_id,
        action=action,
        received_at=received_at or clock.now(),
        by=by[:200],
        by_buyer=by_buyer,
        payment_reference=payment_reference,
        seconds=seconds,
        if_status=if_status,
    )


async def amend(command: Amend) -> bool | None:
    """Whether it was done, or None if it is queued and still undecided. A 503 if not queued."""
    with _waiters.expecting(command.id) as answer:
        await intake.submit(command, None, is_awaited=True)
        for _ in range(WAIT_SECONDS):
            await asyncio.wait([answer], timeout=1)
            if answer.done():
                return answer.result()
            # Unlike orders, answers that the broker loses are not caught up on.
            if feed.sequencer_is_running and (done := await _stored_answer(command)) is not None:
                return done
    return None


def amend_from_thread(command: Amend, wait_seconds: float = WAIT_SECONDS) -> bool | None:
    """`amend` for the admin and for commands. Call it outside any transaction."""
    try:
        get_transport().send(encode_frame([encode(command)])).result(RECEIPT_SECONDS)
    except (Unavailable, TimeoutError):
        raise unavailable("It is unknown whether this was queued.") from None
    deadline = time.monotonic() + wait_seconds
    while (done := _outcome(command.id)) is None and time.monotonic() < deadline:
        time.sleep(0.02)
    return done


def amend_in_order(commands: Sequence[Amend]) -> bool | None:
    """`amend_from_thread` for several. It waits for the last, as they are decided in order."""
    for command in commands[:-1]:
        amend_from_thread(command, wait_seconds=0)
    return amend_from_thread(commands[-1])


async def _stored_answer(command: Amend) -> bool | None:
    try:
        return await in_database(_outcome, command.id, timeout_seconds=0.5)
    except Problem:
        return None


def _outcome(amendment_id: str) -> bool | None:
    return Amendment.objects.filter(pk=amendment_id).values_list("done", flat=True).first()


def note_answers(results: Results) -> None:
    for amendment_id, done in results.amendments.items():
        _waiters.resolve(amendment_id, done)
