import re

import httpx
import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from flashsale.web.links import url_of
from tests.accounts.authenticator import app_code
from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider

pytestmark = pytest.mark.usefixtures("admin_user")

ORDERS = "/admin/orders/order/"
SECOND_STEP = "/admin/security/authenticate/"


@pytest.fixture(autouse=True)
def _no_commit_is_awaited(monkeypatch):
    """allauth announces a new factor at the commit, which a test's transaction never reaches."""
    monkeypatch.setattr("django.db.transaction.on_commit", lambda announce: announce())


def with_password(client=None):
    client = client or Client()
    client.post(f"/admin/login/?next={ORDERS}", {"username": "admin", "password": "password"})
    return client


def is_inside(client):
    return client.get(ORDERS).status_code == 200


def add_app(client):
    """Returns the app's secret and the recovery codes."""
    client.post("/admin/security/password/", {"password": "password"})
    secret = client.get("/admin/security/totp/activate/").context["form"].secret
    page = client.post("/admin/security/totp/activate/", {"code": app_code(secret)}, follow=True)
    return secret, page.context["unused_codes"]


def test_with_an_app_a_password_is_not_enough_and_each_code_works_once():
    elsewhere, here = with_password(), with_password()

    secret, recovery_codes = add_app(here)

    assert is_inside(here)
    assert not is_inside(elsewhere)
    for code in (app_code(secret), recovery_codes[0]):
        first, second = with_password(), with_password()
        assert not is_inside(first)
        assert first.post(SECOND_STEP, {"code": code}).url == ORDERS
        second.post(SECOND_STEP, {"code": code})
        assert (is_inside(first), is_inside(second)) == (True, False)


def test_guessing_codes_is_cut_off():
    secret, _ = add_app(with_password())

    for _ in range(5):
        with_password().post(SECOND_STEP, {"code": "wrong"})

    assert "Too many" in with_password().post(SECOND_STEP, {"code": app_code(secret)}).text


def test_where_one_is_required_staff_can_do_nothing_but_set_it_up(settings):
    client = with_password()
    settings.ADMIN_REQUIRE_SECOND_FACTOR = True

    assert "requires a second factor" in client.get(ORDERS, follow=True).text
    assert client.post(url_of(User, "add")).url == "/admin/security/"

    add_app(client)
    assert is_inside(client)

    client.post("/admin/security/totp/deactivate/")
    assert not is_inside(client)


@pytest.mark.parametrize("by", ["a colleague", "the command"])
def test_a_lost_factor_is_removed(by, admin_user):
    add_app(with_password())

    if by == "the command":
        call_command("remove_second_factors", "admin")
    else:
        colleague = Client()
        boss = User.objects.create_superuser("boss")
        colleague.force_login(boss, "django.contrib.auth.backends.ModelBackend")
        action = {"action": "remove_second_factors", "_selected_action": admin_user.pk}
        colleague.post(url_of(User, "changelist"), action)

    assert not Authenticator.objects.exists()
    assert is_inside(with_password())


def test_every_answer_under_admin_has_a_policy_that_allows_no_inline_script(client):
    answers = [client.get("/admin/"), client.get("/admin/login/")]
    answers += (
        with_password(client).get(path) for path in (ORDERS, "/admin/security/", "/admin/x")
    )

    for answer in answers:
        scripts = re.search("script-src ([^;]*)", answer["Content-Security-Policy"])[1]
        assert scripts == "'self' 'unsafe-eval'"


@pytest.fixture
def provider(settings):
    with Provider() as provider:
        provider.person = {"email": "Admin@example.com", "email_verified": True}
        app = {"provider_id": "oidc", "client_id": CLIENT_ID, "secret": CLIENT_SECRET}
        app["settings"] = {"server_url": provider.url, "oauth_pkce_enabled": True}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}
        yield provider


def callback_for(client):
    there = client.get("/admin/login/oidc/", {"next": ORDERS}).url
    return httpx.get(there).headers["Location"]


def test_the_provider_signs_staff_in_by_their_verified_address(provider, client):
    assert client.get(callback_for(client)).url == ORDERS
    assert is_inside(client)


def test_one_who_has_no_password_sets_up_an_app_and_is_then_asked_for_it(provider, admin_user):
    admin_user.set_unusable_password()
    admin_user.save()
    first, second = Client(), Client()
    first.get(callback_for(first))

    secret = first.get("/admin/security/totp/activate/").context["form"].secret
    first.post("/admin/security/totp/activate/", {"code": app_code(secret)})

    assert second.get(callback_for(second)).url == SECOND_STEP
    assert not is_inside(second)


@pytest.mark.parametrize(
    ("claims", "user"),
    [
        ({"email_verified": False}, {}),
        ({"email": "stranger@example.com"}, {}),
        ({"email": ""}, {"email": ""}),
        ({"aud": "another-shop"}, {}),
        ({"exp": 1}, {}),
        ({}, {"is_staff": False}),
        ({}, {"is_active": False}),
    ],
)
def test_the_provider_lets_nobody_else_in_and_makes_no_user(provider, client, claims, user):
    provider.person |= claims
    User.objects.update(**user)

    assert client.get(callback_for(client)).url == "/admin/login/"
    assert "_auth_user_id" not in client.session
    assert User.objects.count() == 1


def test_an_answer_for_another_browser_or_a_provider_that_is_down_is_told_of(provider, client):
    foreign, own = callback_for(Client()), callback_for(client)
    assert "did not work" in client.get(foreign, follow=True).text

    provider.is_down = True

    for url in (own, "/admin/login/oidc/"):
        assert "did not work" in client.get(url, follow=True).text
    assert not is_inside(client)
