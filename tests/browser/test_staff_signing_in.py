"""Second factors and OpenID Connect in Chromium, under the admin's policy."""

import pytest
from playwright.sync_api import expect

from tests.accounts.authenticator import app_code
from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider
from tests.browser.shopping import button
from tests.support.deployment import Deployment

pytestmark = pytest.mark.slow

PASSWORD = "a long enough secret"
LISTS = ["inventory/sale", "orders/order", "accounts/shopper", "accounts/apikey", "auth/user"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Provider() as provider:
        provider.person = {"email": "owner@example.com", "email_verified": True}
        settings = {
            "ADMIN_REQUIRE_SECOND_FACTOR": "true",
            "OIDC_ISSUER": provider.url,
            "OIDC_CLIENT_ID": CLIENT_ID,
            "OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "OIDC_NAME": "Company",
            "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
        }
        with Deployment(tmp_path_factory.mktemp("guarded"), brokered=False, **settings) as shop:
            owner = ("--username", "owner", "--email", "owner@example.com")
            shop.manage("createsuperuser", "--no-input", *owner)
            yield shop.start()


def plug_in_a_key(page):
    session = page.context.new_cdp_session(page)
    session.send("WebAuthn.enable")
    options = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
    options |= {"hasUserVerification": True, "isUserVerified": True}
    session.send("WebAuthn.addVirtualAuthenticator", {"options": options})


def give_password(page):
    page.get_by_label("Username").fill("owner")
    page.locator("input[name=password]").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()


def test_each_way_in(guarded, visit):
    admin = guarded.url.replace("127.0.0.1", "localhost") + "/admin/"  # a passkey needs a name
    page = visit(guarded, admin, prepare=plug_in_a_key)

    def arrive_and_leave():
        page.wait_for_url(f"{admin}orders/order/")
        page.goto(f"{admin}security/")
        button(page, "Log out").click()
        page.wait_for_url(lambda url: "/security/" not in url)
        page.goto(f"{admin}orders/order/")

    button(page, "Use a passkey").click()
    expect(page.get_by_text("The passkey was not used")).to_be_visible()
    give_password(page)
    expect(page.get_by_text("requires a second factor")).to_be_visible()
    page.get_by_role("link", name="Add").click()
    page.locator("input[name=password]").fill(PASSWORD)
    button(page, "Confirm").click()
    page.get_by_label("Passwordless").check()
    button(page, "Add").click()
    recovery_code = page.get_by_label("Unused codes").input_value().split()[0]
    page.goto(f"{admin}security/totp/activate/")
    page.locator("#id_code").fill(app_code(page.get_by_label("secret").input_value()))
    button(page, "Activate").click()
    expect(page.get_by_text("authenticator app is active")).to_be_visible()

    for path in ("", "inventory/sale/add/", *(f"{name}/" for name in LISTS), "orders/order/"):
        page.goto(admin + path)
        expect(page.get_by_role("link", name="Shoppers").first).to_be_visible()
    arrive_and_leave()

    button(page, "Use a passkey").click()
    arrive_and_leave()

    give_password(page)
    button(page, "Use a passkey or security key").click()
    arrive_and_leave()

    page.get_by_role("link", name="Continue with Company").click()
    page.get_by_label("Code").fill(recovery_code)
    button(page, "Log in").click()
    arrive_and_leave()
