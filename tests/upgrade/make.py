"""Runs a shop on the released code, stops it, and keeps what it stored and what it had answered.

    git worktree add ../released 2bc2e78
    python -m tests.upgrade.make ../released

The result is in `released/`, and is not edited by hand.
"""

import io
import json
import re
import shutil
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from PIL import ExifTags, Image

from orders.transport.artemis import ArtemisTransport
from tests.notifications.receivers import Receiver
from tests.payments.connected import ConnectedShop
from tests.payments.steps import once_it_is, open_page
from tests.support.dumps import dump
from tests.support.services import eventually

RELEASED = Path(__file__).with_name("released")
MONTH = 30 * 24 * 3600
SETTINGS = {
    "SECRET_KEY": "known-to-everyone-and-good-for-the-upgrade-tests-alone",
    # These ends are signed, so the tests cannot move them as they move all other times.
    "SIGN_IN_DAYS": "36500",
    "BUYER_TOKEN_SECONDS": str(1200 * MONTH),
}
STAFF = {"username": "boss", "password": "a long password"}
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle r="1"/></svg>'

# These run in the released code's shell.
BY_HAND = """
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from inventory.models import Product

User.objects.create_superuser(email="boss@example.com", **{staff!r})
User.objects.filter(email="inactive@example.com").update(is_active=False)
Product.objects.get(sale__slug="raffle").picture.save("drawing.svg", ContentFile({svg!r}))
"""
STOP_AS_A_DRAW_IS_DUE = """
from datetime import timedelta
from tests.support.writer import Writer

writer, second = Writer(), timedelta(seconds=1)
sale = writer.create_sale({"42": 2}, slug="overdue", draw=True)
entry = writer.place(sale, "42", "early", at=writer.now - second)
behind = writer.placing(sale, "42", "late", at=writer.now + second)
writer.send(behind)
writer.settle()
assert sale.orders.get(pk=behind.id).status == "pending"
print(entry.id, behind.id)
"""
A_TICK = """
from django.utils import timezone
from orders.messages import Tick, encode, encode_frame

print(encode_frame([encode(Tick(timezone.now()))]).decode())
"""


class ReleasedShop(ConnectedShop):
    def __enter__(self):
        self.receiver = self._cleanup.enter_context(Receiver())
        self.orders, self.shoppers, self.frames = {}, {}, []
        return super().__enter__()

    def prepare_database(self):
        return self.migrate()

    def shell(self, code):
        return self.manage("shell", "--no-imports", "--command", code).stdout.strip()

    def browser(self):
        return self._cleanup.enter_context(httpx.Client(base_url=self.url, timeout=60))

    def ask_for_code(self, address):
        browser = self.browser()
        submit(browser, "/accounts/sign-in/", email=address)
        [mail] = eventually(lambda: self.post.to(address))
        return browser, re.search(r"\b[A-Z0-9]{4}-[A-Z0-9]{4}\b", mail.get_content())[0]

    def sign_in(self, name):
        browser, code = self.ask_for_code(f"{name}@example.com")
        submit(browser, "/accounts/sign-in/code/", code=code)
        self.introduce(name, browser, "/shopper")

    def introduce(self, name, browser, path):
        known = browser.get(path).json()
        cookies = dict(browser.cookies)
        self.shoppers[name] = {"buyer": known["buyer"], "token": known["token"], "cookies": cookies}

    def order(self, name, sale, sku, *, shopper=None, wait=30, **body):
        """Under the Idempotency-Key `name`, by a shopper or else by the shop for buyer `name`."""
        body = {"sku": sku, **body} if shopper else {"sku": sku, "buyer": name, **body}
        bearer = self.shoppers[shopper]["token"] if shopper else self.key
        headers = {"Authorization": f"Bearer {bearer}", "Idempotency-Key": name}
        request = {"path": f"sales/{sale}/orders", "json": body, "headers": headers}
        answer = self.api("POST", **request | {"headers": headers | {"Prefer": f"wait={wait}"}})
        self.orders[name] = {"id": answer.raise_for_status().json()["id"], "request": request}
        return answer.json()

    def amend(self, name, action, wait=30, **body):
        path = f"orders/{self.orders[name]['id']}/{action}"
        headers = {"Prefer": f"wait={wait}"}
        self.api("POST", path, json=body, headers=headers).raise_for_status()

    def rows(self, table, condition="1 = 1"):
        return self.query(f"SELECT COUNT(*) FROM {table} WHERE {condition}")[0][0]


def submit(browser, path, **fields):
    browser.get(path)
    answer = browser.post(
        path, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"], **fields}
    )
    assert answer.status_code == 302, answer.text


