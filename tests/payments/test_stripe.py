import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import pytest
from stripe import StripeObject

from orders.payments.gateway import CheckoutSession, minor_units
from tests.payments.stand_in import ADDRESS, Refusal, SessionCreateParams, check_names
from tests.payments.steps import (
    bring_forward,
    checkout_of,
    held_order,
    once_checkout_is,
    once_it_is,
    open_page,
    press_pay,
    run_out,
)
from tests.support.services import eventually


def paid_order(brand, stripe):
    order = held_order(brand)
    session = open_page(brand, stripe, order)
    stripe.send(stripe.pay(session))
    return once_it_is("confirmed", brand, order), session


def cancel(brand, order):
    assert brand.api("POST", f"orders/{order['id']}/cancel").status_code == 200


def test_a_payment_at_the_orders_price_with_postage_confirms_it(brand, stripe):
    order = held_order(brand, 2, shipping_countries="DE, AT", postage="4.90")
    brand.api("POST", f"sales/{order['sale']}/stock", json=[{"sku": "42", "price": "99.00"}])

    session = open_page(brand, stripe, order)
    event = stripe.pay(session, "Payer@Example.com")

    assert (session["amount_total"], session["currency"]) == (2 * 1990 + 490, "eur")
    terms = stripe.terms[session["id"]]
    assert [value for name, value in terms.items() if "countries" in name] == ["DE", "AT"]
    assert [stripe.send(event), stripe.send(event)] == [204, 204]
    assert once_it_is("confirmed", brand, order)["payments"] == [
        {"reference": session["payment_intent"], "status": "kept"}
    ]
    payer = checkout_of(brand, session, "email, name, postal_code")
    assert payer == ("payer@example.com", "Payer", "01067")
    assert press_pay(brand, order).status_code == 409


def test_the_card_that_paid_is_learnt_and_grouped_for_review(brand, stripe):
    _, session = paid_order(brand, stripe)

    bring_forward(brand, "payments_checkout", "due_at", session["id"])

    eventually(lambda: checkout_of(brand, session, "card_fingerprint") == ("good-card",))
    eventually(lambda: brand.query("SELECT 1 FROM review_group WHERE label = 'good-card'"))


def test_many_clicks_lead_to_one_page(brand):
    order = held_order(brand, hold_seconds=7 * 24 * 3600)

    with ThreadPoolExecutor(5) as threads:
        answers = list(threads.map(lambda _: press_pay(brand, order), range(5)))

    assert len({answer.json()["url"] for answer in answers}) == 1


def test_only_its_buyer_can_pay_for_an_order(brand):
    order = held_order(brand)

    def pay_as(buyer):
        token = brand.api("POST", "buyer-tokens", json={"buyer": buyer}).json()["token"]
        return press_pay(brand, order, headers={"Authorization": f"Bearer {token}"}).status_code

    assert (pay_as("another"), pay_as("buyer")) == (404, 200)
    assert press_pay(brand, {"id": "nonsense"}).status_code == 404


def test_a_shops_own_checkout_gets_the_orders_id(brand):
    order = held_order(brand, takes_payment=False, checkout_url="https://shop.example/pay?a=1#top")

    url = press_pay(brand, order).json()["url"]

    assert url == f"https://shop.example/pay?a=1&order={order['id']}#top"


def test_a_sale_that_takes_no_payment_has_no_page(brand):
    assert press_pay(brand, held_order(brand, takes_payment=False)).json()["code"] == "not_payable"


def test_a_sale_that_takes_payment_is_not_published_without_a_hold(brand):
    sale = {"slug": "no-hold", "name": "Runner", "published": True, "takes_payment": True}

    assert "hold_seconds" in brand.api("POST", "sales", json=sale).json()["detail"]


def test_trouble_at_stripe_keeps_the_hold(brand, stripe):
    order = held_order(brand)

    stripe.is_down = True
    assert press_pay(brand, order).status_code == 503
    stripe.is_down = False

    assert open_page(brand, stripe, order)["status"] == "open"


