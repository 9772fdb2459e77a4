from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from orders.messages import Action
from orders.notifications.mailing import send_mail
from orders.notifications.models import Mail, MailPace
from tests.notifications.receivers import MailServer
from tests.support.shoppers import new_shopper


@pytest.fixture(autouse=True)
def server(settings):
    with MailServer() as server:
        settings.MAIL_IS_SET_UP = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server


def shopper(name):
    return new_shopper(f"{name}@example.com")


def send_a_second_later():
    MailPace.objects.update(free_at=timezone.now())
    return send_mail()


def subjects(server, name):
    return [message["Subject"] for message in server.to(f"{name}@example.com")]


def parts(message):
    return [message.get_body([kind]).get_content() for kind in ("plain", "html")]


def test_a_winner_learns_the_deadline_in_the_sales_time_zone(writer, server, settings):
    sale = writer.create_sale({"42": 1}, hold_seconds=300, time_zone="Asia/Tokyo")
    order = writer.place(sale, "42", shopper("a"))

    send_mail()

    deadline = f"{order.expires_at.astimezone(ZoneInfo('Asia/Tokyo')):%H:%M} JST"
    [message] = server.to("a@example.com")
    assert message["Subject"].endswith(deadline)
    for part in parts(message):
        assert deadline in part
        assert "Total: $19.90" in part
        assert f"{settings.SITE_URL}/orders/{order.id}/" in part


def test_an_expiry_a_promotion_and_a_payment_are_each_told_once(writer, server):
    sale = writer.create_sale({"42": 1}, hold_seconds=300)
    writer.place(sale, "42", shopper("a"))
    waiting = writer.place(sale, "42", shopper("b"), waitlist=True)
    writer.advance(301)
    writer.amend(waiting, Action.EXTEND)
    send_a_second_later()
    writer.amend(waiting, Action.CONFIRM, payment_reference="p")
    send_a_second_later()

    # That A had won was no longer true when its turn came.
    assert subjects(server, "a") == ["Runner: your time to pay ran out"]
    promoted, paid = server.to("b@example.com")
    assert "waiting list" in parts(promoted)[0]
    assert paid["Subject"] == "Runner: your order is paid"
    assert not Mail.objects.exists()


def test_winners_come_first_and_the_rate_is_kept(writer, server, settings):
    settings.MAIL_PER_SECOND = 0.01
    drawn = writer.create_sale({"42": 0}, draw=True, opens_at=writer.now + timedelta(seconds=60))
    writer.place(drawn, "42", shopper("loser"))
    writer.advance(61)
    writer.place(writer.create_sale({"42": 1}), "42", shopper("winner"))

    assert send_mail()
    assert not send_mail()
    assert [message["Subject"] for message in server.messages] == ["Runner: it is yours"]
    assert MailPace.objects.get().free_at > timezone.now() + timedelta(seconds=50)

    send_a_second_later()
    assert subjects(server, "loser") == ["Runner: you were not drawn"]


def test_entries_of_a_sale_that_is_archived_before_its_draw_hear_that_it_is_called_off(
    writer, server
):
    sale = writer.create_sale({"42": 1}, draw=True, opens_at=writer.now + timedelta(seconds=60))
    writer.place(sale, "42", shopper("a"))
    sale.archived = True
    sale.save()
    writer.settle()

    send_mail()

    [message] = server.messages
    assert message["Subject"] == "Runner: called off"
    assert "draw has taken place" not in parts(message)[0]


def test_a_merchants_text_stays_text(writer, server):
    sale = writer.create_sale({"42": 1}, name="<b>R&D</b>\nBcc: x@example.com")
    writer.place(sale, "42", shopper("a"))

    send_mail()

    [message] = server.messages
    assert message["Subject"] == "<b>R&D</b> Bcc: x@example.com: it is yours"
    assert "&lt;b&gt;R&amp;D" in parts(message)[1]


def test_a_refused_mail_holds_up_no_other_and_is_retried_if_there_is_hope(writer, server):
    server.refusals = {"full@example.com": 452, "unknown@example.com": 550}
    sale = writer.create_sale({"42": 3})
    for name in ("full", "unknown", "fine"):
        writer.place(sale, "42", shopper(name))

    send_mail()
    server.refusals = {}
    Mail.objects.update(due_at=timezone.now())
    send_a_second_later()

    assert [message["To"] for message in server.messages] == [
        "fine@example.com",
        "full@example.com",
    ]


def test_a_refund_is_told_once_it_is_made(writer, server):
    order = writer.place(writer.create_sale({"42": 1}, hold_seconds=300), "42", shopper("a"))
    writer.amend(order, Action.CANCEL)
    writer.amend(order, Action.CONFIRM, payment_reference="late")
    writer.amend(order, Action.REFUNDED)

    send_mail()

    assert subjects(server, "a") == ["Runner: your payment is refunded"]


def test_no_mail_is_kept_for_those_without_an_address_or_in_a_rehearsal(writer):
    sale = writer.create_sale({"42": 2})
    writer.place(sale, "42", "guest:g")
    writer.place(sale, "42", "shop:s")
    writer.place(writer.create_sale({"42": 1}, rehearsal=True), "42", shopper("a"))

    assert not Mail.objects.exists()


def test_no_mail_is_kept_without_a_mail_server(writer, settings):
    settings.MAIL_IS_SET_UP = False

    writer.place(writer.create_sale({"42": 1}), "42", shopper("a"))

    assert not Mail.objects.exists()


def test_a_process_without_a_mail_server_leaves_mail_to_the_others(writer, settings):
    writer.place(writer.create_sale({"42": 1}), "42", shopper("a"))
    settings.MAIL_IS_SET_UP = False

    assert not send_mail()
    assert Mail.objects.get().attempts == 0
