import gettext
import re
from io import BytesIO

import httpx
import pytest
from babel.messages import Catalog

from flashsale.settings import storefront as storefront_settings
from tests.storefront import catalogues


@pytest.fixture(scope="module")
def strings():
    return catalogues.strings()


@pytest.mark.parametrize("locale", catalogues.LOCALES)
def test_every_string_is_translated_and_compiled(locale, strings):
    """If this fails, run `python -m tests.storefront.catalogues`."""
    catalogue = catalogues.read(locale)
    stored = catalogues.po_file(locale).with_suffix(".mo").read_bytes()

    def texts(compiled):
        return gettext.GNUTranslations(BytesIO(compiled))._catalog | {"": "a header"}

    assert catalogues.faults(catalogue, strings) == []
    assert texts(stored) == texts(catalogues.compiled(catalogue))


def test_the_check_finds_a_missing_string_and_a_wrong_placeholder(strings):
    catalogue = Catalog()
    catalogue.add("Buy", "Kaufen")
    catalogue.add("{count} left", "noch {anzahl}")

    faults = catalogues.faults(catalogue, strings)

    assert "Buy" not in faults
    assert {"{count} left", "See your order", "Send me a code", "Size %(label)s"} <= set(faults)


@pytest.fixture(scope="module")
def sale_url(embedded):
    return f"{embedded.url}/sales/{embedded.create_sale({'42': 1}, currency='EUR')}/"


def language_of(answer):
    return re.search(r'<html lang="(.*?)"', answer.text)[1]


@pytest.mark.parametrize("query", ["", "?q=42"], ids=["cached", "rendered"])
@pytest.mark.parametrize(
    ("wishes", "language", "price"),
    [
        ("de-AT,de;q=0.9,en;q=0.8", "de", "19,90\N{NO-BREAK SPACE}€"),
        ("it,es;q=0.5,fr;q=0.8", "fr", "19,90\N{NO-BREAK SPACE}€"),
        ("zh-CN", "zh-hans", "€19.90"),
        ("it, de;q=0", "en", "€19.90"),
        (";;;" * 500, "en", "€19.90"),
    ],
    ids=["regional", "by weight", "Chinese", "none of ours", "nonsense"],
)
def test_the_browser_chooses_the_language(sale_url, query, wishes, language, price):
    answer = httpx.get(sale_url + query, headers={"Accept-Language": wishes}, timeout=60)

    assert language_of(answer) == language
    assert price in answer.text
    assert "Accept-Language" in answer.headers["Vary"]


@pytest.mark.parametrize(
    ("query", "cookie", "language", "cache"),
    [
        ("", "fr", "fr", "private"),
        ("", "de", "de", "public"),
        ("", "xx", "de", "public"),
        ("?lang=es", "fr", "es", "public"),
        ("?lang=xx", "fr", "fr", "private"),
    ],
)
def test_no_shared_cache_may_keep_what_a_cookie_chose(sale_url, query, cookie, language, cache):
    headers = {"Accept-Language": "de", "Cookie": f"language={cookie}"}

    answer = httpx.get(sale_url + query, headers=headers, timeout=60)

    assert language_of(answer) == language
    assert answer.headers["Cache-Control"].startswith(cache)


@pytest.mark.parametrize(
    ("referer", "back"),
    [
        ("http://testserver/sales/a/?q=b&lang=fr", "http://testserver/sales/a/?lang=de&q=b"),
        ("https://elsewhere.example/", "/?lang=de"),
        ("", "/?lang=de"),
    ],
)
def test_the_switch_leads_back_to_the_shops_own_page(client, referer, back):
    answer = client.get("/language/de", headers={"Referer": referer})

    assert (answer.url, answer.cookies["language"].value) == (back, "de")


def test_a_shop_with_one_language_has_no_switch(db, client, settings):
    settings.LANGUAGES = [("en", "en")]

    page = client.get("/?lang=de")

    assert language_of(page) == "en"
    assert "hreflang" not in page.text
    assert client.get("/language/de").status_code == 404


@pytest.mark.parametrize(
    ("fallback", "setting", "offered"),
    [("en", "de, FR", "en de fr"), ("de-AT", "en,de", "de-at en"), ("de", "en,de", "en de")],
)
def test_the_fallback_is_always_offered(monkeypatch, fallback, setting, offered):
    monkeypatch.setattr(storefront_settings, "LANGUAGE_CODE", fallback)

    assert [code for code, _ in storefront_settings._languages(setting)] == offered.split()
