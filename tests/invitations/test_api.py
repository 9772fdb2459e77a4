import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from inventory.api.own_invitation import MISSES_OF_A_BUYER


def invite(shop, sale, *invitations):
    return shop.api("POST", f"sales/{sale}/invitations", json=list(invitations))


def as_buyer(shop, buyer):
    token = shop.api("POST", "buyer-tokens", json={"buyer": buyer}).json()["token"]
    return {"Authorization": f"Bearer {token}"}


def use(shop, sale, headers, code, node=0):
    return shop.api("POST", f"sales/{sale}/invitation", node, json={"code": code}, headers=headers)


def is_invited(shop, sale, headers):
    return shop.api("GET", f"sales/{sale}/invitation", headers=headers).json()["invited"]


def test_a_code_is_not_used_beyond_its_number_however_many_race_for_it(shop):
    sale = shop.create_sale({"42": 1}, access="invited")
    invite(shop, sale, {"code": "MEMBERS", "max_buyers": 7})
    buyers = [as_buyer(shop, f"buyer-{number}") for number in range(30)]

    with ThreadPoolExecutor(30) as threads:
        answers = list(threads.map(lambda n: use(shop, sale, buyers[n], "members", n), range(30)))

    assert sorted(answer.status_code for answer in answers) == [200] * 7 + [409] * 23
    assert [is_invited(shop, sale, each) for each in buyers] == [a.is_success for a in answers]


def test_an_invitation_is_listed_and_can_be_taken_back(shop):
    sale, buyer = shop.create_sale({"42": 1}, access="invited"), as_buyer(shop, "customer")
    assert (
        invite(shop, sale, {"buyer": "customer"}, {"email": "a@example.com"}).json()["added"] == 2
    )
    first = shop.api("GET", f"sales/{sale}/invitations?limit=1").json()
    listed = first["results"] + shop.http.get(first["next"]).json()["results"]
    ids = {each["invitee"]: each["id"] for each in listed}
    assert (ids.keys(), is_invited(shop, sale, buyer)) == ({"shop:customer", "a@example.com"}, True)

    shop.api("DELETE", f"sales/{sale}/invitations/{ids['shop:customer']}")

    assert not is_invited(shop, sale, buyer)


def test_only_wrong_guesses_count_towards_the_limit(embedded):
    sale = embedded.create_sale({"42": 1}, access="invited")
    invite(embedded, sale, {"code": "MEMBERS", "max_buyers": 5})
    fan, guesser = (as_buyer(embedded, secrets.token_hex()) for _ in range(2))
    # Twice the limit and one, since the counts start again when their window ends.
    tries = range(2 * MISSES_OF_A_BUYER + 1)

    assert {use(embedded, sale, fan, "MEMBERS").status_code for _ in tries} == {200}
    assert any(use(embedded, sale, guesser, f"GUESS{n}").status_code == 429 for n in tries)


@pytest.mark.parametrize(
    "wrong",
    [
        {},
        {"email": "kim"},
        {"email": "kim@example.com", "buyer": "7"},
        {"code": "MEMBERS"},
        {"code": "ABC", "max_buyers": 1},
        {"code": "MEMBERS", "max_buyers": 2**40},
        {"mail": "kim@example.com"},
    ],
)
def test_a_list_with_a_wrong_invitation_stores_nothing(embedded, wrong):
    sale = embedded.create_sale({"42": 1})

    answer = invite(embedded, sale, {"buyer": "fine"}, wrong)

    assert (answer.status_code, "$[1]" in answer.json()["detail"]) == (422, True)
    assert embedded.api("GET", f"sales/{sale}/invitations").json()["results"] == []
