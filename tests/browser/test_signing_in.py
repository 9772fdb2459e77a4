"""Signing in on a phone, with the slips that people make."""

import pytest
from playwright.sync_api import expect

from tests.accounts.mail_server import WatchedMailServer
from tests.browser.shopping import button, sign_in
from tests.support.deployment import Deployment

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
START = "/accounts/sign-in/?next=/orders/%3Fpage%3D1%23list"
RETURNED = "**/orders/?page=1#list"


@pytest.fixture(scope="module")
def post():
    with WatchedMailServer() as server:
        yield server


@pytest.fixture(scope="module")
def mailing(post, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("signing-in"), f"smtp://127.0.0.1:{post.port}"
    with Deployment(folder, brokered=False, EMAIL_URL=url, CHALLENGE="altcha") as shop:
        yield shop.start()


def ask(page, address):
    page.get_by_label("E-mail address").fill(address)
    button(page, "Send me a code").tap()


def enter(page, code):
    page.get_by_label("Code").fill(code)
    with page.expect_navigation():
        button(page, "Sign in").tap()


def code_for(page, post, address):
    expect(page.get_by_text("It is on its way")).to_be_visible()
    return post.codes(address)[-1]


def test_every_slip_leads_on_and_the_way_back_is_kept(mailing, post, visit):
    post.refusals["kunde@nowhere.example"] = "550 5.1.1"
    page = visit(mailing, START, **PHONE)

    ask(page, "kunde@nowhere.example")
    expect(page.get_by_role("alert")).to_contain_text("Is it spelled right?")
    ask(page, "knude@büch.example")
    page.get_by_role("link", name="use another address").tap()
    expect(page.get_by_label("E-mail address")).to_be_visible()
    ask(page, "kunde@büch.example")
    expect(page.get_by_text("on its way to kunde@büch.example")).to_be_visible()

    for _ in range(3):
        enter(page, "AAAA-AAAA")
    expect(page.get_by_role("alert")).to_contain_text("tried too often")
    button(page, "Send me a code").tap()
    enter(page, code_for(page, post, "kunde@xn--bch-hoa.example"))

    page.wait_for_url(RETURNED)
    expect(page.get_by_text("Signed in as kunde@büch.example")).to_be_visible()


def double_tap(page, name):
    """On a slow line: the shop gets both taps, and the browser drops its answer to the first."""
    session = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": 600, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", slow)
    button(page, name).evaluate("it => { it.click(); setTimeout(() => it.click(), 250) }")


def test_double_taps_send_one_mail_and_sign_in(mailing, post, visit):
    page = visit(mailing, START, **PHONE)

    page.get_by_label("E-mail address").fill("eager@example.com")
    double_tap(page, "Send me a code")
    code = code_for(page, post, "eager@example.com")
    page.get_by_label("Code").fill(code)
    double_tap(page, "Sign in")

    expect(page.get_by_text("Signed in as eager@example.com")).to_be_visible()
    assert len(post.codes("eager@example.com")) == 1


def test_a_strangers_requests_do_not_shut_the_owner_out(mailing, post, visit):
    stranger, owner = visit(mailing, START, **PHONE), visit(mailing, START, **PHONE)
    for _ in range(3):
        ask(stranger, "owner@example.com")
        stranger.get_by_role("link", name="Send a new code").tap()

    ask(owner, "owner@example.com")
    enter(owner, code_for(owner, post, "owner@example.com"))

    expect(owner.get_by_text("Signed in as owner@example.com")).to_be_visible()


def test_a_second_window_cannot_buy_after_signing_out(mailing, post, visit):
    sale, address = mailing.create_sale({"42": 1}, access="accounts"), "twice@example.com"
    page = visit(mailing, f"/sales/{sale}/")
    sign_in(page, mailing, address, lambda: next(reversed(post.codes(address)), None))
    expect(button(page, "Buy")).to_be_enabled()

    other = page.context.new_page()
    other.goto(f"{mailing.url}/orders/")
    with other.expect_navigation():
        button(other, "Sign out").click()
    button(page, "Buy").evaluate_all("all => all.forEach(it => it.click())")  # if it is still there

    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    expect(page.get_by_text(address)).to_be_hidden()
    assert mailing.api("GET", f"orders?sale={sale}").json()["results"] == []
