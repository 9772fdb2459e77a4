from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from flashsale.web.links import url_of
from inventory.lines import Line
from inventory.models import LedgerEntry, Product, Sale, Stock, Variant
from inventory.readiness import warnings
from sequencer.audit import audit
from sequencer.models import Leader
from tests.backoffice.forms import OpenForm
from tests.support.services import free_port


def add_sale(merchant, **typed):
    return OpenForm(merchant, url_of(Sale, "add")).save(name="Drop", slug="drop", **typed)


def test_times_are_typed_and_shown_in_the_zone_of_the_sale(merchant):
    with timezone.override("Europe/Berlin"):
        page = add_sale(merchant, time_zone="Asia/Shanghai", opens_at="2031-03-01T10:00")
        sale = Sale.objects.get()
        form = OpenForm(merchant, url_of(sale))

    assert sale.opens_at == datetime(2031, 3, 1, 2, tzinfo=UTC)
    assert "1 Mar 2031, 10:00 CST" in page.text
    assert form.values["opens_at"] == "2031-03-01T10:00"


@pytest.mark.parametrize(
    ("clock", "reason"),
    [
        ("2031-03-30T02:30", "02:30 does not exist in Europe/Berlin"),
        ("2031-10-26T02:30", "02:30 comes twice in Europe/Berlin"),
        ("0001-01-01T00:00", "Check the year"),
    ],
)
def test_a_time_that_names_no_single_moment_is_refused_with_the_reason(merchant, clock, reason):
    page = add_sale(merchant, time_zone="Europe/Berlin", opens_at=clock)

    assert reason in page.text
    assert not Sale.objects.exists()


def test_another_zone_keeps_the_clock_time(merchant):
    add_sale(merchant, time_zone="UTC", opens_at="2031-03-01T10:00")

    OpenForm(merchant, url_of(Sale.objects.get())).save(time_zone="Asia/Shanghai")

    assert Sale.objects.get().opens_at == datetime(2031, 3, 1, 2, tzinfo=UTC)


def test_a_sale_cannot_close_before_it_opens(merchant):
    page = add_sale(merchant, opens_at="2031-03-01T10:00", closes_at="2031-03-01T09:00")

    assert "must close after it opens" in page.text


def test_holds_are_typed_in_minutes_and_hours(merchant):
    add_sale(merchant, hold_seconds="2.5", promoted_hold_seconds="3", draw="on", currency="eur")

    sale = Sale.objects.get()
    assert (sale.hold_seconds, sale.promoted_hold_seconds) == (150, 10_800)
    assert (sale.max_extension_seconds, sale.draw, sale.currency) == (1800, True, "EUR")


def test_a_stale_form_changes_only_what_was_typed_into_it(merchant, writer, press):
    sale = writer.create_sale({"S": 1}, published=False, hold_seconds=7)
    stale = OpenForm(merchant, url_of(sale))
    OpenForm(merchant, url_of(sale)).save(limit_per_buyer="4", draw="on")
    press(sale, "publish")
    press(sale, "pause")

    stale.save(name="Renamed")

    now = Sale.objects.get()
    assert (now.name, now.published, now.paused) == ("Renamed", True, True)
    assert (now.limit_per_buyer, now.draw) == (4, True)
    assert (now.opens_at, now.hold_seconds) == (sale.opens_at, 7)


def test_the_opening_of_a_drawn_sale_stays_while_the_rest_can_change(merchant, writer):
    sale = writer.create_sale({"S": 1}, draw=True)
    Sale.objects.update(drawn_at=writer.now)

    moved = OpenForm(merchant, url_of(sale)).save(opens_at="2031-03-01T10:00")
    OpenForm(merchant, url_of(sale)).save(name="Renamed")

    assert "once the draw has taken place" in moved.text
    assert Sale.objects.values_list("name", "opens_at").get() == ("Renamed", sale.opens_at)


