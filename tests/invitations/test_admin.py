import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from flashsale.web.links import url_of
from inventory.invitations import by_email, erase_invitations, invite
from inventory.models import Invitation, Sale
from tests.backoffice.conftest import merchant  # noqa: F401
from tests.support.shoppers import new_shopper


@pytest.fixture
def sale(db):
    return Sale.objects.create(slug="drop", name="Drop", access="invited")


@pytest.fixture
def send(merchant, sale):  # noqa: F811
    def post(kind, text="", file=None):
        upload = {"file": SimpleUploadedFile("list.csv", file)} if file else {}
        data = {"kind": kind, "text": text, "max_buyers": 2, **upload}
        return merchant.post(url_of(sale, "invite"), data, follow=True).text

    return post


def stored():
    return dict(Invitation.objects.values_list("invitee", "max_buyers"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_newsletters_export_is_taken_as_it_is(send, encoding):
    export = 'Name;E-Mail;Handle\r\n"Zoë, K";"Kim@example.com";@kim\r\n\r\nLee;lee@example.com;\r\n'

    page = send("email", "Kim <kim@example.com>, max@example.com", export.encode(encoding))

    assert "added: 3. Already there: 1." in page
    assert stored().keys() == {f"{name}@example.com" for name in ("kim", "lee", "max")}


def test_codes_get_their_numbers_and_links(send):
    page = send("code", "code,uses\nearly-bird\nMEMBERS, 500")

    assert stored() == {"EARLYBIRD": 2, "MEMBERS": 500}
    assert "/sales/drop/?code=MEMBERS" in page


@pytest.mark.parametrize(
    ("kind", "text", "file", "complaint"),
    [
        ("email", "kim@example.com\nlee.example.com", None, "Row 2, “lee.example.com”"),
        ("email", "lee.example.com", None, "Row 1"),
        ("code", "MEMBERS, many", None, "only its number"),
        ("buyer", "", "zoë".encode("cp1252"), "CSV UTF-8"),
        ("email", "", b"PK\x03\x04\0", "Save it as CSV"),
        ("email", "", None, "Paste a list"),
    ],
)
def test_a_list_with_a_slip_is_refused_whole(send, kind, text, file, complaint):
    assert complaint in send(kind, text, file)
    assert not stored()


def test_an_invitation_is_found_by_any_spelling_and_taken_back(send, merchant, sale):  # noqa: F811
    send("email", "kim@example.com lee@example.com")
    search = url_of(Invitation, "changelist", sale=sale.pk, q="Kim+x@example.com")
    [found] = merchant.get(search).context["cl"].result_list

    merchant.post(search, {"action": "take_back", "_selected_action": found.pk})

    assert list(stored()) == ["lee@example.com"]


def test_erasing_a_buyer_erases_their_invitations(sale):
    invite(sale.pk, [by_email("kim@example.com"), by_email("lee@example.com")])

    erase_invitations(new_shopper("kim@example.com"))

    assert list(stored()) == ["lee@example.com"]
