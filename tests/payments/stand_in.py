"""A stand-in for Stripe on loopback, written from its API reference. The real library talks to it.

It checks the names of parameters against the types that the library generates from Stripe's
OpenAPI document. Events wait in `events` for a test to send, except those of the hosted page.
"""

import copy
import json
import re
import secrets
import sys
import threading
import time
from html import escape
from http.server import ThreadingHTTPServer
from types import SimpleNamespace
from typing import get_args, get_type_hints
from urllib.parse import parse_qsl, urlsplit

import httpx
from stripe import WebhookSignature
from stripe.params import RefundCreateParams
from stripe.params.checkout import SessionCreateParams

from tests.notifications.receivers import OnLoopback, QuietHandler

KEY, WEBHOOK_SECRET = "sk_test_stand_in", "whsec_stand_in"
DECLINED_CARD = "4000000000000002"
ADDRESS = {
    "line1": "1 Example Street", "line2": None, "postal_code": "01067", "city": "Dresden",
    "state": None, "country": "DE",
}  # fmt: skip
CHARGES = [
    {"object": "charge", "paid": paid, "payment_method_details": {"card": {"fingerprint": card}}}
    for paid, card in ((False, "declined-card"), (True, "good-card"))
]
PAGE = """<!doctype html><title>Checkout</title><p role=alert>{alert}</p>
<p>{session[amount_total]} {session[currency]}</p>
<form method=post>
<label>Email <input name=email value="{email}"></label>
<label>Name <input name=name></label> <label>Card <input name=card></label>
<button>Pay</button></form> <a href="{session[cancel_url]}">Back</a>"""


class Refusal(Exception):
    def __init__(self, message, status=400, code=None):
        kind = "api_error" if status >= 500 else "invalid_request_error"
        self.answer = status, {"error": {"type": kind, "message": message, "code": code}}


class StripeStandIn(OnLoopback, ThreadingHTTPServer):
    def __init__(self):
        super().__init__(Handler)
        self.sessions, self.terms = {}, {}  # by the session's id
        self.refunds, self.events = [], []
        self.saved_answers = {}  # by idempotency key
        self.lock = threading.RLock()
        self.shop_url = None
        self.refund_status = "succeeded"
        self.answers_to_lose = 0  # of refunds, which are made all the same
        self.is_down = False
        self.http = httpx.Client(timeout=60)

    def settings(self):
        return {
            "STRIPE_API_URL": self.url,
            "STRIPE_SECRET_KEY": KEY,
            "STRIPE_WEBHOOK_SECRET": WEBHOOK_SECRET,
        }

    def session_at(self, url):
        return self.sessions[url.rpartition("/")[2]]

    def refunds_of(self, session):
        return [r for r in self.refunds if r["payment_intent"] == session["payment_intent"]]

    def pay(self, session, email="payer@example.com", name="Payer", **differences):
        """What a shopper does on the hosted page. Returns the event, unsent."""
        with self.lock:
            assert session["status"] == "open"
            ships = "shipping_address_collection[allowed_countries][0]" in self.terms[session["id"]]
            recipient = {"name": name, "address": ADDRESS} if ships else None
            paid = {
                "status": "complete",
                "payment_status": "paid",
                "payment_intent": f"pi_{secrets.token_hex(12)}",
                "customer_details": {"email": email, "name": "Card Holder", "address": None},
                "collected_information": {"shipping_details": recipient},
                "url": None,
            }
            return self.change(session, "checkout.session.completed", **paid | differences)

    def change(self, subject, event_type, **fields):
        subject.update(fields)
        event = {"id": f"evt_{secrets.token_hex(12)}", "object": "event", "type": event_type}
        self.events.append(event | {"data": {"object": copy.deepcopy(subject)}})
        return self.events[-1]

    def send(self, event, secret=WEBHOOK_SECRET, timestamp=None):
        """The status of the shop's answer, or None if it gave none."""
        body = json.dumps(event)
        signature = WebhookSignature.generate_signature_header(body, secret, timestamp)
        url, headers = f"{self.shop_url}/stripe/webhook", {"Stripe-Signature": signature}
        try:
            return self.http.post(url, content=body, headers=headers).status_code
        except httpx.TransportError:
            return None

    def call(self, method, path, form):
        if self.is_down:
            raise Refusal("Something went wrong.", 500)
        match method, path.split("/")[2:]:
            case "POST", ["checkout", "sessions"]:
                return self.create_session(form)
            case "GET", ["checkout", "sessions", session_id]:
                return self.sessions[session_id]
            case "POST", ["checkout", "sessions", session_id, "expire"]:
                session = self.sessions[session_id]
                if session["status"] != "open":
                    raise Refusal("Only an open session can be expired.")
                self.change(session, "checkout.session.expired", status="expired", url=None)
                return session
            case "GET", ["charges"]:
                return {"object": "list", "has_more": False, "data": CHARGES}
            case "POST", ["refunds"]:
                return self.create_refund(form)
            case "GET", ["refunds"]:
                return {"object": "list", "has_more": False, "data": self.refunds_of(form)}
        raise Refusal("Unrecognized request URL.", 404)

    def create_session(self, form):
        check_names(form, SessionCreateParams)
        if not 30 * 60 <= int(form["expires_at"]) - time.time() <= 24 * 3600:
            raise Refusal("expires_at must be from 30 minutes to 24 hours away.")
        price = int(form["line_items[0][price_data][unit_amount]"])
        postage = int(form.get("shipping_options[0][shipping_rate_data][fixed_amount][amount]", 0))
        total = price * int(form["line_items[0][quantity]"]) + postage
        if 0 < total < 50:
            raise Refusal("The amount is too small.", code="amount_too_small")
        session_id = f"cs_test_{secrets.token_hex(24)}"
        self.terms[session_id] = form
        self.sessions[session_id] = {
            "id": session_id, "object": "checkout.session", "status": "open",
            "payment_status": "unpaid", "payment_intent": None, "amount_total": total,
            "currency": form["line_items[0][price_data][currency]"],
            "expires_at": int(form["expires_at"]), "url": f"{self.url}/pay/{session_id}",
            "success_url": form["success_url"], "cancel_url": form["cancel_url"],
            "customer_details": None, "collected_information": None,
        }  # fmt: skip
        return self.sessions[session_id]

    def create_refund(self, form):
        check_names(form, RefundCreateParams)
        if any(refund["status"] != "failed" for refund in self.refunds_of(form)):
            raise Refusal("The charge has already been refunded.", code="charge_already_refunded")
        metadata = {key[9:-1]: value for key, value in form.items() if key.startswith("metadata[")}
        self.refunds.append(
            {
                "id": f"re_{secrets.token_hex(12)}",
                "object": "refund",
                "payment_intent": form["payment_intent"],
                "status": self.refund_status,
                "metadata": metadata,
            }
        )
        return self.refunds[-1]


