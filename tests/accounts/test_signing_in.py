from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core import mail
from django.db import OperationalError, transaction
from django.utils import timezone

from flashsale.accounts.callers import authenticate_by_query
from flashsale.accounts.mailboxes import mailbox_key
from flashsale.accounts.models import Revocation, Shopper, SignIn, SignInCode
from flashsale.accounts.networks import networks_of
from flashsale.accounts.pruning import prune_sessions
from flashsale.accounts.shoppers import deactivate
from flashsale.accounts.signin import views
from flashsale.accounts.tokens import issue_token, read_token
from flashsale.web.problems import Problem, unavailable
from flashsale.web.ratelimit import RateLimit
from tests.accounts.browsing import ASK, ENTER, SIGN_OUT, Browser, together
from tests.support.shoppers import new_shopper

pytestmark = pytest.mark.usefixtures("in_process")

KIM = "kim@example.com"
PAST = timezone.now() - timedelta(days=2)


def is_good(token):
    try:
        return bool(authenticate_by_query(f"Bearer {token}".encode()))
    except Problem as problem:
        if problem.code != "token_revoked":
            raise
        return False


def test_letter_case_and_a_tag_make_no_second_identity():
    spellings = [KIM, " Kim@EXAMPLE.com ", "kim+two@example.com"]

    buyers = {Browser().sign_in(address).buyer() for address in spellings}

    assert buyers == {Shopper.objects.get(email=KIM).buyer}
    assert {message.to[0] for message in mail.outbox} == {KIM}


def test_both_spellings_of_an_international_domain_are_one_identity():
    one, other = Browser().sign_in("a@bücher.example"), Browser().sign_in("a@xn--bcher-kva.example")

    assert one.buyer() == other.buyer() is not None
    assert other.shopper()["name"] == "a@bücher.example"


@pytest.mark.parametrize(
    "address",
    [
        *("", "kim", "+tag@example.com", '"kim"@example.com', "k" * 250 + "@example.com"),
        *("a\0@example.com", "a@example.com\r\nBcc: b", "\u017f@example.com", "<b>@" + "ü" * 300),
    ],
)
def test_a_bad_address_gets_an_error_and_no_mail(address):
    page = Browser().post(ASK, email=address).text

    assert "Enter a valid e-mail address" in page
    assert "<b>" not in page
    assert not mail.outbox


def test_no_account_is_stored_before_its_address_is_proved():
    browser = Browser()
    code = browser.ask_for_code(KIM)
    assert not Shopper.objects.exists()

    browser.post(ENTER, code=f" {code.lower().replace('-', ' ')} ")

    assert browser.buyer() == Shopper.objects.get().buyer


def test_an_id_does_not_come_again_after_the_database_has_gone_back():
    with transaction.atomic():
        lost = new_shopper("first@example.com")
        transaction.set_rollback(True)

    assert new_shopper("second@example.com") != lost


def test_a_browser_gets_three_codes_a_minute_for_a_mailbox_and_shuts_nobody_else_out():
    stranger = Browser()
    for number in range(3):
        stranger.ask_for_code(f"kim+{number}@example.com")

    assert stranger.post(ASK, email="KIM@example.com").status_code == 429
    assert stranger.ask_for_code("lee@example.com")
    assert Browser().sign_in(KIM).buyer()


def test_a_flood_for_one_mailbox_is_cut_off_and_its_owner_still_gets_a_code(settings):
    settings.SIGN_IN_CODES_PER_MAILBOX = 4

    statuses = [Browser(f"2001:db8::{n}").post(ASK, email=KIM).status_code for n in range(6)]

    assert statuses == [302] * 4 + [429] * 2
    assert Browser("198.51.100.1").sign_in(KIM).buyer()


def test_one_network_gets_only_so_many_codes(monkeypatch):
    monkeypatch.setattr(views, "_network_rates", [RateLimit(2, 3600)])

    statuses = [Browser().post(ASK, email=f"{n}@example.com").status_code for n in range(3)]

    assert statuses == [302, 302, 429]
    assert Browser("198.51.100.1").ask_for_code(KIM)


@pytest.mark.parametrize(("guesses", "signs_in"), [(2, True), (3, False)])
def test_three_wrong_guesses_spend_the_code(guesses, signs_in):
    browser = Browser()
    code = browser.ask_for_code(KIM)

    together(*(browser.send("POST", ENTER, code="AAAA-AAAA") for _ in range(guesses)))
    browser.post(ENTER, code=code)

    assert bool(browser.buyer()) == signs_in


