"""Stripe's webhook. Events come late, twice or out of order; an error makes one come again."""

import logging
from typing import Any

import stripe
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from flashsale.web.database import CONNECTION_ERRORS
from flashsale.web.fast import problem_response
from flashsale.web.problems import Problem, unavailable
from orders.payments.gateway import CheckoutSession, client
from orders.payments.models import Checkout
from orders.payments.settling import UNPAID, take_in

logger = logging.getLogger(__name__)

State = Checkout.State


@csrf_exempt
@require_POST
def stripe_webhook(request: HttpRequest) -> HttpResponse:
    if not settings.STRIPE_IS_SET_UP:
        raise Http404
    try:
        _handle(_verified_event(request))
    except Problem as problem:
        return problem_response(problem)
    except CONNECTION_ERRORS:
        return problem_response(unavailable("The database is not answering."))
    return HttpResponse(status=204)


def _verified_event(request: HttpRequest) -> stripe.Event:
    signature = request.headers.get("Stripe-Signature")
    try:
        return client().construct_event(request.body, signature, settings.STRIPE_WEBHOOK_SECRET)
    except (stripe.SignatureVerificationError, TypeError, ValueError):  # not ASCII, not UTF-8
        raise Problem(400, "invalid_signature", "This is not an event signed by Stripe.") from None


def _handle(event: stripe.Event) -> None:
    """Pages and refunds that are not ours, from other uses of the account, match no row."""
    subject = event.data.object
    match event.type:
        case (
            "checkout.session.completed"
            | "checkout.session.expired"
            | "checkout.session.async_payment_succeeded"
        ):
            take_in(CheckoutSession.of(subject))
        case "checkout.session.async_payment_failed":
            unpaid = Checkout.objects.filter(pk=subject["id"], state__in=UNPAID)
            unpaid.move(State.ENDED, due_at=None)
        case "refund.updated" | "refund.failed":
            _note_refund(subject.to_dict())


def _note_refund(refund: dict[str, Any]) -> None:
    ours = Checkout.objects.filter(pk=(refund.get("metadata") or {}).get("checkout"))
    if refund["status"] == "failed":  # which can happen days after it succeeded
        given_back = ours.filter(state__in=[State.REFUNDING, State.REFUNDED])
        if given_back.move(State.REFUND_FAILED, due_at=None):
            logger.error("Stripe could not refund %s", refund.get("payment_intent"))
    else:
        ours.filter(state=State.REFUNDING).move(State.REFUNDING)  # due at once
