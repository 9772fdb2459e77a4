import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.urls import reverse

from flashsale.accounts.models import ApiKey, Shopper, key_digest
from flashsale.web.links import url_of
from inventory.models import Sale
from orders.models import Order
from sequencer.models import ParkedCommand
from tests.backoffice.forms import OpenForm

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def things(writer):
    sale = writer.create_sale({SCRIPT: 5}, name=SCRIPT, hold_seconds=60)
    sale.products.update(name=SCRIPT)
    writer.place(sale, SCRIPT, SCRIPT)
    key = ApiKey(name=SCRIPT)
    key.issue()
    return {
        "sale": sale,
        "product": sale.products.get(),
        "variant": sale.variants.get(),
        "change": sale.stock_changes.get(),
        "order": Order.objects.get(),
        "key": key,
        "shopper": Shopper.objects.create(email=SCRIPT),
        "parked": ParkedCommand.objects.create(body=SCRIPT.encode(), error=SCRIPT),
        "group": Group.objects.create(name=SCRIPT),
    }


PAGES = {
    "sale": {
        "view_sale": ["dashboard", "figures"],
        "change_sale": ["publish", "pause", "resume", "unpublish", "archive", "restore"],
        "add_sale": ["duplicate"],
        "delete_sale": ["discard"],
        "delete_order": ["purge"],
    },
    "product": {"add_stockchange": ["stock"]},
    "variant": {"add_stockchange": ["stock"]},
    "change": {"view_stockchange": ["change", "export"]},
    "order": {
        "view_order": ["change"],
        "change_order": ["cancel", "mark_paid", "mark_refunded"],
        "delete_order": ["erase_buyer"],
    },
    "key": {"change_apikey": ["revoke"]},
    "shopper": {"change_shopper": ["deactivate", "reactivate"], "delete_shopper": ["erase"]},
}


def test_each_page_needs_its_permission(staff, client, things):
    everything = set(Permission.objects.values_list("codename", flat=True))
    for thing, by_permission in PAGES.items():
        for permission, pages in by_permission.items():
            lacking = staff(*everything - {permission, permission.replace("view_", "change_")})
            having = staff(permission, f"view_{things[thing]._meta.model_name}", "add_stockchange")
            for page in pages:
                address = url_of(things[thing], page)
                codes = {lacking.get(address).status_code, lacking.post(address).status_code}
                assert codes - {405} == {403}, address
                assert having.get(address).status_code != 403, address
                assert having.post(address).status_code != 403, address
                assert "/login/" in client.get(address).url, address


def test_one_who_may_only_look_can_use_no_action(staff, things):
    viewer = staff("view_order", "view_parkedcommand", "view_apikey")

    for thing, action in (("order", "cancel_selected"), ("parked", "replay")):
        data = {"action": action, "_selected_action": things[thing].pk, "sure": "yes"}
        viewer.post(url_of(type(things[thing]), "changelist"), data)

    assert Order.objects.get().status == "held"
    assert not ParkedCommand.objects.get().replaying
    assert viewer.post(url_of(ApiKey, "add"), {"name": "x", "scope": "sell"}).status_code == 403


def test_staff_without_permissions_see_no_data(staff, things):
    nobody = staff()

    assert "alert(1)" not in nobody.get(reverse("admin:index")).text
    assert nobody.get(reverse("admin:orders_order_export")).status_code == 403
    for model in admin.site._registry:
        assert nobody.get(url_of(model, "changelist")).status_code == 403, model


def test_every_page_opens_and_text_stays_text(merchant, things, admin_user):
    addresses = [reverse("admin:index"), url_of(admin_user), url_of(things["sale"], "history")]
    addresses += (url_of(model, "changelist") for model in admin.site._registry)
    addresses += (url_of(model, "add") for model in (Sale, User, Group, ApiKey))
    addresses += (url_of(thing) for thing in things.values())
    addresses += (
        url_of(things[thing], page)
        for thing, by_permission in PAGES.items()
        for pages in by_permission.values()
        for page in pages
        if page != "export"
    )

    for address in addresses:
        page = merchant.get(address, follow=True)
        assert page.status_code in (200, 405), address
        assert SCRIPT not in page.text, address


def test_a_key_is_shown_once_and_can_be_revoked(merchant, press):
    new = {"name": "Web shop", "scope": "sell"}
    page = merchant.post(url_of(ApiKey, "add"), new)
    [secret] = re.findall(r"fsk_[\w-]{43}", page.text)
    key = ApiKey.objects.get(digest=key_digest(secret.encode()), scope="sell")

    assert "no-store" in page["Cache-Control"]
    assert "A live key has this name" in merchant.post(url_of(ApiKey, "add"), new).text
    assert secret not in merchant.get(url_of(key)).text + press(key, "revoke")
    assert ApiKey.objects.get().revoked_at


def test_a_parked_command_can_be_tried_again(merchant, things):
    action = {"action": "replay", "_selected_action": things["parked"].pk}

    merchant.post(url_of(ParkedCommand, "changelist"), action)

    assert ParkedCommand.objects.get().replaying


def test_signing_in_is_blocked_after_five_failures_from_one_address(client, admin_user):
    def sign_in(name, password, address="192.0.2.1"):
        data = {"username": name, "password": password}
        return client.post(reverse("admin:login"), data, REMOTE_ADDR=address).status_code

    failures = [sign_in(name, "wrong") for name in ("admin", "Admin", "ADMIN", "admin", "admin")]

    assert failures == [200, 200, 200, 200, 429]
    assert sign_in("admin", "password") == 429
    assert sign_in("admin", "password", address="192.0.2.2") == 302


def test_a_colleague_is_added_and_given_permissions_through_a_group(merchant):
    watching = Permission.objects.get(codename="view_sale")
    OpenForm(merchant, url_of(Group, "add")).save(name="Watchers", permissions=[watching.pk])
    passwords = dict.fromkeys(["password1", "password2"], "a long enough secret")
    OpenForm(merchant, url_of(User, "add")).save(username="colleague", **passwords)
    colleague = User.objects.get(username="colleague")

    OpenForm(merchant, url_of(colleague)).save(is_staff="on", groups=[Group.objects.get().pk])

    colleague.refresh_from_db()
    assert colleague.is_staff
    assert colleague.check_password("a long enough secret")
    assert colleague.get_all_permissions() == {"inventory.view_sale"}
