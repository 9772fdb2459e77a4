import shutil
from io import BytesIO

import httpx
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def _without_the_folder(upgraded):
    shutil.rmtree(upgraded.directory / "data/uploads", ignore_errors=True)


def addresses(shop, sale):
    """Of its product's picture: before the upgrade, and now."""
    for answers in (shop.record["answers"], shop.answers):
        [product] = answers[f"sales/{sale}/products"]["results"]
        yield product["picture"].replace(shop.record["url"], shop.url)


def test_a_photograph_is_resized_and_still_at_its_old_address(upgraded):
    then, now = (httpx.get(url, timeout=60) for url in addresses(upgraded, "runner"))

    picture = Image.open(BytesIO(now.content))
    assert (picture.format, picture.size, dict(picture.getexif())) == ("WEBP", (300, 400), {})
    assert picture.getpixel((150, 50)) == pytest.approx((255, 0, 0), abs=5)
    assert (then.content, then.headers["Content-Type"]) == (now.content, "image/webp")
    assert "immutable" in now.headers["Cache-Control"]


def test_drawings_and_the_logo_are_unchanged_and_can_run_nothing(upgraded):
    drawing = (upgraded.released / "uploads/shop/logo.svg").read_bytes()

    for url in (*addresses(upgraded, "raffle"), f"{upgraded.url}/media/shop/logo.svg"):
        served = httpx.get(url, timeout=60)
        assert (served.content, served.headers["Content-Type"]) == (drawing, "image/svg+xml")
        assert "sandbox" in served.headers["Content-Security-Policy"]
