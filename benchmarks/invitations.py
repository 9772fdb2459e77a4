"""A merchant uploads half a million addresses in the admin."""

import time

import httpx

from benchmarks.classic import deployed

ADDRESSES = 500_000
GOAL_SECONDS = 60
SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client

client = Client()
client.force_login(User.objects.create_superuser("merchant"))
print(client.cookies["sessionid"].value)
"""


def main(scale: float = 1) -> None:
    count = int(ADDRESSES * scale)
    rows = "".join(f"Member {n},member-{n}@example.com\n" for n in range(count))
    with deployed() as shop:
        shop.create_sale({"42": 1}, access="invited")
        cookies = {"sessionid": shop.manage("shell", "-v0", "-c", SIGN_IN).stdout.strip()}
        with httpx.Client(base_url=shop.url, cookies=cookies, timeout=600) as merchant:
            page = "/admin/inventory/sale/1/invite/"
            token = merchant.get(page).raise_for_status().cookies["csrftoken"]
            form = {"csrfmiddlewaretoken": token, "kind": "email", "max_buyers": "1"}
            started = time.perf_counter()
            merchant.post(page, data=form, files={"file": rows.encode()}, follow_redirects=True)
            seconds = time.perf_counter() - started
        if (stored := shop.query("SELECT count(*) FROM inventory_invitation")[0][0]) != count:
            raise RuntimeError(f"{stored:,} of {count:,} invitations were stored")
    print(f"{count:,} addresses invited in {seconds:.1f} s (target {GOAL_SECONDS} for 500,000)")
