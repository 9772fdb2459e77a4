import pytest

from flashsale.accounts.models import Revocation, Shopper, SignIn, SignInCode
from flashsale.web.links import url_of
from tests.accounts.browsing import Browser
from tests.support.shoppers import new_shopper

pytestmark = pytest.mark.usefixtures("in_process")


def test_a_shopper_is_found_by_any_spelling_a_part_or_their_id(admin_client):
    kim, _ = new_shopper("kim@xn--bch-hoa.example"), new_shopper("lee@example.com")

    def found(term):
        page = admin_client.get(url_of(Shopper, "changelist", q=term))
        return [shopper.buyer for shopper in page.context["cl"].result_list]

    for term in ("KIM+shop@büch.example", "kim@", kim, kim.removeprefix("account:")):
        assert found(term) == [kim], term
    assert found("9" * 30) == found("nobody@example.com") == []
    assert "kim@büch.example" in admin_client.get(url_of(Shopper, "changelist")).text


def test_an_account_is_closed_and_opened_again(admin_client):
    browser = Browser().sign_in("kim@example.com")
    shopper = Shopper.objects.get()

    admin_client.post(url_of(shopper, "deactivate"))
    assert browser.buyer() is None

    admin_client.post(url_of(shopper, "reactivate"))
    assert browser.sign_in("kim@example.com").buyer() == shopper.buyer


def test_an_account_goes_only_by_erasure_which_leaves_no_address(admin_client, writer):
    buyer = Browser().sign_in("kim@example.com").buyer()
    shopper, sale = Shopper.objects.get(), writer.create_sale({"42": 1})
    writer.place(sale, "42", buyer)

    assert admin_client.post(url_of(shopper, "delete"), {"post": "yes"}).status_code == 403
    admin_client.post(url_of(shopper, "erase"))

    assert sale.orders.get().buyer.startswith("guest:erased-")
    assert not any(model.objects.exists() for model in (Shopper, SignIn, SignInCode))
    assert Revocation.objects.filter(buyer=buyer).exists()
    assert Browser().sign_in("kim@example.com").buyer() != buyer