def test_a_code_works_only_in_the_browser_that_asked_and_only_in_time():
    asker, other = Browser(), Browser()
    other.ask_for_code(KIM)
    code = asker.ask_for_code(KIM)

    other.post(ENTER, code=code)
    SignInCode.objects.update(expires_at=PAST)

    assert "has expired" in asker.post(ENTER, code=code).text
    assert other.buyer() is asker.buyer() is None


def test_the_earlier_of_two_codes_works_and_spends_the_later():
    browser = Browser()
    earlier, later = browser.ask_for_code(KIM), browser.ask_for_code(KIM)

    assert browser.post(ENTER, code=earlier).status_code == 302
    assert browser.post(ENTER, code=later).status_code == 200
    assert SignIn.objects.count() == 1


def test_a_used_code_repeats_its_sign_in_and_never_revives_it():
    browser, copy = Browser(), Browser()
    code = browser.ask_for_code(KIM)
    copy.cookies = dict(browser.cookies)

    browser.post(ENTER, code=code)
    copy.post(ENTER, code=code)
    assert copy.buyer() == browser.buyer() is not None

    browser.post(SIGN_OUT)
    copy.post(ENTER, code=code)
    assert copy.buyer() is None


@pytest.mark.parametrize(
    ("given", "reached"),
    [
        ("/sales/a/?q=thé&page=2#p", "/sales/a/?q=th%C3%A9&page=2#p"),
        ("/a\r\nSet-Cookie: b", "/a%0D%0ASet-Cookie:%20b"),
        *((elsewhere, "/") for elsewhere in ("https://example.org/", "//example.org", "/\\a.org")),
        ("http://[", "/"),
    ],
)
def test_the_way_back_is_kept_and_never_leads_to_another_site(given, reached):
    browser = Browser()

    answer = browser.post(ENTER, code=browser.ask_for_code(KIM), next=given)

    assert answer.headers["Location"] == reached


@pytest.mark.parametrize(
    "header",
    [{"origin": "https://example.org"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}],
)
def test_another_sites_form_does_nothing(header):
    browser = Browser(origin="http://shop.test").sign_in(KIM)
    code = browser.ask_for_code("lee@example.com")
    browser.headers |= header

    answers = [browser.post(path, email=KIM, code=code) for path in (ASK, ENTER, SIGN_OUT)]

    assert [answer.status_code for answer in answers] == [403] * 3
    assert browser.shopper()["name"] == KIM
    assert len(mail.outbox) == 2


def test_a_code_for_the_address_of_staff_opens_a_shoppers_account(client):
    staff = User.objects.create_superuser(KIM, KIM, "secret")

    browser = Browser().sign_in(KIM)

    assert browser.buyer() not in (None, f"account:{staff.pk}")
    client.cookies.load(browser.cookies)
    assert client.get("/admin/").status_code == 302


def test_deactivation_ends_sign_ins_tokens_and_codes_and_a_return_revives_none():
    earlier, halfway = Browser().sign_in(KIM), Browser()
    known, code = earlier.shopper(), halfway.ask_for_code(KIM)
    from_before_the_upgrade = issue_token(known["buyer"]).token

    deactivate([known["buyer"]])

    assert "cannot sign in here" in halfway.post(ENTER, code=code).text
    Shopper.objects.update(is_active=True)
    assert earlier.buyer() is halfway.buyer() is None
    assert not is_good(known["token"])
    assert not is_good(from_before_the_upgrade)
    assert is_good(Browser().sign_in(KIM).shopper()["token"])


def test_signing_out_ends_this_browsers_tokens_and_no_others():
    phone, laptop = Browser().sign_in(KIM), Browser().sign_in(KIM)
    ended, kept = phone.shopper()["token"], laptop.shopper()["token"]
    cookies = dict(phone.cookies)

    phone.post(SIGN_OUT)

    phone.cookies = cookies
    assert phone.buyer() is None
    with pytest.raises(Problem, match="signed out"):
        read_token(ended.encode())
    assert read_token(kept.encode()).buyer == laptop.buyer()