def photograph():
    """Stored on its side, as a phone does. Upright it is 300 by 400, red above blue."""
    image = Image.new("RGB", (400, 300), "blue")
    image.paste("red", (0, 0, 200, 300))
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Make: "A camera"})
    image.save(file := io.BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


def welcome_shoppers(shop):
    for name in ("regular", "entrant", "inactive"):
        shop.sign_in(name)
    shop.ask_for_code("unproved@example.com")
    shop.introduce("guest", shop.browser(), "/shopper?guest")


def sell_in_every_status(shop):
    terms = {"hold_seconds": MONTH, "promoted_hold_seconds": MONTH, "access": "guests"}
    shop.create_sale({"42": 10, "43": 1}, slug="runner", currency="EUR", **terms)
    for name in ("confirmed", "cancelled", "refund_due", "refunded", "extended"):
        shop.order(name, "runner", "42")
    for name in ("confirmed", "refund_due", "refunded"):
        shop.amend(name, "confirm", payment_reference=f"payment-{name}")
    for name in ("cancelled", "refund_due", "refunded"):
        shop.amend(name, "cancel")
    shop.amend("refunded", "refunded")
    shop.amend("extended", "extend", seconds=60)
    shop.order("held", "runner", "43", shopper="regular")
    shop.order("guest", "runner", "42", shopper="guest")
    shop.order("refused", "runner", "43")
    shop.order("waiting", "runner", "43", waitlist=True)
    shop.order("waiting_second", "runner", "43", waitlist=True)

    shop.create_sale({"42": 1}, slug="hurried", hold_seconds=1)
    once_it_is("expired", shop, shop.order("expired", "hurried", "42"))


def take_a_payment(shop):
    terms = {"takes_payment": True, "hold_seconds": MONTH, "shipping_countries": "DE"}
    shop.create_sale({"42": 2}, slug="paying", postage="4.90", currency="EUR", **terms)
    order = shop.order("paid", "paying", "42", shopper="regular")
    shop.stripe.send(shop.stripe.pay(open_page(shop, shop.stripe, order)))
    once_it_is("confirmed", shop, order)


def enter_draws(shop):
    opens_at = (datetime.now(UTC) + timedelta(seconds=MONTH)).isoformat()
    for slug in ("raffle", "called-off"):
        shop.create_sale({"42": 2}, slug=slug, draw=True, opens_at=opens_at)
    shop.order("entered", "raffle", "42", shopper="entrant")
    for number in range(2, 6):
        shop.order(f"entered_{number}", "raffle", "42")
    shop.order("called_off", "called-off", "42", shopper="entrant")


def add_pictures_and_staff(shop):
    [product] = shop.api("GET", "sales/runner/products").json()["results"]
    path = f"sales/runner/products/{product['id']}/picture"
    shop.api("PUT", path, files={"picture": ("shoe.jpg", photograph())}).raise_for_status()
    (shop.directory / "data/uploads/shop").mkdir()
    (shop.directory / "data/uploads/shop/logo.svg").write_text(SVG)
    shop.shell(BY_HAND.format(staff=STAFF, svg=SVG))
    submit(browser := shop.browser(), "/admin/login/", **STAFF)
    return {**STAFF, "cookies": dict(browser.cookies)}


def leave_messages_waiting(shop):
    eventually(lambda: not shop.rows("notifications_mail"))
    shop.receiver.status = 503
    shop.post.refusals = {"regular@example.com": 451, "entrant@example.com": 451}
    endpoint = {"url": f"{shop.receiver.url}/hook", "events": ["order.confirmed"]}
    shop.api("POST", "webhook-endpoints", json=endpoint).raise_for_status()
    shop.create_sale({"42": 1}, slug="announced")
    shop.order("announced", "announced", "42", shopper="regular")
    shop.api("PATCH", "sales/called-off", json={"archived": True}).raise_for_status()
    eventually(lambda: shop.rows("notifications_mail", "attempts > 0") == 2)
    eventually(lambda: shop.rows("notifications_delivery", "attempts > 0") == 1)


def read_everything(shop):
    paths = ["webhook-endpoints", *(f"orders/{order['id']}" for order in shop.orders.values())]
    for sale in shop.api("GET", "sales").json()["results"]:
        parts = ("", "/products", "/variants", "/ledger", "/stock-changes")
        paths += [f"sales/{sale['slug']}{part}" for part in parts]
        paths.append(f"orders?sale={sale['slug']}")
    return {path: shop.api("GET", path).raise_for_status().json() for path in paths}


def leave_work_undone(shop):
    """What the upgraded shop must do by itself, once it has started."""
    shop.create_sale({"42": 5}, slug="queued", hold_seconds=120)
    for name in ("lapsing", "paid_in_time"):
        shop.order(name, "queued", "42")
    if shop.brokered:
        shop.sequencers[0].stop()
        shop.order("queued", "queued", "42", wait=0)
        shop.amend("paid_in_time", "confirm", wait=0, payment_reference="payment-queued")
        shop.frames = [*queued_frames(shop, 2), shop.shell(A_TICK)]
    shop.webs[0].stop()
    entry, behind = shop.shell(STOP_AS_A_DRAW_IS_DUE).split()
    shop.orders |= {"overdue_entry": {"id": entry}, "pending": {"id": behind}}


def queued_frames(shop, count):
    frames = []
    with closing(ArtemisTransport(shop.artemis.url)) as broker, closing(broker.consume()) as inbox:
        eventually(lambda: frames.extend(inbox.take(2**20, 1)) or len(frames) >= count)
    return [frame.body.decode() for frame in frames]


def make(shop, folder):
    if shop.brokered:
        shop.spawn("deliver", "deliver")
    welcome_shoppers(shop)
    sell_in_every_status(shop)
    take_a_payment(shop)
    enter_draws(shop)
    staff = add_pictures_and_staff(shop)
    leave_messages_waiting(shop)
    answers = read_everything(shop)
    leave_work_undone(shop)
    shop.manage("audit")
    record = {
        "stopped_at": datetime.now(UTC).isoformat(),
        "secret_key": SETTINGS["SECRET_KEY"],
        "key": shop.key,
        "url": shop.url,
        "receiver_url": shop.receiver.url,
        "staff": staff,
        "shoppers": shop.shoppers,
        "orders": shop.orders,
        "stripe_sessions": shop.stripe.sessions,
        "frames": shop.frames,
        "answers": answers,
    }
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(shop.directory / "data/uploads", folder / "uploads")
    (folder / "database.sql").write_text(dump(shop.connect()))
    (folder / "record.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    ReleasedShop.checkout = Path(sys.argv[1]).resolve()
    for database in ("sqlite", "postgresql"):
        with (
            tempfile.TemporaryDirectory() as scratch,
            ReleasedShop(Path(scratch), brokered=database == "postgresql", **SETTINGS) as released,
        ):
            make(released.start(), RELEASED / database)
