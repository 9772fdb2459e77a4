import json
from http.server import ThreadingHTTPServer

import pytest
from django.core import mail

from flashsale.accounts import challenges
from flashsale.accounts.networks import networks_of
from flashsale.accounts.proof_of_work import digest_of, solve, write_proof
from flashsale.db import clock
from flashsale.storefront.guests import guest_named_by
from tests.accounts.browsing import ASK, Browser, together
from tests.notifications.receivers import OnLoopback, QuietHandler

AS_GUEST = "/shopper?guest=allowed"
KIM = "kim@example.com"


@pytest.fixture(autouse=True)
def _challenged(in_process, settings):
    settings.CHALLENGE, settings.CHALLENGE_WORK = "altcha", 50


def challenge_for(address="192.0.2.1"):
    return Browser(address).get(AS_GUEST).json()["challenge"]


def guest_with(proof):
    return Browser(proof=proof).get(AS_GUEST).json().get("buyer")


def test_a_guest_pays_once_and_a_made_up_cookie_does_not_pass():
    browser, cheat = Browser(proof=solve(challenge_for())), Browser()
    guest = browser.get(AS_GUEST).json()["buyer"]
    del browser.headers["proof"]

    cheat.cookies = browser.cookies | {"guest": "made-up"}

    assert browser.get(AS_GUEST).json()["buyer"] == guest
    assert cheat.get(AS_GUEST).json().keys() == {"now", "challenge"}
    assert networks_of([guest]).keys() == {guest}


def test_a_guest_from_before_the_challenge_is_known_by_their_order(writer):
    browser, guest = Browser(), guest_named_by("old")
    browser.cookies["guest"] = "old"
    writer.place(writer.create_sale({"42": 1}), "42", guest)

    assert browser.get(AS_GUEST).json()["buyer"] == guest


def test_a_proof_is_good_once_for_either_purpose():
    proof = solve(challenge_for())

    answers = together(*(Browser(proof=proof).send("GET", AS_GUEST) for _ in range(3)))

    assert sum("token" in answer.json() for answer in answers) == 1
    assert guest_with(proof) is None
    assert "Allow scripts" in Browser().post(ASK, email=KIM, proof=proof).text


def test_a_code_takes_a_proof_which_a_second_tap_may_repeat():
    browser = Browser()
    form = {"email": KIM, "form_id": browser.form_id()}
    assert "Allow scripts" in browser.post(ASK, **form).text

    form["proof"] = challenges.mint_proof()

    assert [browser.post(ASK, **form).status_code for _ in range(2)] == [302, 302]
    assert browser.post(ASK, **form | {"email": "lee@example.com"}).status_code == 200
    assert len(mail.outbox) == 1


def test_a_wrong_forged_or_late_proof_is_refused(monkeypatch):
    real = challenge_for()
    own_making = real | {"challenge": digest_of(real["salt"], -1)}
    bad = ["", "é", "AAAA", "W10=", write_proof(real, -1), write_proof(own_making, -1)]

    assert [guest_with(proof) for proof in bad] == [None] * len(bad)

    later = clock.timestamp() + challenges.GOOD_FOR.total_seconds() + 1
    monkeypatch.setattr(clock, "timestamp", lambda: later)
    assert guest_with(solve(real)) is None


def test_a_busy_network_works_harder_up_to_a_bound_and_others_do_not():
    work = [challenges.new_challenge(f"2001:db8::{n:x}")["maxnumber"] for n in range(1000)]

    assert (work[0], work[19], work[20], work[-1]) == (50, 50, 100, 800)
    assert challenge_for("2001:db8:1::1")["maxnumber"] == 50
    assert guest_with(solve(challenge_for("2001:db8::1")))


class SiteVerify(QuietHandler):
    """Cloudflare's side, as its documentation describes it."""

    def do_POST(self):
        asked = json.loads(self.body())
        token, key = asked["response"], asked["idempotency_key"]
        if (self.path, asked["secret"]) != ("/turnstile/v0/siteverify", "secret"):
            errors = ["invalid-input-secret"]
        elif not token.startswith("human"):
            errors = ["invalid-input-response"]
        else:
            errors = (
                [] if self.server.used.setdefault(token, key) == key else ["timeout-or-duplicate"]
            )
        answer = json.dumps({"success": not errors, "error-codes": errors})
        self.answer(200, answer.encode(), {"Content-Type": "application/json"})


class Cloudflare(OnLoopback, ThreadingHTTPServer):
    def __init__(self):
        super().__init__(SiteVerify)
        self.used = {}


def test_turnstile_takes_its_place(settings):
    settings.CHALLENGE, settings.TURNSTILE_SITE_KEY = "turnstile", "site"
    browser = Browser()
    form = {"email": KIM, "form_id": browser.form_id(), "proof": "human-2"}

    with Cloudflare() as cloudflare:
        settings.TURNSTILE_API_URL, settings.TURNSTILE_SECRET_KEY = cloudflare.url, "secret"
        assert challenge_for() == {"turnstile": "site"}
        assert guest_with("human-1")
        assert guest_with("human-1") is guest_with("robot") is None
        assert [browser.post(ASK, **form).status_code for _ in range(2)] == [302, 302]

        settings.TURNSTILE_SECRET_KEY = "mistyped"
        assert browser.post(ASK, **form).status_code == 503