def test_a_page_that_stripe_refuses_is_explained_in_the_log(brand):
    sale = held_order(brand)["sale"]
    brand.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "add": 1, "price": "0.10"}])

    assert press_pay(brand, brand.place(sale, "42", "buyer").json()).status_code == 502
    assert "The amount is too small" in brand.webs[0].output()


def test_a_forged_or_replayed_event_confirms_nothing(brand, stripe):
    session = open_page(brand, stripe, held_order(brand))
    event = stripe.pay(session)

    assert stripe.send(event, secret="whsec_another") == 400
    assert stripe.send(event, timestamp=int(time.time()) - 3600) == 400
    for headers in ({}, {"Stripe-Signature": "t=1,v1=é".encode()}):
        answer = brand.http.post(f"{brand.url}/stripe/webhook", json=event, headers=headers)
        assert answer.status_code == 400
    assert checkout_of(brand, session) == ("open",)


def test_a_page_that_is_not_ours_is_passed_over(brand, stripe):
    session = {"id": "cs_other", "status": "complete", "payment_status": "paid"}
    event = stripe.change(session, "checkout.session.completed", amount_total=1, currency="eur")

    assert stripe.send(event) == 204
    assert not brand.query("SELECT 1 FROM payments_checkout WHERE id = 'cs_other'")


@pytest.mark.parametrize("difference", [{"amount_total": 1989}, {"currency": "usd"}])
def test_a_wrong_amount_is_refunded_and_buys_nothing(brand, stripe, difference):
    order = held_order(brand)
    session = open_page(brand, stripe, order)

    stripe.send(stripe.pay(session, **difference))

    once_checkout_is("refunded", brand, session)
    assert len(stripe.refunds_of(session)) == 1
    assert brand.read(order["id"])["status"] == "held"


def test_a_page_is_ended_with_its_hold(brand, stripe):
    order = held_order(brand)
    session = open_page(brand, stripe, order)

    assert session["expires_at"] > time.time() + 29 * 60
    run_out(brand, order)

    once_checkout_is("ended", brand, session)
    assert session["status"] == "expired"


def test_a_payment_whose_webhook_never_comes_is_found_by_asking(brand, stripe):
    order = held_order(brand)
    session = open_page(brand, stripe, order)
    stripe.pay(session)

    [due_at] = checkout_of(brand, session, "due_at")
    assert datetime.fromisoformat(f"{due_at}Z") < datetime.fromisoformat(order["expires_at"])
    bring_forward(brand, "payments_checkout", "due_at", session["id"])

    assert once_it_is("confirmed", brand, order)["payments"][0]["status"] == "kept"


def test_a_payment_that_beats_the_ending_of_its_page_is_refunded_once(brand, stripe):
    order = held_order(brand)
    session = open_page(brand, stripe, order)
    event = stripe.pay(session)
    stripe.answers_to_lose = 1

    cancel(brand, order)
    refunded = once_it_is("refunded", brand, order)
    stripe.send(event)

    assert len(stripe.refunds_of(session)) == 1
    assert brand.read(order["id"]) == refunded


def test_a_payment_that_settles_later_confirms_only_then(brand, stripe):
    order = held_order(brand)
    session = open_page(brand, stripe, order)
    completed = stripe.pay(session, payment_status="unpaid")

    stripe.send(completed)
    assert brand.read(order["id"])["status"] == "held"
    assert press_pay(brand, order).json()["code"] == "already_paid"

    settled = "checkout.session.async_payment_succeeded"
    stripe.send(stripe.change(session, settled, payment_status="paid"))
    stripe.send(completed)
    once_it_is("confirmed", brand, order)
    assert checkout_of(brand, session) == ("paid",)


