"""The challenge, invitations, blocks and reminders, in a shop that has them all switched on."""

from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.accounts.test_challenges import Cloudflare
from tests.browser.selling import change, from_now, orders_of
from tests.browser.shopping import (
    PHONE,
    agree,
    button,
    buy,
    finish_signing_in,
    sign_in,
    sign_in_code,
    ticket,
)
from tests.payments.connected import ConnectedShop
from tests.support.deployment import Deployment
from tests.support.services import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("before-the-day")
    with ConnectedShop(folder, brokered=False, CHALLENGE="altcha") as shop:
        yield shop.start()


def invite(shop, sale, *invitations):
    shop.api("POST", f"sales/{sale}/invitations", json=invitations).raise_for_status()


def code_for(shop, address):
    return lambda: next(map(sign_in_code, shop.post.to(address)), None)


def use_code(page, code):
    page.get_by_label("Have an invitation?").fill(code)
    button(page, "Use code").click()


def test_a_new_guest_proves_work_once_and_is_told_of_a_block(shop, visit):
    sale, proofs = shop.create_sale({"42": 500}, access="guests", limit_per_buyer=None), []

    def note_proofs(page):
        page.on("request", lambda request: proofs.append(request.headers.get("proof")))

    page = visit(shop, f"/sales/{sale}/", note_proofs)
    buy(page, "42")
    expect(ticket(page)).to_contain_text("It’s yours")
    page.reload()
    expect(button(page, "Buy another")).to_be_enabled()
    assert len([proof for proof in proofs if proof]) == 1

    block = {"buyer_kind": "guest", "buyer": orders_of(shop, sale)[0]["buyer"]}
    shop.api("POST", "blocks", json=block).raise_for_status()

    def is_refused():
        """A block takes a moment to reach the sequencer."""
        placed = len(orders_of(shop, sale))
        agree(page, "Buy another")
        eventually(lambda: len(orders_of(shop, sale)) > placed)
        return any(order["reason"] == "blocked" for order in orders_of(shop, sale))

    eventually(is_refused)
    expect(ticket(page)).to_contain_text("The shop does not accept this order")


WIDGET = """window.turnstile = {
  render: (holder, { sitekey, callback }) => callback(`human-${sitekey}-${Math.random()}`),
};"""


def test_turnstile_can_take_the_place_of_the_work(visit, tmp_path):
    def stand_in_for_the_widget(page):
        script = {"body": WIDGET, "content_type": "text/javascript"}
        page.route("https://challenges.cloudflare.com/**", lambda route: route.fulfill(**script))

    settings = {"CHALLENGE": "turnstile", "TURNSTILE_SITE_KEY": "site"}
    with Cloudflare() as cloudflare:
        settings |= {"TURNSTILE_SECRET_KEY": "secret", "TURNSTILE_API_URL": cloudflare.url}
        with Deployment(tmp_path, brokered=False, **settings) as shop:
            sale = shop.start().create_sale({"42": 1}, access="guests")
            page = visit(shop, f"/sales/{sale}/", stand_in_for_the_widget)
            buy(page, "42")
            expect(ticket(page)).to_contain_text("It’s yours")
            page.goto("/orders/")
            sign_in(page, shop, "human@example.com")

    assert [token[:10] for token in cloudflare.used] == ["human-site"] * 2


def test_the_form_waits_for_its_proof(shop, visit):
    address = "quick@example.com"

    def hold_the_search(page):
        """The search gives way by a message, which this keeps back until `goOn()`."""
        page.add_init_script("""
            const post = MessagePort.prototype.postMessage;
            MessagePort.prototype.postMessage = function (message) {
              window.goOn = () => (MessagePort.prototype.postMessage = post).call(this, message);
            };
        """)

    page = visit(shop, "/accounts/sign-in/", hold_the_search)
    page.get_by_label("E-mail address").fill(address)
    button(page, "Send me a code").click()
    expect(page.locator("main form")).to_have_attribute("aria-busy", "true")

    page.evaluate("goOn()")

    expect(page.get_by_role("heading")).to_have_text("Enter your code")


def test_a_code_opens_the_sale_early_and_only_as_often_as_it_may(shop, visit):
    times = {"early_opens_at": from_now(hours=1), "opens_at": from_now(hours=3)}
    sale = shop.create_sale({"42": 5}, access="guests", **times)
    invite(shop, sale, {"code": "MEMBERS", "max_buyers": 1})

    member = visit(shop, f"/sales/{sale}/?code=members", viewport=PHONE)
    expect(member.get_by_role("timer")).to_contain_text("Opens for you in")
    calendar = member.request.get(member.get_by_text("Add to calendar").get_attribute("href"))
    early = datetime.fromisoformat(times["early_opens_at"])
    assert f"DTSTART:{early:%Y%m%dT%H%M%SZ}" in calendar.text()
    other = visit(shop, f"/sales/{sale}/")
    use_code(other, "guessed")
    expect(other.get_by_text("That code is not known")).to_be_visible()
    use_code(other, "MEMBERS")
    expect(other.get_by_text("That code has been used up")).to_be_visible()

    change(shop, sale, early_opens_at=from_now(seconds=0))
    buy(member, "42")

    expect(ticket(member)).to_contain_text("It’s yours")
    expect(other.get_by_role("button", name="Opens in 2:5")).to_be_disabled()


def test_a_sale_for_the_invited_takes_a_sign_in_and_then_a_code(shop, visit):
    sale, address = shop.create_sale({"42": 5}, access="invited"), "uninvited@example.com"
    invite(shop, sale, {"code": "FRIENDS", "max_buyers": 1})
    page = visit(shop, f"/sales/{sale}/")
    sign_in(page, shop, address, code_for(shop, address))
    expect(button(page, "By invitation only")).to_be_disabled()

    use_code(page, "friends")
    buy(page, "42")

    expect(ticket(page)).to_contain_text("It’s yours")
    assert len(orders_of(shop, sale)) == 1


def test_remind_me_signs_the_shopper_in_and_can_be_taken_back(shop, visit):
    sale, address = shop.create_sale({"42": 5}, opens_at=from_now(days=3)), "fan@example.com"
    page = visit(shop, f"/sales/{sale}/")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()

    button(page, "Remind me").click()
    finish_signing_in(page, address, code_for(shop, address))

    expect(page.get_by_text("We will mail you before it starts")).to_be_visible()
    page.reload()
    button(page, "Cancel the reminder").click()
    expect(button(page, "Remind me")).to_be_visible()
    assert not shop.query("SELECT 1 FROM reminders_reminder")
