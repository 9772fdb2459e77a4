"""Shoppers were Django users, with Django's sessions."""

import pytest

from orders.ids import order_id
from tests.accounts.browsing import ASK, ENTER, SIGN_OUT
from tests.browser.shopping import sign_in_code
from tests.support.services import eventually
from tests.upgrade.shop import UpgradedShop


def refusal_of(upgraded, token):
    answer = upgraded.api("GET", "orders", headers={"Authorization": f"Bearer {token}"})
    return answer.json().get("code")


def test_shoppers_have_left_the_users_and_kept_their_ids(upgraded):
    stored = dict(upgraded.query("SELECT email, id FROM accounts_shopper"))

    assert upgraded.query("SELECT username FROM auth_user") == [("boss",)]
    for name in ("regular", "entrant", "inactive"):
        buyer = upgraded.record["shoppers"][name]["buyer"]
        assert buyer == f"account:{stored[f'{name}@example.com']}"


def test_a_code_opens_the_old_account(upgraded):
    browser, address = upgraded.browser_of("guest"), "regular@example.com"

    browser.post(ASK, data={"email": address})
    bodies = (mail.get_body("plain").get_content() for mail in upgraded.post.to(address))
    browser.post(ENTER, data={"code": next(filter(None, map(sign_in_code, bodies)))})

    assert (
        browser.get("/shopper").json()["buyer"] == upgraded.record["shoppers"]["regular"]["buyer"]
    )


def test_live_tokens_work_unless_their_account_was_deactivated(upgraded):
    assert refusal_of(upgraded, upgraded.record["shoppers"]["regular"]["token"]) is None
    assert refusal_of(upgraded, upgraded.record["shoppers"]["inactive"]["token"]) == "token_revoked"


def test_an_old_session_gets_the_new_cookie_and_can_be_ended(upgraded):
    browser = upgraded.browser_of("entrant")
    answer = browser.get("/shopper")
    assert "shopper" in answer.cookies

    browser.post(SIGN_OUT)

    assert "token" not in upgraded.browser_of("entrant").get("/shopper").json()
    eventually(lambda: refusal_of(upgraded, answer.json()["token"]) == "token_revoked")


class ShopWhoseBossOrdered(UpgradedShop):
    def manage(self, *arguments, **options):
        [(self.boss,)] = self.query("SELECT id FROM auth_user WHERE username = 'boss'")
        buyer = f"account:{self.boss}"
        self.query(
            f"UPDATE orders_order SET id = '{order_id('any', buyer, b'')}', buyer = '{buyer}' "
            "WHERE change = (SELECT min(change) FROM orders_order WHERE status = 'refused')"
        )
        return super().manage(*arguments, **options)


@pytest.mark.slow
def test_what_staff_ordered_keeps_an_owner_that_no_code_opens(tmp_path):
    with ShopWhoseBossOrdered(tmp_path, "sqlite") as shop:
        own = f"SELECT mailbox_key FROM accounts_shopper WHERE id = {shop.boss}"
        assert shop.query(own) == [(None,)]
        assert shop.query(f"SELECT 1 FROM accounts_signin WHERE shopper_id = {shop.boss}")
        assert shop.query("SELECT id FROM auth_user") == [(shop.boss,)]
