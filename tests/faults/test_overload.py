"""More orders than can be taken."""

import pytest

from orders.messages import encode_frame
from tests.faults.site import BACKLOG_LIMIT, assert_try_again
from tests.support.services import eventually

pytestmark = pytest.mark.slow


def retry_until_accepted(site, sale, buyer):
    def accepted():
        answer = site.place(sale, "42", f"b-{buyer}", key="k", wait=0)
        return answer.status_code == 202 and [answer.json()["id"]]

    return eventually(accepted)


def test_with_no_sequencer_orders_are_accepted_up_to_the_backlog_limit(site):
    sale = site.open_sale(units=10)
    eventually(lambda: site.metrics()["backlog"] == 0)
    site.sequencer.kill()

    ids = site.accept(sale, range(BACKLOG_LIMIT))
    assert_try_again(site.place(sale, "42", "one too many"))
    assert site.probe("readyz") == 200

    site.sequencer.start()
    ids += retry_until_accepted(site, sale, BACKLOG_LIMIT)
    site.assert_decided_in_turn(sale, ids, winners=10)


def test_a_full_broker_means_503_until_it_has_been_drained(site):
    sale = site.open_sale(units=10)
    site.sequencer.stop()
    ids = site.accept(sale, range(5))
    with site.transport() as transport:
        padding = encode_frame([]) + b" " * 90_000
        assert any(transport.send(padding).exception(30) for _ in range(100))

    for _ in range(20):
        assert_try_again(site.place(sale, "42", "b-5", key="k"))

    site.sequencer.start()
    ids += retry_until_accepted(site, sale, 5)
    site.assert_decided_in_turn(sale, ids, winners=6)
    assert site.logged(site.webs[0]).count("is unavailable") == 1


def test_one_token_that_hammers_gets_429_and_the_others_are_served(site):
    sale = site.open_sale(units=5)

    def order_as(buyer):
        token = site.api("POST", "buyer-tokens", json={"buyer": buyer}).json()["token"]
        headers = {"Authorization": f"Bearer {token}", "Prefer": "wait=30"}
        return lambda: site.api("POST", f"sales/{sale}/orders", json={"sku": "42"}, headers=headers)

    hammer, bystander = order_as("hammer"), order_as("bystander")
    answers = [hammer()]
    while answers[-1].status_code == 200 and len(answers) < 2000:
        answers.append(hammer())

    assert_try_again(answers[-1], 429)
    order = bystander().json()
    assert order["status"] == "confirmed"
    assert order["position"] == len(answers)  # what got 429 never reached the queue