def test_after_a_payment_that_fails_later_the_buyer_can_try_again(brand, stripe):
    order = held_order(brand)
    session = open_page(brand, stripe, order)
    completed = stripe.pay(session, payment_status="unpaid")

    stripe.send(stripe.change(session, "checkout.session.async_payment_failed"))
    stripe.send(completed)

    assert open_page(brand, stripe, order)["id"] != session["id"]


def test_a_refund_counts_only_when_it_has_succeeded(brand, stripe):
    order, session = paid_order(brand, stripe)
    stripe.refund_status = "pending"

    cancel(brand, order)
    [refund] = eventually(lambda: stripe.refunds_of(session))
    assert brand.read(order["id"])["status"] == "refund_due"

    stripe.send(stripe.change(refund, "refund.updated", status="succeeded"))
    once_it_is("refunded", brand, order)
    assert stripe.refunds_of(session) == [refund]

    stripe.send(stripe.change(refund, "refund.failed", status="failed"))
    once_checkout_is("refund_failed", brand, session)


def test_a_refund_that_fails_stays_owed(brand, stripe):
    order, session = paid_order(brand, stripe)
    stripe.refund_status = "failed"

    cancel(brand, order)

    once_checkout_is("refund_failed", brand, session)
    assert brand.read(order["id"])["status"] == "refund_due"


def test_a_refund_waits_out_trouble_at_stripe(brand, stripe):
    order, session = paid_order(brand, stripe)
    stripe.is_down = True

    cancel(brand, order)
    eventually(lambda: "Something went wrong" in checkout_of(brand, session, "problem")[0])
    stripe.is_down = False
    bring_forward(brand, "payments_checkout", "due_at", session["id"])

    once_it_is("refunded", brand, order)
    assert len(stripe.refunds_of(session)) == 1


def test_an_order_for_nothing_is_confirmed_and_cancelled_with_no_refund(brand, stripe):
    sale = held_order(brand, shipping_countries="DE")["sale"]
    brand.api("POST", f"sales/{sale}/stock", json=[{"sku": "42", "add": 1, "price": "0"}])
    order = brand.place(sale, "42", "buyer").json()
    session = open_page(brand, stripe, order)

    stripe.send(stripe.pay(session, payment_status="no_payment_required", payment_intent=None))
    once_it_is("confirmed", brand, order)
    refunds_before = len(stripe.refunds)
    cancel(brand, order)

    once_it_is("refunded", brand, order)
    assert len(stripe.refunds) == refunds_before


def test_what_the_merchant_refunded_at_stripe_is_not_refunded_again(brand, stripe):
    order, session = paid_order(brand, stripe)
    by_hand = stripe.create_refund({"payment_intent": session["payment_intent"]})

    cancel(brand, order)

    once_it_is("refunded", brand, order)
    assert stripe.refunds_of(session) == [by_hand]


@pytest.mark.parametrize(
    ("amount", "currency", "units"),
    [
        ("19.90", "EUR", 1990),
        ("1990", "JPY", 1990),
        ("1990", "ISK", 199000),
        ("1990", "UGX", 199000),
        ("1990", "HUF", 199000),
        ("1.250", "KWD", 1250),
    ],
)
def test_amounts_are_in_stripes_own_units(amount, currency, units):
    assert minor_units(Decimal(amount), currency) == units


def test_an_amount_is_never_rounded():
    with pytest.raises(ValueError, match="exactly"):
        minor_units(Decimal("1.255"), "LYD")


def test_the_address_is_found_in_events_of_older_api_versions():
    session = StripeObject.construct_from(
        {
            "id": "cs",
            "status": "complete",
            "payment_status": "paid",
            "amount_total": 1,
            "currency": "eur",
            "shipping_details": {"name": "Payer", "address": ADDRESS},
        },
        key=None,
    )

    assert CheckoutSession.of(session).payer()["city"] == "Dresden"


def test_the_stand_in_refuses_a_parameter_that_stripe_does_not_know():
    with pytest.raises(Refusal):
        check_names({"line_items[0][price_data][amount]": "1"}, SessionCreateParams)
