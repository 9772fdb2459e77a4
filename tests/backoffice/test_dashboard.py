from datetime import timedelta
from decimal import Decimal

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from flashsale.web.links import url_of
from orders.admin.dashboard import figures
from sequencer.models import Leader


def test_the_figures_follow_the_orders(writer):
    writer.now -= timedelta(hours=1)
    sale = writer.create_sale({"S": 2, "M": 4})
    for buyer in "abc":
        writer.place(sale, "S", buyer)
    writer.advance(2)
    writer.place(sale, "M", "a")

    shown = figures(sale)

    assert (shown["revenue"], shown["orders"]) == (Decimal("39.80"), 4)
    assert shown["refusals"] == [("Sold out", 1), ("Over the buyer's limit", 1)]
    assert [(row.sold, row.available) for row in shown["rows"]] == [(2, 0), (0, 4)]
    [opening] = shown["charts"]
    assert [rate for rate, _ in opening["bars"][:4]] == [3, 0, 1, 0]


def test_watching_neither_reads_the_orders_nor_writes(merchant, writer):
    sale = writer.create_sale({"S": 2})
    writer.place(sale, "S", "ann")

    with CaptureQueriesContext(connection) as queries:
        assert "$19.90" in merchant.get(url_of(sale, "figures")).text

    assert all(q["sql"].startswith("SELECT") and "orders_order" not in q["sql"] for q in queries)


def test_there_is_an_alarm_while_no_sequencer_runs(merchant, writer):
    sale = writer.create_sale({"S": 2})
    pages = [reverse("admin:index"), url_of(sale, "dashboard"), url_of(sale, "figures")]

    for heartbeat, alarm in ((timezone.now() + timedelta(hours=1), False), (None, True)):
        Leader.objects.update(heartbeat_at=heartbeat)
        for page in pages:
            assert ("No sequencer is running" in merchant.get(page).text) is alarm
