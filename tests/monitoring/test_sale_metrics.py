from datetime import timedelta

from flashsale.db import clock
from flashsale.server.sale_metrics import MAX_SALES, read_sale_metrics
from inventory.models import Sale


def samples():
    return {
        (family.name.removeprefix("flashsale_sale_"), *sample.labels.values()): sample.value
        for family in read_sale_metrics()
        for sample in family.samples
    }


def sell(writer, sale, *skus):
    for number, sku in enumerate(skus):
        writer.send(writer.placing(sale, sku, f"buyer-{number}"))
    writer.settle()


def test_a_sale_shows_its_units_orders_and_revenue(writer):
    sale = writer.create_sale({"41": 1, "42": 5})
    sell(writer, sale, "41", "41", "42")

    assert samples() == {
        ("units", sale.slug, "available"): 4,
        ("units", sale.slug, "held"): 0,
        ("units", sale.slug, "sold"): 2,
        ("orders", sale.slug, "confirmed"): 2,
        ("orders", sale.slug, "sold_out"): 1,
        ("revenue", sale.slug, sale.currency): float(2 * sale.variants.first().price),
    }


def test_only_a_few_sales_have_metrics_and_the_one_that_is_selling_is_among_them(writer):
    selling, archived = writer.create_sale({"42": 1}), writer.create_sale({"42": 1})
    for days in range(1, MAX_SALES + 2):
        writer.create_sale({"42": 1}, opens_at=clock.now() + timedelta(days=days))
    for sale in (selling, archived):
        sell(writer, sale, "42")
    Sale.objects.filter(pk=archived.pk).update(archived=True)

    shown = {slug for _, slug, _ in samples()}

    assert len(shown) == MAX_SALES
    assert selling.slug in shown
    assert archived.slug not in shown
