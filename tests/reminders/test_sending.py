from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.test import Client

from flashsale.accounts.buyers import shopper_ids
from flashsale.accounts.shoppers import deactivate
from flashsale.db import clock
from orders.admin.dashboard import figures
from orders.erasure import erase_buyer
from orders.notifications.models import Mail, MailPace
from orders.reminders import sending
from orders.reminders.models import Reminder
from orders.reminders.schedule import Mailing, under_way
from tests.support.shoppers import new_shopper

MINUTE = timedelta(minutes=1)


@pytest.fixture(autouse=True)
def mail_is_set_up(settings):
    settings.MAIL_IS_SET_UP = True
    settings.MAIL_PER_SECOND = 2


@pytest.fixture
def sale(writer):
    return writer.create_sale({"42": 1}, opens_at=clock.now() + 20 * MINUTE, time_zone="Asia/Tokyo")


def remind(sale, name, language="en", **fields):
    buyer = new_shopper(f"{name}@example.com", language)
    [shopper_id] = shopper_ids([buyer])
    Reminder.objects.create(sale=sale, shopper_id=shopper_id, due_at=clock.now(), **fields)
    return buyer


def send_a_second_later():
    MailPace.objects.update(free_at=clock.now())
    return sending.ReminderSender().step()


def change(sale, **fields):
    vars(sale).update(fields)
    sale.save()


@pytest.mark.parametrize(
    ("minutes_and_unsent", "started"),
    [
        ([(31, 1)], []),
        ([(30, 1)], [0]),
        ([(91, 28_800)], []),  # an hour's worth
        ([(89, 28_800)], [0]),
        ([(149, 28_800), (148, 28_800)], [1]),  # together they need two hours
        ([(89, 28_800), (9999, 28_800)], [0]),
        ([(20, 1), (10, 1)], [1, 0]),
    ],
)
def test_sending_starts_early_enough_for_the_pace(minutes_and_unsent, started):
    now = clock.now()
    mailings = [
        Mailing(now + minutes * MINUTE, number, False, unsent)
        for number, (minutes, unsent) in enumerate(minutes_and_unsent)
    ]

    assert [each.sale_id for each in under_way(mailings, now, mail_per_second=10)] == started


def test_each_is_told_once_at_the_pace_and_in_their_language(sale, mailoutbox):
    for name, language in (("a", "en"), ("b", "de"), ("c", "en")):
        remind(sale, name, language)

    assert send_a_second_later()
    assert len(mailoutbox) == 2
    assert send_a_second_later()
    assert not send_a_second_later()

    english, german, _ = mailoutbox
    assert [mail.to for mail in mailoutbox] == [[f"{name}@example.com"] for name in "abc"]
    assert english.subject.endswith(f"{sale.opens_at.astimezone(ZoneInfo('Asia/Tokyo')):%H:%M} JST")
    assert f"/sales/{sale.slug}/" in english.body
    assert german.body.splitlines()[0] != english.body.splitlines()[0]


def test_mail_about_orders_goes_first(sale, mailoutbox):
    remind(sale, "a")
    Mail.objects.create(order_id="0" * 32, kind=Mail.Kind.WON, due_at=clock.now())

    assert not send_a_second_later()
    assert mailoutbox == []


@pytest.mark.parametrize("fields", [{"paused": True}, {"published": False}, {"archived": True}])
def test_nothing_is_sent_for_a_sale_that_is_not_going_ahead(sale, mailoutbox, fields):
    remind(sale, "a")
    change(sale, **fields)

    assert not send_a_second_later()
    assert mailoutbox == []


def test_nothing_is_sent_after_the_opening_even_if_it_comes_in_mid_batch(
    sale, mailoutbox, monkeypatch
):
    for name in "abc":
        remind(sale, name)
    before = clock.now()
    monkeypatch.setattr(clock, "now", lambda: sale.opens_at if mailoutbox else before + MINUTE)

    send_a_second_later()
    send_a_second_later()

    assert len(mailoutbox) == 1


def test_a_reminder_follows_a_moved_opening(sale, mailoutbox):
    remind(sale, "a")
    send_a_second_later()

    for minutes, mails in ((1, 1), (600, 1), (-612, 2)):
        change(sale, opens_at=sale.opens_at + minutes * MINUTE)
        send_a_second_later()
        assert len(mailoutbox) == mails

    assert mailoutbox[0].subject != mailoutbox[1].subject


def test_an_invited_shopper_is_told_before_the_early_opening(sale, mailoutbox):
    change(sale, early_opens_at=sale.opens_at, opens_at=sale.opens_at + 600 * MINUTE)
    remind(sale, "public")
    remind(sale, "member", is_early=True)

    send_a_second_later()

    [mail] = mailoutbox
    assert mail.to == ["member@example.com"]
    assert "early access" in mail.body


def test_one_click_ends_all_of_one_shoppers_reminders(writer, sale, mailoutbox):
    later = writer.create_sale({"42": 1}, opens_at=sale.opens_at + 600 * MINUTE)
    for each, name in ((sale, "a"), (later, "a"), (later, "b")):
        remind(each, name)
    send_a_second_later()
    headers = mailoutbox[0].message()
    url, provider = headers["List-Unsubscribe"].strip("<>"), Client(enforce_csrf_checks=True)

    assert f" <{url}>\n".encode() in headers.as_bytes()  # neither broken up nor encoded
    assert headers["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert "<form" in provider.get(url).text
    assert provider.post(url + "x").status_code == 404
    assert Reminder.objects.count() == 3
    for _ in range(2):
        assert "no more reminders" in provider.post(url, {"List-Unsubscribe": "One-Click"}).text
    assert Reminder.objects.count() == 1


def test_closed_and_erased_accounts_get_nothing(sale, mailoutbox):
    deactivate([remind(sale, "closed")])
    erase_buyer(remind(sale, "erased"))

    send_a_second_later()

    assert mailoutbox == []
    assert Reminder.objects.count() == 1


def test_reminders_are_counted_before_the_opening_and_deleted_a_week_after(writer, sale):
    old = writer.create_sale({"42": 1}, opens_at=clock.now() - timedelta(days=8))
    for each in (sale, old):
        remind(each, "a")

    assert [figures(each)["coming"] for each in (sale, old)] == [1, 0]
    sending.prune_reminders()
    assert [reminder.sale for reminder in Reminder.objects.all()] == [sale]
