import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from inventory.models import Stock

STOCK = "sku,name,Available,On hand,price\nS,Parka,5,6,120\n"


@pytest.fixture
def clerk(django_user_model, client):
    user = django_user_model.objects.create_user("clerk", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="add_stockchange"))
    client.force_login(user)
    return user


@pytest.fixture
def upload(client, clerk, sale):
    def send(content, mode="total", name="stock.csv"):
        file = SimpleUploadedFile(name, content.encode())
        address = reverse("admin:inventory_sale_load_stock", args=[sale.pk])
        return client.post(address, {"file": file, "mode": mode}, follow=True)

    return send


def submit(client, preview, **fields):
    return client.post(preview.request["PATH_INFO"], fields, follow=True)


def apply(client, preview, **fields):
    return submit(client, preview, apply=preview.context["plan"].fingerprint(), **fields)


def test_nothing_changes_until_the_preview_is_applied(client, upload, sale, writer):
    preview = upload(STOCK)
    assert "1 new, 0 changed" in preview.text
    assert not sale.stock_changes.exists()

    progress = apply(client, preview, note="First delivery")
    assert progress.headers["Refresh"] == "1"
    writer.settle()

    done = client.get(progress.request["PATH_INFO"])
    assert "The file is loaded." in done.text
    assert "Refresh" not in done.headers
    assert writer.counts(sale, "S") == (5, 0, 0)
    change = sale.stock_changes.get()
    assert (change.requested_by, change.note) == ("clerk", "First delivery (stock.csv)")


def test_a_column_can_be_changed_but_not_applied_unseen(client, upload, sale, writer):
    second = apply(client, upload(STOCK), quantity="=On hand")
    assert "the preview has changed" in second.text
    assert not sale.stock_changes.exists()

    apply(client, second, quantity="=On hand")
    writer.settle()
    assert writer.counts(sale, "S") == (6, 0, 0)


def test_a_question_must_be_answered_first(client, upload, sale):
    preview = upload("sku,qty\nA,2\nA,3\n")
    assert "A is in rows 2 and 3" in preview.text
    assert 'name="apply"' not in preview.text

    assert "5 units in all" in submit(client, preview, repeats="sum").text


def test_a_file_with_errors_cannot_be_applied(client, upload, sale):
    preview = upload("sku,qty\nA,5\nB,<b>many</b>\n")
    apply(client, preview)

    assert "&lt;b&gt;many&lt;/b&gt;" in preview.text
    assert not sale.stock_changes.exists()


def test_applying_twice_adds_once(client, upload, sale, writer):
    preview = upload(STOCK, mode="add")
    for _ in range(2):
        apply(client, preview, mode="add")
        writer.settle()

    assert writer.counts(sale, "S") == (5, 0, 0)


def test_units_sold_after_the_preview_refuse_the_file_with_the_reason(client, upload, sale, writer):
    apply(client, upload(STOCK))
    writer.advance(60)
    progress = apply(client, upload("sku,qty\nS,0\n"))
    # An order that the sequencer decided just before it saw the change.
    Stock.objects.update(available=4, sold=1)
    writer.settle()

    assert "1 are already held or sold" in client.get(progress.request["PATH_INFO"]).text


def test_without_a_sequencer_the_page_says_that_the_file_waits(client, upload):
    assert "No sequencer is running" in apply(client, upload(STOCK)).text


def test_an_unreadable_file_leads_back_to_the_upload(upload):
    page = upload("sku,qty\n")

    assert "needs a row of column names" in page.text
    assert 'type="file"' in page.text


def test_a_file_past_the_limit_is_not_kept(upload, monkeypatch):
    monkeypatch.setattr("inventory.importer.forms.MAX_FILE_BYTES", 10)

    assert upload(STOCK).context["form"].errors == {"file": ["A stock file may be at most 64 MB."]}


def test_every_page_needs_the_permission_to_add_a_stock_change(client, clerk, upload, sale):
    preview = upload(STOCK)
    progress = apply(client, upload(STOCK))
    clerk.user_permissions.set(Permission.objects.exclude(codename="add_stockchange"))

    assert upload(STOCK).status_code == 403
    assert apply(client, preview).status_code == 403
    assert client.get(progress.request["PATH_INFO"]).status_code == 403
    assert sale.stock_changes.count() == 1
