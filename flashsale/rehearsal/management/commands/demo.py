import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandParser

from flashsale.accounts.buyers import BuyerKind, buyer_id
from flashsale.accounts.models import ApiKey
from flashsale.accounts.tokens import issue_token
from flashsale.db.startup import check_database
from flashsale.rehearsal.samples import create_samples
from flashsale.server.deliverer import Deliverer
from flashsale.server.serving import Address, add_bind_argument, serve
from orders.transport import get_transport
from sequencer.service import Service

WELCOME = """
Shop      {url}/
Sale      {url}/sales/demo/
API docs  {url}/api/docs/
Admin     {url}/admin/
          {admin}
Mail      {mail}

Place an order, with {credential_note}:

curl {url}/api/v1/sales/demo/orders \\
  -H 'Authorization: Bearer {credential}' \\
  -H 'Content-Type: application/json' -H 'Prefer: wait=10' \\
  -d '{{"sku": "RUNNER-42", "buyer": "{buyer}", "max_price": "149.00"}}'
"""
BUYER = "customer-1"


class Command(BaseCommand):
    help = "Make sample sales, an admin and an API key unless they exist, and serve them."

    def add_arguments(self, parser: CommandParser) -> None:
        add_bind_argument(parser)

    def handle(self, *args: Any, bind: Address, **options: Any) -> None:
        bind.check_free()
        check_database(migrated=False)
        call_command("migrate", verbosity=0)
        create_samples()
        credential, note = _credential()
        mail = getattr(settings, "EMAIL_FILE_PATH", "sent by EMAIL_URL")
        details = {"url": bind.url, "admin": _admin(), "mail": mail, "buyer": BUYER}
        self.stdout.write(WELCOME.format(**details, credential=credential, credential_note=note))
        self.stdout.flush()
        with _sequencer_and_deliverer() if settings.BROKER_URL else nullcontext():
            serve(bind)


@contextmanager
def _sequencer_and_deliverer() -> Iterator[None]:
    """With a broker, `serve` is the web tier alone. If a sequencer runs already, ours stands by."""
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        for worker in (Service(get_transport()), Deliverer()):
            threads.submit(worker.run)
            stack.callback(worker.stop)
        yield


def _admin() -> str:
    if User.objects.filter(username="admin").exists():
        return "user admin, password as before (to set a new one: manage.py changepassword admin)"
    password = secrets.token_urlsafe(12)
    User.objects.create_superuser("admin", password=password)
    return f"user admin, password {password}"


def _credential() -> tuple[str, str]:
    # A key is shown only once, and one that was revoked should stay so.
    if ApiKey.objects.filter(name="demo").exists():
        token = issue_token(buyer_id(BuyerKind.SHOP, BUYER), sale="demo").token
        return token, "a buyer token (for another API key: manage.py api_key create NAME)"
    return ApiKey(name="demo").issue(), "the new API key `demo`, which is not shown again"
