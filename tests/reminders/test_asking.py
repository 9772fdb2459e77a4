"""From the request to the mail, on a running shop."""

from datetime import UTC, datetime, timedelta

from tests.notifications.receivers import MailServer
from tests.support.deployment import Deployment
from tests.support.services import eventually

SHOPPERS = """
from datetime import timedelta
from flashsale.accounts.shoppers import Newcomer, accounts_for
from flashsale.accounts.tokens import issue_token
from inventory.invitations import by_email, invite
from inventory.models import Sale
sale = Sale.objects.latest("pk")
sale.early_opens_at = sale.opens_at - timedelta(minutes=580)
sale.save()
invite(sale.pk, [by_email("member@example.com")])
accounts = accounts_for(dict.fromkeys(["fan@example.com", "member@example.com"], Newcomer("en")))
for buyer in (*(accounts[address].buyer for address in sorted(accounts)), "guest:someone"):
    print(issue_token(buyer).token)
"""


def test_a_shopper_asks_cancels_and_is_reminded(tmp_path):
    with (
        MailServer() as mail,
        Deployment(tmp_path, brokered=False, EMAIL_URL=f"smtp://127.0.0.1:{mail.port}") as shop,
    ):
        shop.start()
        in_ten_hours = datetime.now(UTC) + timedelta(hours=10)
        opened = shop.create_sale({"42": 1})
        sale = shop.create_sale({"42": 1}, opens_at=in_ten_hours.isoformat())
        fan, member, guest = shop.manage("shell", "-v0", "--command", SHOPPERS).stdout.split()

        def call(method, token=fan, slug=sale):
            headers = {"Authorization": f"Bearer {token}"}
            answer = shop.http.request(method, f"{shop.url}/sales/{slug}/reminder", headers=headers)
            return answer.json()["reminder" if answer.is_success else "code"]

        steps = ["GET", "POST", "POST", "GET", "DELETE", "DELETE", "GET", "POST"]
        assert list(map(call, steps)) == [False, True, True, True, False, False, False, True]
        assert call("GET", member) is False
        assert call("POST", guest) == call("POST", shop.key) == "sign_in_required"
        assert call("POST", slug=opened) == "too_late"
        assert call("POST", slug="no-such-sale") == "not_found"

        [message] = eventually(lambda: call("POST", member) and mail.messages)

    assert message["To"] == "member@example.com"
    assert "That is your early access." in message.get_content()
