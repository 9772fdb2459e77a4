import asyncio
import uuid
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from PIL import Image

from flashsale.db import clock
from flashsale.storefront import pictures
from inventory.catalogue import Catalogue
from inventory.files import stock_files
from inventory.files.pruning import prune_files
from inventory.models import MediaFile, Product, Sale, Stock, StockFilePart
from tests.support.pictures import encoded

pytestmark = pytest.mark.django_db


def png(colour):
    return ContentFile(encoded(Image.new("RGB", (8, 8), colour)), "picture.png")


def prune_after(days):
    then = clock.now() - timedelta(days=days)
    MediaFile.objects.update(stored_at=then)
    StockFilePart.objects.update(uploaded_at=then)
    while prune_files():
        pass


def test_a_picture_is_pruned_once_no_product_shows_it():
    sale = Sale.objects.create(slug="drop", name="Drop")
    first, twin = (Product.objects.create(sale=sale, name=n, picture=png("red")) for n in "ab")
    MediaFile.objects.store({"shop/logo.svg": b"<svg/>"})

    first.picture = png("blue")
    first.save()
    prune_after(days=2)
    assert MediaFile.objects.count() == 1 + 3 + 3

    twin.delete()
    prune_after(days=2)
    assert set(MediaFile.objects.values_list("picture", flat=True)) == {"", first.picture.name}


def test_a_stock_file_is_kept_whole_for_a_day():
    content = bytes(range(251)) * 10_000
    upload = stock_files.keep(ContentFile(content, "n" * 250 + ".csv"))

    prune_after(days=0.9)
    kept = stock_files.find(upload)
    prune_after(days=1.1)

    assert (kept.content, kept.name) == (content, "n" * 56 + ".csv")
    assert stock_files.find(upload) is None


def test_a_stock_file_that_waited_in_the_data_folder_is_moved(settings, tmp_path):
    settings.MEDIA_ROOT, upload = tmp_path / "uploads", uuid.uuid4()
    (folder := tmp_path / f"stock-files/{upload}").mkdir(parents=True)
    (folder / "stock.csv").write_text("sku")

    for _ in range(2):
        import_module("inventory.migrations.0004_move_files").move_stock_files(apps, None)

    assert stock_files.find(upload).content == b"sku"


def test_pictures_that_the_migration_did_not_find_can_be_imported_later(settings, tmp_path, writer):
    settings.MEDIA_ROOT = tmp_path
    writer.create_sale({"42": 1}, slug="drop").products.update(picture="products/shoe.png")
    catalogue = Catalogue()
    catalogue.apply(catalogue.fetch())

    with pytest.raises(CommandError, match=r"products/shoe\.png"):
        call_command("media", "import")
    (tmp_path / "products").mkdir()
    (tmp_path / "products/shoe.png").write_bytes(png("red").read())
    call_command("media", "import")

    catalogue.apply(catalogue.fetch())
    assert catalogue.listings["drop"].items["42"].picture.endswith("-1600.webp")


def test_the_shops_own_file_is_added_replaced_and_removed(tmp_path):
    logo = tmp_path / "logo.svg"
    for drawing in ("<svg/>", "<svg></svg>"):
        logo.write_text(drawing)
        call_command("media", "add", logo)
    assert MediaFile.objects.get(name="shop/logo.svg").content == b"<svg></svg>"

    call_command("media", "remove", "logo.svg")

    for slip in (("remove", "logo.svg"), ("add", tmp_path / "missing"), ("add", tmp_path)):
        with pytest.raises(CommandError):
            call_command("media", *slip)


def test_the_cache_shares_each_query_and_forgets_the_least_used(transactional_db, monkeypatch):
    MediaFile.objects.store(dict.fromkeys("abc", bytes(100_000)))
    monkeypatch.setattr(pictures, "MAX_CACHED_BYTES", 250_000)
    cache = pictures.MediaCache()

    async def load():
        first, second, _ = await asyncio.gather(*map(cache.load, "aab"))
        assert first is second is cache.get("a")
        await cache.load("c")

    asyncio.run(load())

    assert [name for name in "abc" if cache.get(name)] == ["a", "c"]


def test_a_variant_without_its_stock_row_is_shown_as_sold_out(writer):
    sale = writer.create_sale({"42": 1, "43": 2})
    broken, whole = sale.variants.order_by("sku")
    Stock.objects.filter(variant=broken).delete()
    catalogue = Catalogue()

    catalogue.apply(catalogue.fetch())
    assert [catalogue.available(variant.pk) for variant in (broken, whole)] == [0, 2]

    catalogue.note_levels(sale.slug, [(broken.pk, 0, 5)])
    assert catalogue.available(broken.pk) == 5
