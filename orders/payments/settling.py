"""What becomes of a Checkout page: paid and confirmed, ended with its hold, or refunded.

Every step can be repeated, and a row stays due until its step is known to have taken effect.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import stripe
from django.conf import settings
from django.db import connection

from flashsale.db import clock
from flashsale.db.retrying import claim, describe
from flashsale.web.database import CONNECTION_ERRORS
from orders.messages import Action, PaymentStatus, Status
from orders.models import Payment
from orders.payments.gateway import CheckoutSession, card_fingerprint, client, minor_units
from orders.payments.models import Checkout, CheckoutQuerySet
from orders.signals import card_learnt
from orders.worker.amendments import amend_from_thread, amendment

logger = logging.getLogger(__name__)

State = Checkout.State
UNFINISHED = (State.OPEN, State.ENDING)
UNPAID = (*UNFINISHED, State.SETTLING, State.ENDED)
CALLS_AT_ONCE = 8
# After this long, `deliver` makes sure that the confirm did not get lost in a crash.
CONFIRMED_WITHIN = timedelta(seconds=3)


def take_in(session: CheckoutSession) -> None:
    """Acts on what Stripe says of a page. Old news changes nothing, so any order of events does."""
    ours = Checkout.objects.filter(pk=session.id)
    if session.status == "expired":
        ours.filter(state__in=UNFINISHED).move(State.ENDED, due_at=None)
    elif session.status == "complete" and session.payment_status == "unpaid":
        ours.filter(state__in=UNFINISHED).move(State.SETTLING)
    elif session.status == "complete":
        for checkout in ours.filter(state__in=UNPAID):
            _record_payment(checkout, session)
        for checkout in ours.filter(state=State.PAID):
            if not _payment(checkout):
                _tell_sequencer(checkout, Action.CONFIRM, wait_seconds=0)


def _record_payment(checkout: Checkout, session: CheckoutSession) -> None:
    reference = session.payment_intent or session.id  # a page for nothing has no payment
    paid = {"payment_reference": reference, **session.payer()}
    unpaid = Checkout.objects.filter(pk=checkout.pk, state__in=UNPAID)
    price = minor_units(checkout.amount, checkout.currency), checkout.currency.lower()
    if (session.amount_total, session.currency) == price:
        unpaid.move(State.PAID, due_at=clock.now() + CONFIRMED_WITHIN, **paid)
    else:
        logger.error("%s is not the price of order %s; refunding", reference, checkout.order_id)
        unpaid.move(State.REFUNDING, **paid)


def look_after_checkouts() -> bool:
    """Takes the next step with those that are due, and says whether there were any."""
    if not settings.STRIPE_IS_SET_UP:
        return False
    outlived = Checkout.objects.filter(state=State.OPEN).exclude(order__status=Status.HELD.value)
    owed = Payment.objects.filter(status=PaymentStatus.REFUND_DUE.value).values("reference")
    _move_any(outlived, State.ENDING)
    _move_any(
        Checkout.objects.filter(state=State.PAID, payment_reference__in=owed), State.REFUNDING
    )
    checkouts = claim(Checkout.objects.order_by("due_at"), CALLS_AT_ONCE)
    with ThreadPoolExecutor(CALLS_AT_ONCE) as threads:
        return bool(list(threads.map(_look_after, checkouts)))


def _move_any(checkouts: CheckoutQuerySet, state: Checkout.State) -> None:
    if checkouts.exists():  # spares SQLite's write lock
        checkouts.move(state)


def _look_after(checkout: Checkout) -> None:
    with closing(connection):
        problem = ""
        try:
            if STEPS[checkout.state](checkout):
                return
        except CONNECTION_ERRORS:
            raise
        except Exception as error:  # Stripe's, the broker's, or an answer that we cannot read
            problem = describe(error)
            logger.warning(
                "Checkout of order %s (%s): %s", checkout.order_id, checkout.state, problem
            )
        # News that came meanwhile has reset the attempts and made it due, which must stand.
        unwoken = _unmoved(checkout).filter(attempts=checkout.attempts)
        unwoken.update(due_at=checkout.next_attempt(), problem=problem)


def _unmoved(checkout: Checkout) -> CheckoutQuerySet:
    return Checkout.objects.filter(pk=checkout.pk, state=checkout.state)


def _ask_stripe(checkout: Checkout) -> bool:
    take_in(CheckoutSession.of(client().v1.checkout.sessions.retrieve(checkout.id)))
    return False  # if there was news, the row has moved on


def _end_page(checkout: Checkout) -> bool:
    try:
        session = client().v1.checkout.sessions.expire(checkout.id)
    except stripe.InvalidRequestError:  # it is no longer open: perhaps paid at the last moment
        return _ask_stripe(checkout)
    take_in(CheckoutSession.of(session))
    return True


def _see_confirmed(checkout: Checkout) -> bool:
    if not _payment(checkout) and _tell_sequencer(checkout, Action.CONFIRM) is None:
        return False
    _learn_card(checkout)
    _unmoved(checkout).update(due_at=None, problem="")
    return True


def _learn_card(checkout: Checkout) -> None:
    was_free = checkout.payment_reference == checkout.id
    if not was_free and (fingerprint := card_fingerprint(checkout.payment_reference)):
        unerased = Checkout.objects.filter(pk=checkout.pk).exclude(email="")
        unerased.update(card_fingerprint=fingerprint)
        card_learnt.send(Checkout, order=checkout.order)


def _refund(checkout: Checkout) -> bool:
    payment = _payment(checkout)
    settled_by_hand = payment and payment.status == PaymentStatus.REFUNDED
    was_free = checkout.payment_reference == checkout.id
    status = "succeeded" if settled_by_hand or was_free else _refund_status(checkout)
    if status in ("failed", "canceled"):
        logger.error("Stripe could not refund %s", checkout.payment_reference)
        _unmoved(checkout).move(State.REFUND_FAILED, due_at=None)
        return True
    if status != "succeeded" or (payment and _tell_sequencer(checkout, Action.REFUNDED) is None):
        return False
    _unmoved(checkout).move(State.REFUNDED, due_at=None)
    return True


def _refund_status(checkout: Checkout) -> str | None:
    """Makes our refund unless Stripe has it. We look, as it forgets idempotency keys in a day."""
    refunds, mark = client().v1.refunds, {"checkout": checkout.id}
    for refund in refunds.list({"payment_intent": checkout.payment_reference, "limit": 100}).data:
        if refund.metadata and refund.metadata.to_dict() == mark:
            return refund.status
    try:
        return refunds.create(
            {"payment_intent": checkout.payment_reference, "metadata": mark},
            {"idempotency_key": f"refund-{checkout.id}"},
        ).status
    except stripe.InvalidRequestError as error:
        if error.code != "charge_already_refunded":
            raise
        return "succeeded"  # by the merchant, in Stripe's dashboard


def _payment(checkout: Checkout) -> Payment | None:
    payments = Payment.objects.filter(order=checkout.order_id, reference=checkout.payment_reference)
    return payments.first()


def _tell_sequencer(checkout: Checkout, action: Action, wait_seconds: float = 2) -> bool | None:
    reference = checkout.payment_reference
    command = amendment(checkout.order_id, action, by="Stripe", payment_reference=reference)
    return amend_from_thread(command, wait_seconds)


# Each says whether it has finished. If not, and the row has not moved on, it is tried again.
STEPS = {
    State.OPEN.value: _ask_stripe,
    State.ENDING.value: _end_page,
    State.SETTLING.value: _ask_stripe,
    State.PAID.value: _see_confirmed,
    State.REFUNDING.value: _refund,
}
