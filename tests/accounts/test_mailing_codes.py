import asyncio

import pytest
from asgiref.sync import async_to_sync

from flashsale.accounts.signin import mail, views
from flashsale.web.mail import KeptConnection, Letter
from tests.accounts.browsing import ASK, Browser, together
from tests.accounts.mail_server import WatchedMailServer

KIM = "kim@example.com"


@pytest.fixture
def server(in_process, settings, monkeypatch):
    with WatchedMailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        settings.SIGN_IN_MAIL_CONNECTIONS = 1
        monkeypatch.setattr(views, "mailer", mail.Mailer())
        monkeypatch.setattr("flashsale.web.mail.MAX_IDLE_SECONDS", 3600)
        yield server
        server.answering.set()


def test_codes_share_a_connection_and_one_that_was_closed_is_replaced(server):
    for _ in range(3):
        Browser().post(ASK, email=KIM)
    assert len(server.connections) == 1

    server.hang_up()

    assert Browser().post(ASK, email=KIM).status_code == 302
    assert len(set(server.codes(KIM))) == 4


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ("550", "spelled right"),
        ("550 5.1.1", "spelled right"),
        ("554 5.7.1", "could not send"),
        ("550 5.7.1", "could not send"),
        ("451", "could not send"),
    ],
)
def test_both_taps_are_told_of_a_refusal_and_it_uses_up_no_limit(server, refusal, words):
    server.refusals[KIM], browser = refusal, Browser()

    for _ in range(3):
        form = {"email": KIM, "form_id": browser.form_id()}
        taps = together(browser.send("POST", ASK, **form), browser.send("POST", ASK, **form))
        assert all(words in tap.text and f'value="{KIM}"' in tap.text for tap in taps)

    server.refusals.clear()
    assert browser.post(ASK, email=KIM).status_code == 302


def test_a_stalled_mail_server_is_given_only_so_many_codes_for_only_so_long(server, monkeypatch):
    @async_to_sync
    async def ask_behind_a_stalled_mail():
        stalled = asyncio.create_task(Browser().send("POST", ASK, email="first@example.com"))
        while not server.connections:
            await asyncio.sleep(0.01)
        monkeypatch.setattr(mail, "MAX_QUEUED_SECONDS", 0)
        too_late = await Browser().send("POST", ASK, email=KIM)
        monkeypatch.setattr(mail, "MAX_UNSENT_CODES", 1)
        too_many = await Browser().send("POST", ASK, email=KIM)
        server.answering.set()
        return too_late, too_many, await stalled

    server.answering.clear()
    too_late, too_many, stalled = ask_behind_a_stalled_mail()

    assert "could not send" in too_late.text
    assert "very busy" in too_many.text
    assert stalled.status_code == 302
    assert not server.to(KIM)


@pytest.mark.parametrize("words", ["Plain = simple", "Ihr Code für Müller & Söhne, 您的登录验证码"])
def test_a_letter_arrives_as_it_was_written(server, settings, words):
    settings.DEFAULT_FROM_EMAIL = '"Müller, Söhne" <shop@büch.example>'
    letter = Letter(KIM, " ".join([words] * 9), f"{words * 99}\n\nBCDF-GHJK\n{words}\n")

    KeptConnection().send(letter)

    [message] = server.to(KIM)
    [sender] = message["From"].addresses
    assert (sender.display_name, sender.domain) == ("Müller, Söhne", "xn--bch-hoa.example")
    assert message["Subject"] == letter.subject
    assert message.get_content().splitlines() == letter.body.splitlines()
    assert message["Date"].datetime
    assert message["Message-ID"]
