"""What the shopper meant is not lost, and what they look for is not hidden."""

import re

from playwright.sync_api import expect

from tests.browser.selling import change, from_now, orders_of, restock, statuses
from tests.browser.shopping import PHONE, button, buy, sign_in, ticket


def tees(count, *sizes):
    return [
        {"sku": f"T{n}-{size}", "product": f"Tee {n}", "label": size, "total": 5, "price": "9"}
        for n in range(count)
        for size in sizes
    ]


def searchable_sale(deployment, **terms):
    sale = deployment.create_sale({"42": 1}, **terms)
    restock(deployment, sale, *tees(25, "S", "M"))
    deployment.wait_until_shown(sale, lambda shown: len(shown["variants"]) > 1)
    return sale


def test_a_merchants_change_keeps_size_quantity_tick_and_focus(embedded, visit):
    sale = embedded.create_sale({"41": 2, "42": 2}, access="guests", limit_per_buyer=2)
    restock(embedded, sale, *tees(1, "M"))
    page = visit(embedded, f"/sales/{sale}/")
    card = page.get_by_role("article", name="Runner")
    card.get_by_role("radio", name="42").check()
    card.get_by_label("If I miss out").check()
    card.get_by_label("Quantity").fill("2")

    restock(embedded, sale, {"sku": "T0-M", "price": "11"}, {"sku": "42", "price": "15"})
    expect(page.locator(".price")).to_have_text(["$15.00", "$11.00"])

    expect(card.get_by_label("Quantity")).to_be_focused()
    page.keyboard.press("Enter")
    expect(ticket(page)).to_contain_text("2 × Size 42 is confirmed")
    assert orders_of(embedded, sale)[0]["waitlist"]


def test_nothing_moves_at_the_opening_and_the_first_click_after_it_counts(embedded, visit):
    sale = embedded.create_sale({"42": 9}, access="guests", opens_at=from_now(hours=1))
    restock(embedded, sale, *tees(1, "M"))
    page = visit(embedded, f"/sales/{sale}/", viewport=PHONE)
    buttons = page.locator("[data-buy]")
    expect(buttons).to_contain_text(["Opens in", "Opens in"])
    buttons.first.hover()
    page.mouse.down()
    page.mouse.up()
    before = [each.bounding_box() for each in buttons.all()]

    change(embedded, sale, opens_at=from_now(seconds=1))
    expect(buttons).to_have_text(["Buy", "Buy"])

    assert [each.bounding_box() for each in buttons.all()] == before
    page.mouse.down(click_count=2)  # as a browser numbers clicks that follow each other quickly
    page.mouse.up(click_count=2)
    expect(ticket(page)).to_contain_text("It’s yours")


def test_a_press_before_the_scripts_have_loaded_loses_nothing(embedded, visit):
    sale, scripts = searchable_sale(embedded, access="guests"), []
    page = visit(embedded, "/healthz")
    page.route("**/*.js", lambda route: scripts.append(route))
    page.goto(f"/sales/{sale}/?q=tee+11", wait_until="commit")
    page.get_by_role("radio", name="M").check()

    button(page, "One moment…").click(force=True)
    scripts[0].continue_()

    button(page, "Buy").click()
    expect(ticket(page)).to_contain_text("Size M is confirmed")
    assert page.url.endswith("?q=tee+11")


def test_search_size_and_quantity_survive_signing_in(embedded, visit):
    sale = searchable_sale(embedded, limit_per_buyer=3)
    page = visit(embedded, f"/sales/{sale}/?q=tee+11")
    expect(button(page, "Sign in to order")).to_be_enabled()
    page.get_by_role("radio", name="M").check()
    page.get_by_label("Quantity").fill("3")

    sign_in(page, embedded, "chooser@example.com")
    button(page, "Buy").click()

    expect(ticket(page)).to_contain_text("3 × Size M is confirmed")
    expect(page.get_by_role("searchbox")).to_have_value("tee 11")


def test_a_narrowed_search_knows_of_an_order_for_another_size(embedded, visit):
    sale = searchable_sale(embedded, access="guests")
    page = visit(embedded, f"/sales/{sale}/?q=Tee+11+size+S")
    buy(page, "S")
    expect(ticket(page)).to_contain_text("It’s yours")

    page.get_by_role("searchbox").fill("Tee 11 M")
    with page.expect_navigation():
        page.keyboard.press("Enter")

    expect(page.get_by_role("radio")).to_have_accessible_name(re.compile("^M"))
    expect(button(page, "Limit reached")).to_be_disabled()
    expect(ticket(page)).to_contain_text("Size S is confirmed")


def test_an_entry_is_changed_in_one_step_and_a_refused_change_says_that_it_is_gone(embedded, visit):
    sale = embedded.create_sale({"41": 1, "42": 1}, draw=True, opens_at=from_now(hours=1))
    page = visit(embedded, f"/sales/{sale}/")
    sign_in(page, embedded, "undecided@example.com")
    buy(page, "41", "Enter the draw")
    expect(button(page, "Entered")).to_be_disabled()

    page.get_by_role("radio", name="42").check()
    button(page, "Change my entry").click()

    expect(ticket(page)).to_contain_text("You entered for Size 42")
    assert statuses(embedded, sale) == [("41", "cancelled"), ("42", "entered")]

    page.route(lambda url: "revision=" in url, lambda route: route.abort())
    restock(embedded, sale, {"sku": "41", "price": "99"})
    page.get_by_role("radio", name="41").check()
    button(page, "Change my entry").click()
    expect(ticket(page)).to_contain_text("The price has changed")
    expect(page.get_by_text("You are not in the draw")).to_be_visible()


BROKEN_WORDS = """() => {
  const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    for (const word of text.data.matchAll(/\\p{L}{2,20}/gu)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const isSeen = !text.parentElement.closest("code, .unseen, .skip");
      if (isSeen && range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  return document.body.scrollWidth > innerWidth ? ["the page is too wide"] : broken;
}"""


def test_no_name_breaks_in_mid_word_on_a_phone(embedded, visit):
    sale = embedded.create_sale({"42": 1}, name="Extraordinary Anniversary", access="guests")
    line = {"product": "Mountaineering Windbreaker", "total": 1, "price": "12345.90"}
    labels = ("Ultramarineblue", "Grey")
    restock(embedded, sale, *({"sku": label, "label": label, **line} for label in labels))
    embedded.wait_until_shown(sale, lambda shown: len(shown["variants"]) > 1)
    page = visit(embedded, f"/sales/{sale}/", viewport={"width": 320, "height": 640})
    card = page.get_by_role("article", name="Mountaineering")
    buy(card, "Ultramarineblue")
    expect(ticket(page)).to_contain_text("Total: $12,345.90")
    assert page.evaluate(BROKEN_WORDS) == []

    order_page = f"/orders/{orders_of(embedded, sale)[0]['id']}/"
    for path in ("/orders/", order_page, "/", f"/sales/{sale}/?lang=fr", f"{order_page}?lang=de"):
        page.goto(path)
        assert page.evaluate(BROKEN_WORDS) == []