def check_names(form, parameters):
    for name in form:
        shape = parameters
        for part in re.findall(r"[a-z_]\w*", name):
            if shape is None:  # metadata, whose keys are free
                break
            if part not in shape.__annotations__:
                raise Refusal(f"Received unknown parameter: {name}", code="parameter_unknown")
            field = SimpleNamespace(__annotations__={part: shape.__annotations__[part]})
            names = vars(sys.modules[shape.__module__])
            shape = _inner_shape(get_type_hints(field, names)[part])


def _inner_shape(hint):
    if hasattr(hint, "__total__"):
        return hint
    return next(filter(None, map(_inner_shape, get_args(hint))), None)


class Handler(QuietHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        form = dict(parse_qsl(self.body().decode() or address.query))
        if address.path.startswith("/pay/"):
            return self.hosted_page(self.server.session_at(address.path), form)
        stripe = self.server
        with stripe.lock:
            status, answer = self.call_once(address.path, form)
            if (self.command, address.path) == ("POST", "/v1/refunds") and stripe.answers_to_lose:
                stripe.answers_to_lose -= 1
                return None
            return self.answer(status, json.dumps(answer).encode())

    do_POST = do_GET

    def call_once(self, path, form):
        key, saved = self.headers.get("Idempotency-Key"), self.server.saved_answers
        if key and key in saved:
            return saved[key]
        try:
            if self.headers["Authorization"] != f"Bearer {KEY}":
                raise Refusal("Invalid API key.", 401)
            saved[key] = 200, copy.deepcopy(self.server.call(self.command, path, form))
        except Refusal as refusal:
            return refusal.answer
        return saved[key]

    def hosted_page(self, session, form):
        stripe, alert = self.server, ""
        if session["status"] != "open":
            alert = f"This page is {session['status']}."
        elif form.get("card") == DECLINED_CARD:
            alert = "Your card was declined."
        elif form:
            stripe.send(stripe.pay(session, form["email"], form.get("name")))
            return self.answer(303, headers={"Location": session["success_url"]})
        email = escape(stripe.terms[session["id"]].get("customer_email", ""))
        page = PAGE.format(alert=alert, session=session, email=email)
        return self.answer(200, page.encode(), {"Content-Type": "text/html; charset=utf-8"})
