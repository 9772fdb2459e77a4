import re

import httpx
import pytest
from django.templatetags.static import static

from flashsale.storefront.bundling import bundle


@pytest.fixture(scope="module")
def http(embedded):
    with httpx.Client(base_url=embedded.url, timeout=60) as client:
        yield client


@pytest.mark.parametrize("name", ["storefront/sale.js", "storefront/shop.css", "admin/js/core.js"])
def test_a_hashed_name_is_compressed_and_cached_for_good_and_the_plain_one_answers(http, name):
    hashed, plain = http.get(static(name)), http.get(f"/static/{name}")

    assert re.search(r"\.[0-9a-f]{16}\.", hashed.url.path)
    assert "immutable" in hashed.headers["Cache-Control"]
    assert hashed.headers["Content-Encoding"] == "gzip"
    assert plain.headers["Cache-Control"] == "public, max-age=60"
    assert plain.headers["Content-Type"] == hashed.headers["Content-Type"]
    assert http.get(plain.url, headers={"If-None-Match": plain.headers["ETag"]}).status_code == 304


@pytest.mark.parametrize("accepted", ["", "br", "gzip;q=0, br", "gzip;q=0.0"])
def test_a_client_that_takes_no_gzip_gets_none(http, accepted):
    answer = http.get(static("storefront/shop.css"), headers={"Accept-Encoding": accepted})

    assert "Content-Encoding" not in answer.headers
    assert answer.headers["Vary"] == "Accept-Encoding"
    assert "--accent: #ff5a1f" in answer.text


def test_the_shops_colour_is_still_at_its_own_address(http):
    assert "--accent: #ff5a1f" in http.get("/theme.css").text


def test_the_hash_of_another_release_gets_ours_and_no_cache_keeps_it(http):
    answer = http.get(f"/static/storefront/sale.{'0' * 16}.js")

    assert answer.content == http.get(static("storefront/sale.js")).content
    assert answer.headers["Cache-Control"] == "no-store"


def test_the_admins_fonts_have_hashed_names_too(http):
    font, *_ = re.findall(r"url\((.*?)\)", http.get(static("unfold/fonts/inter/styles.css")).text)

    assert "immutable" in http.get(font).headers["Cache-Control"]


@pytest.mark.parametrize("name", ["nothing.js", "storefront", "%2e%2e/assets.py", "a%00b.js"])
def test_nothing_else_is_served(http, name):
    assert http.get(f"/static/{name}").status_code == 404


@pytest.mark.parametrize(
    ("source", "complaint"),
    [('import { a } from "./a.js";', "imports itself"), ("export let b;", "cannot be bundled")],
)
def test_a_module_that_would_be_bundled_wrongly_is_refused(tmp_path, source, complaint):
    (tmp_path / "a.js").write_text('import { b } from "./b.js";')
    (tmp_path / "b.js").write_text(source)

    with pytest.raises(ValueError, match=complaint):
        bundle(tmp_path / "a.js")
