"""Other browsers than Chromium, and other senses than sight."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.firefox import started_firefox
from tests.browser.selling import change, from_now, statuses
from tests.browser.shopping import PHONE, agree, button, buy, mailed_code, sign_in, ticket
from tests.support.services import eventually

pytestmark = pytest.mark.slow


def test_the_main_way_in_firefox(embedded, tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox; it is not installed")
    sale = embedded.create_sale({"41": 1, "42": 1}, hold_seconds=600, opens_at=from_now(hours=1))
    with started_firefox(program, tmp_path) as firefox:
        firefox.goto(f"{embedded.url}/sales/{sale}/")
        firefox.click("a", "Sign in")
        firefox.type("[name=email]", "firefox@example.com")
        firefox.click("button", "Send me a code")
        code = eventually(lambda: mailed_code(embedded, "firefox@example.com"))
        firefox.type("[name=code]", code)
        firefox.click("button", "Sign in")
        firefox.find("p", "Signed in as")
        firefox.find("button", "Opens in")
        firefox.click("[value='42']")
        change(embedded, sale, opens_at=from_now(seconds=1))

        firefox.click("button", "Buy")
        firefox.find(".ticket", "left to pay")
        firefox.find(".sizes label", "Sold out")
        firefox.click("a", "View order")
        firefox.find("h1", "Your order")
        firefox.click("button", "Cancel order")
        firefox.click("button", "Yes")
        firefox.find(".ticket", "Cancelled")

    assert statuses(embedded, sale) == [("42", "cancelled")]


@pytest.mark.parametrize(
    "look", [{"color_scheme": "light", "viewport": PHONE}, {"color_scheme": "dark"}], ids=str
)
def test_axe_finds_nothing_serious_on_any_page(embedded, visit, look):
    sizes = {"41": 0, "42": 1, "43": 20}
    sale = embedded.create_sale(sizes, hold_seconds=600, limit_per_buyer=2)
    draw = embedded.create_sale(sizes, draw=True, opens_at=from_now(hours=1))
    large = embedded.create_sale({f"A{number}": 1 for number in range(40)})
    invited = embedded.create_sale(sizes, access="invited", opens_at=from_now(hours=1))
    page, findings = visit(embedded, "/", **look), []

    def check(path=None):
        if path:
            page.goto(path)
        findings.extend(
            (page.url, violation["id"], [node["html"] for node in violation["nodes"]][:3])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        )

    for path in ("/", "/nothing", "/orders/", f"/orders/{'0' * 32}/", f"/sales/{large}/?q=a"):
        check(path)
    page.goto(f"/sales/{invited}/")
    expect(button(page, "Use code")).to_be_visible()
    check()
    check("/accounts/sign-in/")
    page.get_by_label("E-mail address").fill("checked@example.com")
    button(page, "Send me a code").click()
    expect(page.get_by_label("Code")).to_be_visible()
    check()
    page.context.clear_cookies()

    page.goto(f"/sales/{draw}/")
    expect(button(page, "Sign in to enter")).to_be_enabled()
    check()
    sign_in(page, embedded, f"{draw}@example.com")
    buy(page, "42", "Enter the draw")
    page.get_by_role("link", name="View order").click()
    expect(page.get_by_role("heading", name="Your order")).to_be_visible()
    page.get_by_text("A fair draw").click()
    check()

    page.goto(f"/sales/{sale}/")
    buy(page, "42")
    expect(ticket(page)).to_contain_text("left to pay")
    page.get_by_role("radio", name="41").check()
    agree(page, "Join the waiting list")
    expect(ticket(page)).to_contain_text("Your place")
    check()
    button(page, "Cancel order").click()
    check()
    check("/orders/")
    check("/accounts/sign-out/")

    assert findings == []
