from decimal import Decimal
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from flashsale.web.links import url_of
from inventory.changes import request_change
from inventory.lines import Line
from inventory.models import Product, Sale, StockChange, Variant
from tests.backoffice.forms import OpenForm


def adjust(merchant, variant, units, note="Second delivery"):
    form = OpenForm(merchant, url_of(variant, "stock"))
    form.values |= {f"add-{variant.pk}": units, "note": note}
    return form


def add_product(merchant, sale, /, *variants, **typed):
    rows = {
        f"variants-{number}-{field}": value
        for number, variant in enumerate(variants)
        for field, value in zip(("sku", "price"), variant, strict=True)
    }
    form = OpenForm(merchant, url_of(Product, "add", sale=sale.pk))
    return form.save(**{"name": "Cap", "variants-TOTAL_FORMS": len(variants)} | rows | typed)


def test_saving_a_stale_form_writes_no_count_and_adding_is_in_the_ledger(merchant, writer):
    sale = writer.create_sale({"S": 10}, limit_per_buyer=None)
    variant = sale.variants.get()
    stale = OpenForm(merchant, url_of(variant))
    writer.place(sale, "S", "ann", 3)

    stale.save(label="Small")
    assert (Variant.objects.get().label, writer.counts(sale, "S")) == ("Small", (7, 0, 3))

    adjust(merchant, variant, 5).save()
    assert writer.counts(sale, "S") == (12, 0, 3)
    entry = variant.ledger.last()
    assert (entry.units, entry.total_after) == (5, 15)
    assert (entry.change.requested_by, entry.change.note) == ("admin", "Second delivery")
    assert "Second delivery" in merchant.get(url_of(StockChange, "changelist")).text


@pytest.mark.parametrize("on_the_products_page", [False, True])
def test_a_stale_form_does_not_undo_a_new_price(merchant, writer, on_the_products_page):
    sale = writer.create_sale({"S": 10})
    page = sale.products.get() if on_the_products_page else sale.variants.get()
    stale = OpenForm(merchant, url_of(page))
    writer.restock(sale, Line("S", price=Decimal(25)))

    stale.save(**{"variants-0-label" if on_the_products_page else "label": "Small"})

    assert Variant.objects.values_list("label", "price").get() == ("Small", 25)


def test_a_form_sent_twice_adds_once(merchant, writer):
    sale = writer.create_sale({"S": 10})
    form = adjust(merchant, sale.variants.get(), 5)

    form.save()
    form.save()

    assert writer.counts(sale, "S") == (15, 0, 0)


def test_what_is_sold_cannot_be_withdrawn_and_the_ledger_says_so(merchant, writer):
    sale = writer.create_sale({"S": 2})
    writer.place(sale, "S", "ann")

    page = adjust(merchant, sale.variants.get(), -2).save()

    assert "already held or sold" in page.text
    assert "already held or sold" in merchant.get(url_of(StockChange.objects.last())).text
    assert writer.counts(sale, "S") == (1, 0, 1)


def test_a_product_is_typed_in_with_its_picture_and_then_given_stock(merchant, writer):
    sale = Sale.objects.create(slug="drop", name="Drop")
    picture = BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    upload = SimpleUploadedFile("cap.png", picture.getvalue())

    page = add_product(merchant, sale, ("CAP-S", "9.50"), ("CAP-M", "9.50"), picture=upload)
    product = Product.objects.get()
    amounts = {f"add-{variant.pk}": 4 for variant in product.variants.all()}
    OpenForm(merchant, page.request["PATH_INFO"]).save(note="First", **amounts)

    assert Image.open(product.picture).format == "WEBP"
    assert writer.counts(sale, "CAP-S") == writer.counts(sale, "CAP-M") == (4, 0, 0)


@pytest.mark.parametrize(
    ("variants", "typed", "reason"),
    [
        ([("S", "1")], {}, "Another variant of this sale has this SKU"),
        ([("A", "1"), ("A", "2")], {}, "Two variants have the SKU A"),
        ([("A", "1.005")], {}, "at most 2 decimals"),
        ([("A", "-1")], {}, "A price is from 0"),
        ([("A", "1")], {"name": "Runner"}, "Another product of this sale has this name"),
        ([("A", "1")], {"sale": ""}, "This field is required"),
        ([], {"picture": SimpleUploadedFile("x.png", b"<script>")}, "This is no JPEG"),
    ],
)
def test_a_product_that_cannot_be_stored_is_refused(merchant, writer, variants, typed, reason):
    sale = writer.create_sale({"S": 1})

    assert reason in add_product(merchant, sale, *variants, **typed).text
    assert Product.objects.count() == 1


@pytest.mark.parametrize(
    ("published", "restocking", "sku"),
    [(False, False, "M"), (False, True, "S"), (True, False, "S")],
)
def test_a_sku_changes_only_while_nothing_names_it(merchant, writer, published, restocking, sku):
    sale = writer.create_sale({"S": 10}, published=published)
    if restocking:
        request_change(sale, [Line("S", add=-5)], by="tests")

    OpenForm(merchant, url_of(sale.variants.get())).save(sku="M")

    assert sale.variants.get().sku == sku