def test_one_click_pauses_and_one_resumes(writer, press):
    sale = writer.create_sale({"S": 5})

    press(sale, "pause")
    writer.now = timezone.now()
    refused = writer.place(sale, "S", "ann")
    press(sale, "resume")
    writer.now = timezone.now()

    assert refused.reason == "paused"
    assert writer.place(sale, "S", "bob").status == "confirmed"


def test_following_a_link_changes_nothing(merchant, writer):
    sale = writer.create_sale({"S": 5}, published=False)

    for page in ("publish", "pause", "archive", "duplicate", "discard"):
        merchant.get(url_of(sale, page))

    assert Sale.objects.values_list("published", "paused", "archived").get() == (False,) * 3


def test_publishing_first_warns_of_what_would_spoil_the_sale(merchant, writer):
    sale = writer.create_sale({"GONE": 0, "FINE": 3}, published=False, takes_payment=True)
    writer.restock(sale, Line("FREE", 3))
    Sale.objects.update(hold_seconds=60)

    page = merchant.get(url_of(sale, "publish")).text

    assert "no price, so nobody can buy them: FREE." in page
    assert "no stock, so they will show as sold out: GONE." in page
    assert "E-mail is not set up" in page
    assert "Stripe is not set up" in page


def test_a_mail_server_counts_only_if_it_answers(writer, settings):
    sale = writer.create_sale({"S": 3}, published=False)
    Leader.objects.update(heartbeat_at=timezone.now() + timedelta(hours=1))
    settings.MAIL_IS_SET_UP = True
    assert warnings(sale) == []

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()

    [warning] = warnings(sale)
    assert "The mail server does not work" in warning


def test_a_sale_that_takes_payment_is_not_published_without_a_time_to_pay(writer, press):
    sale = writer.create_sale({"S": 3}, published=False, takes_payment=True)

    assert "needs a time to pay in" in press(sale, "publish")
    assert not Sale.objects.get().published


def test_a_copy_is_a_draft_with_whole_stock_and_a_seed_of_its_own(writer, press):
    sale = writer.create_sale({"S": 5, "OLD": 1}, closes_at=writer.now + timedelta(hours=2))
    sale.products.update(picture="products/runner.png", description="Light")
    sale.variants.filter(sku="OLD").update(archived=True)
    writer.place(sale, "S", "ann")

    press(sale, "duplicate", name="Again", slug="again", starts="2031-03-01T10:00")

    copy = Sale.objects.get(slug="again")
    assert (copy.published, copy.closes_at) == (False, datetime(2031, 3, 1, 12, tzinfo=UTC))
    assert copy.draw_seed != sale.draw_seed
    assert writer.counts(copy, "S") == (5, 0, 0)
    described = copy.variants.values_list("price", "product__picture", "product__description")
    assert described.get() == (Decimal("19.90"), "products/runner.png", "Light")
    assert audit() == []


def test_a_draft_is_deleted_with_all_that_it_has(writer, press, monkeypatch):
    monkeypatch.setattr("inventory.drafts.CHUNK_LINES", 2)
    draft = writer.create_sale(dict.fromkeys("ABCDE", 1), published=False)

    press(draft, "discard")

    assert not any(m.objects.exists() for m in (Sale, Product, Variant, Stock, LedgerEntry))


def test_what_was_once_published_is_archived_and_not_deleted(merchant, writer, press):
    sale = writer.create_sale({"S": 5})
    press(sale, "unpublish")

    assert "archived, not deleted" in press(sale, "discard")
    for target in (sale, sale.products.get(), sale.variants.get()):
        assert merchant.post(url_of(target, "delete"), {"post": "yes"}).status_code == 403
    press(sale, "archive")
    assert Sale.objects.get().archived


@pytest.mark.parametrize(
    ("page", "allowed", "secret"),
    [("inventory/sale", "slug", "draw_seed"), ("notifications/endpoint", "url", "secret")],
)
def test_a_list_cannot_be_filtered_by_a_secret(merchant, page, allowed, secret):
    assert merchant.get(f"/admin/{page}/?{allowed}__startswith=a").status_code == 200
    assert merchant.get(f"/admin/{page}/?{secret}__startswith=a").status_code == 400
