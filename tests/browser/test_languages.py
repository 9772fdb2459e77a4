import re

from playwright.sync_api import expect

from tests.browser.shopping import button, buy, ticket


def test_the_browser_chooses_the_language_and_the_switch_overrules_it(embedded, visit):
    sale = embedded.create_sale({"41": 1, "42": 1200}, access="guests", currency="EUR")
    page = visit(embedded, f"/sales/{sale}/", locale="de-DE")
    expect(page.get_by_role("radio", name="42 noch 1.200")).to_be_visible()
    buy(page, "42", "Kaufen")
    expect(ticket(page)).to_contain_text("Größe 42 ist bestätigt")
    expect(ticket(page)).to_contain_text("Gesamt: 19,90 €")

    page.get_by_role("link", name="中文").click()

    expect(ticket(page)).to_contain_text("尺码 42 已确认")
    expect(page.locator("time").first).to_have_text(re.compile(r"\d+月\d+日"))
    page.get_by_role("link", name="我的订单").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("我的订单")


def test_the_choice_holds_behind_a_cache_that_ignores_cookies(embedded, visit):
    sale = embedded.create_sale({"42": 1}, access="guests")
    page = visit(embedded, "/")
    page.get_by_role("link", name="Français").click()
    expect(page.get_by_role("link", name="Mes commandes")).to_be_visible()
    cached = embedded.http.get(f"{embedded.url}/sales/{sale}/").text
    page.route(f"**/{sale}/", lambda route: route.fulfill(body=cached, content_type="text/html"))

    page.goto(f"/sales/{sale}/", wait_until="commit")

    expect(button(page, "Acheter")).to_be_enabled()
