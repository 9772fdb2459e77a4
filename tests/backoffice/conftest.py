import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from flashsale.web.links import url_of


@pytest.fixture
def writer(writer, monkeypatch):
    """Stepped whenever a page sends something to the sequencer, so no test waits for a thread."""

    def amend(command, wait_seconds=0):
        writer.send(command)
        writer.settle()

    def wait_for(change, timeout_seconds):
        writer.settle()
        change.refresh_from_db()
        return change.finished_at is not None

    monkeypatch.setattr("orders.worker.amendments.amend_from_thread", amend)
    monkeypatch.setattr("inventory.admin.ledger.wait_for", wait_for)
    return writer


@pytest.fixture
def staff(django_user_model):
    """Signs in a member of staff with just these permissions."""

    def sign_in(*codenames):
        name = f"staff-{django_user_model.objects.count()}"
        user = django_user_model.objects.create_user(name, is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def merchant(admin_user):
    client = Client()
    client.force_login(admin_user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def press(merchant):
    """Posts to one of an object's pages, and returns the text of the page that this leads to."""

    def post(target, page, **data):
        return merchant.post(url_of(target, page), data, follow=True).text

    return post
