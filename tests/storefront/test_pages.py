from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import Permission, User
from django.template.loader import render_to_string
from django.utils import translation

from flashsale.storefront.calendar import render_calendar
from flashsale.storefront.cards import CARDS_PER_PAGE
from flashsale.storefront.rendering import render_sale
from flashsale.storefront.searching import search
from flashsale.storefront.templatetags.storefront import duration
from inventory.catalogue import load_listing
from inventory.lines import Line
from inventory.models import Sale
from inventory.money import format_money


def test_the_sale_page_is_rendered_with_no_query(writer, django_assert_num_queries):
    listing, _ = load_listing(writer.create_sale({"42": 1}, draw=True))

    with django_assert_num_queries(0):
        page = render_sale(listing, 1)

    assert listing.sale.draw_seed_hash in page
    assert listing.sale.draw_seed not in page


def test_merchants_text_stays_text(writer, client):
    markup = '"><script>alert(1)</script>'
    sale = writer.create_sale({"42": 1}, name=markup, description=markup, access="guests")
    writer.restock(sale, Line(markup, 1, product=markup, label=markup, price=Decimal(1)))
    sale.products.update(description=markup)

    for path in ("/", f"/sales/{sale.slug}/"):
        page = client.get(path).text
        assert "&lt;script&gt;alert(1)" in page
        assert "<script>alert" not in page


@pytest.mark.parametrize("hidden", [{"published": False}, {"archived": True}])
def test_a_hidden_sale_shows_to_staff_alone(writer, client, hidden):
    sale = writer.create_sale({"42": 1}, **hidden)
    user = User.objects.create_user("clerk")
    user.user_permissions.add(Permission.objects.get(codename="view_sale"))
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    assert client.get(sale.get_absolute_url()).status_code == 404

    User.objects.update(is_staff=True)
    preview = client.get(sale.get_absolute_url())

    assert "only staff can see" in preview.text
    assert "no-store" in preview["Cache-Control"]
    assert sale.slug not in client.get("/").text


def test_the_list_has_open_then_coming_then_ended_sales_and_no_unlisted_one(writer, client):
    day = timedelta(days=1)
    ended = {"opens_at": writer.now - 2 * day, "closes_at": writer.now - day}
    writer.create_sale({"42": 1}, name="Ended one", **ended)
    writer.create_sale({"42": 1}, name="Later one", opens_at=writer.now + 2 * day)
    writer.create_sale({"42": 1}, name="Sooner one", opens_at=writer.now + day)
    writer.create_sale({"42": 1}, name="Open one")
    writer.create_sale({"42": 1}, name="Rehearsed one", rehearsal=True)
    writer.create_sale({"42": 1}, name="Invited one", access="invited")

    page = client.get("/").text

    places = [page.index(f"{name} one") for name in ("Open", "Sooner", "Later", "Ended")]
    assert places == sorted(places)
    assert "Rehearsed" not in page
    assert "Invited" not in page


def test_many_products_come_a_page_at_a_time_and_the_unpriced_not_at_all(writer, client):
    sale = writer.create_sale({"42": 1})
    writer.restock(sale, Line("FREE", 1), *(Line(f"P{n}", 1, price=Decimal(5)) for n in range(30)))

    def cards(query):
        return client.get(sale.get_absolute_url() + query).text.count("<article")

    assert cards("") == cards("?page=nonsense") == CARDS_PER_PAGE
    assert cards("?page=2") == cards("?page=999") == 31 - CARDS_PER_PAGE
    assert (cards("?q=p29"), cards("?q=runner+42"), cards("?q=free")) == (1, 1, 0)


@pytest.mark.parametrize(
    ("query", "skus"),
    [
        ("size 42", "42"),
        ("cafe CREME", "C"),
        ("Tee 11 M", "11-M"),
        ("tee 11 s", "11-S"),
        ("tee 11", "11-M 11-S"),
        ("tee 0", "110-M"),
        ("size", ""),
    ],
)
def test_a_search_finds_what_was_meant(writer, query, skus):
    sale = writer.create_sale({"42": 1})
    tees = [("11", "M"), ("11", "S"), ("110", "M")]
    writer.restock(
        sale,
        Line("C", 1, product="Café crème"),
        *(Line(f"{n}-{size}", 1, product=f"Men's Tee {n}", label=size) for n, size in tees),
    )

    assert [item.sku for item in search(load_listing(sale)[0], query)] == skus.split()


def test_the_shops_own_name_logo_links_and_colour_are_used(db, client, settings):
    settings.SHOP_NAME, settings.SHOP_LOGO_URL = "Ridge & Co", "/media/shop/logo.svg"
    settings.SHOP_TERMS_URL, settings.SHOP_PRIVACY_URL = "/terms", "/privacy"
    settings.SHOP_ACCENT = "#102a83"

    page = client.get("/").text

    assert '<img src="/media/shop/logo.svg" alt="Ridge &amp; Co">' in page
    assert 'href="/terms"' in page
    assert 'href="/privacy"' in page
    assert "--accent: #102a83; --on-accent: #fff" in render_to_string("storefront/theme.css")


def test_a_link_preview_has_the_name_and_a_photograph_but_no_drawing(writer, settings):
    settings.SITE_URL = "https://shop.example"
    sale = writer.create_sale({"42": 1}, name='"Ridge" & Co')

    def page_with(picture):
        sale.products.update(picture=picture)
        return render_sale(load_listing(sale)[0], 1)

    page = page_with("products/shoe.webp")

    assert '"og:title" content="&quot;Ridge&quot; &amp; Co"' in page
    assert f'"og:url" content="https://shop.example/sales/{sale.slug}/"' in page
    assert '"og:image" content="https://shop.example/media/products/shoe.webp"' in page
    assert "og:image" not in page_with("products/shoe.svg")


def test_a_calendar_file_has_the_opening_and_keeps_a_name_as_text():
    name, opening = "Ü" * 60 + ";\r\nEND:VEVENT", datetime.fromisoformat("2030-05-01T12:00+02:00")
    sale = Sale(slug="a", name=name, opens_at=opening, early_opens_at=opening - timedelta(days=1))

    file = render_calendar(sale, is_early=False)

    assert max(len(line.decode().encode()) for line in file.split(b"\r\n")) <= 75
    lines = file.decode().replace("\r\n ", "").split("\r\n")
    assert f"SUMMARY:{'Ü' * 60}\\; END:VEVENT opens" in lines
    assert "DTSTART:20300501T100000Z" in lines
    assert b"DTSTART:20300430T100000Z" in render_calendar(sale, is_early=True)


def test_prices_have_their_currencys_decimals_and_times_are_not_rounded():
    assert format_money(Decimal(1990), "JPY") == "¥1,990"
    assert [duration(5400), duration(86400), duration(61)] == ["90 minutes", "1 day", "61 seconds"]
    with translation.override("de"):
        assert format_money(Decimal("19.9"), "EUR") == "19,90\N{NO-BREAK SPACE}€"


@pytest.mark.parametrize("name", ["400", "403", "403_csrf", "404", "500"])
def test_an_error_page_needs_neither_request_nor_database(name):
    assert "See the drops" in render_to_string(f"{name}.html")