def test_a_visit_prolongs_the_sign_in_and_notes_the_language():
    browser = Browser(accept_language="de").sign_in(KIM)
    assert Shopper.objects.get().language == "de"
    assert "set-cookie" not in browser.get("/shopper").headers

    SignIn.objects.update(expires_at=timezone.now() + timedelta(hours=1))
    assert "Max-Age=7776000" in browser.get("/shopper").headers["set-cookie"]
    assert SignIn.objects.get().expires_at > timezone.now() + timedelta(days=89)

    browser.cookies["language"] = "fr"
    browser.get("/shopper")
    assert Shopper.objects.get().language == "fr"

    SignIn.objects.update(expires_at=PAST)
    assert browser.buyer() is None


def test_the_requests_of_one_moment_share_one_query(django_assert_num_queries):
    browsers = [Browser().sign_in(f"{number}@example.com") for number in range(5)]

    with django_assert_num_queries(1):
        answers = together(*(browser.send("GET", "/shopper") for browser in browsers))

    assert [answer.json()["name"] for answer in answers] == [f"{n}@example.com" for n in range(5)]


def test_while_the_database_is_away_each_form_says_so_and_loses_nothing(monkeypatch):
    async def away(*arguments):
        raise unavailable("The database is not answering.") from OperationalError()

    signed_in, halfway = Browser().sign_in(KIM), Browser()
    code = halfway.ask_for_code(KIM)

    with monkeypatch.context() as patch:
        patch.setattr("flashsale.web.batching.in_database", away)
        pages = [
            Browser().post(ASK, email=KIM),
            halfway.post(ENTER, code=code),
            signed_in.post(SIGN_OUT),
        ]

    assert all(page.status_code == 503 and "very busy" in page.text for page in pages)
    halfway.post(ENTER, code=code)
    assert halfway.buyer() == signed_in.buyer() is not None


def test_only_what_has_run_out_is_pruned():
    def make_one_of_each(name):
        Browser().sign_in(f"{name}@example.com")
        deactivate([new_shopper(f"closed-{name}@example.com")])
        Session.objects.create(pk=name, expire_date=timezone.now() + timedelta(days=1))

    make_one_of_each("old")
    for model in (SignIn, Revocation):
        model.objects.update(expires_at=PAST)
    SignInCode.objects.update(created_at=PAST)
    Session.objects.update(expire_date=PAST)
    make_one_of_each("new")

    assert [prune_sessions(), prune_sessions()] == [True, False]
    assert [m.objects.count() for m in (SignIn, SignInCode, Revocation, Session)] == [1] * 4
    assert SignIn.objects.get().shopper.email == "new@example.com"


GMAIL_SPELLINGS = ["k.im@gmail.com", "kim@gmail.com", "K.i.m+x@googlemail.com"]


def test_spellings_of_a_gmail_address_are_one_person_with_one_limit():
    assert len({Browser().sign_in(address).buyer() for address in GMAIL_SPELLINGS}) == 1

    browser = Browser()
    for address in GMAIL_SPELLINGS:
        browser.ask_for_code(address)
    assert browser.post(ASK, email="ki.m@gmail.com").status_code == 429


def test_older_accounts_of_one_gmail_mailbox_each_stay_with_their_spelling():
    spellings = ["k.im@gmail.com", "ki.m@gmail.com"]
    old = [Shopper.objects.create(email=each, mailbox_key=mailbox_key(each)) for each in spellings]

    import_module("flashsale.accounts.migrations.0007_spellings_of_gmail").give_keys(apps, None)

    opened = [Browser().sign_in(each).buyer() for each in (*spellings, "k.i.m@googlemail.com")]
    assert opened == [old[0].buyer, old[1].buyer, old[0].buyer]


def test_an_account_keeps_a_hash_of_its_network():
    addresses = ["2001:db8::1", "2001:db8::2", "192.0.2.7"]
    buyers = [Browser(each).sign_in(f"{n}@example.com").buyer() for n, each in enumerate(addresses)]

    first, second, third = map(networks_of([*buyers, "shop:1"]).get, buyers)

    assert first == second != third
    assert "192.0" not in third


def test_a_throwaway_address_is_refused_unless_it_has_an_account_or_the_shop_allows_it(settings):
    new_shopper("old@mailinator.com")

    for address in ("new@mailinator.com", "new@any.Mailinator.com"):
        assert "an address that you will keep" in Browser().post(ASK, email=address).text
    assert not mail.outbox

    assert Browser().sign_in("old@mailinator.com").buyer()
    settings.ALLOW_THROWAWAY_ADDRESSES = True
    assert Browser().sign_in("new@mailinator.com").buyer()
