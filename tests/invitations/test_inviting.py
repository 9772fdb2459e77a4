import pytest
from django.core.exceptions import ValidationError

from inventory.invitations import (
    CodeUse,
    Verdict,
    by_code,
    by_email,
    by_shops_id,
    invite,
    invited_among,
    use_codes,
)
from inventory.models import Sale
from tests.support.shoppers import new_shopper


@pytest.fixture
def sale(db):
    return Sale.objects.create(slug="drop", name="Drop", access="invited")


def use(sale, code, *buyers):
    return use_codes([CodeUse(sale.pk, f"shop:{buyer}", code) for buyer in buyers])


def test_an_address_invites_its_account_even_if_that_is_made_later(sale):
    invite(sale.pk, [by_email("K.im+news@GoogleMail.com"), by_shops_id("7")])
    kim, lee = new_shopper("ki.m@gmail.com"), new_shopper("lee@example.com")
    other = Sale.objects.create(slug="other", name="Other")

    buyers = [kim, lee, "shop:7", "guest:7", "account:7"]

    assert invited_among(sale.pk, buyers) == {kim, "shop:7"}
    assert invited_among(other.pk, buyers) == set()


def test_inviting_again_adds_nothing(sale):
    invitees = [by_email("kim@example.com"), by_email("KIM@example.com"), by_code("MEMBERS", 2)]

    assert [invite(sale.pk, invitees), invite(sale.pk, invitees)] == [2, 0]


def test_a_code_counts_each_buyer_once_and_none_who_is_invited_anyway(sale):
    invite(sale.pk, [by_code("Early-Bird", 2), by_shops_id("listed")])

    verdicts = use(sale, " earlybird", "listed", "a", "a", "b", "c")

    assert verdicts == [*[Verdict.INVITED] * 4, Verdict.USED_UP]
    assert use(sale, "EARLY BIRD", "a", "c") == [Verdict.INVITED, Verdict.USED_UP]
    assert use(sale, "LATEBIRD", "c") == [Verdict.UNKNOWN]
    assert invited_among(sale.pk, ["shop:a", "shop:b", "shop:c"]) == {"shop:a", "shop:b"}


def test_a_code_that_is_given_again_gets_its_new_number_but_keeps_its_buyers(sale):
    invite(sale.pk, [by_code("MEMBERS", 2)])
    use(sale, "MEMBERS", "a", "b")

    invite(sale.pk, [by_code("MEMBERS", 1)])
    assert use(sale, "MEMBERS", "b", "c") == [Verdict.INVITED, Verdict.USED_UP]

    invite(sale.pk, [by_code("MEMBERS", 3)])
    assert use(sale, "MEMBERS", "c", "d") == [Verdict.INVITED, Verdict.USED_UP]


def test_early_access_must_come_before_the_opening(sale):
    sale.early_opens_at = sale.opens_at

    with pytest.raises(ValidationError, match="before the sale opens"):
        sale.validate_constraints()
