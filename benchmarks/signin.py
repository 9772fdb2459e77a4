"""New shoppers sign in by a mailed code, with few accounts stored and with many."""

import asyncio
import time

import aiohttp

from benchmarks.backoffice import add_shoppers
from benchmarks.classic import deployed
from benchmarks.rush import cpu_seconds
from flashsale.rehearsal.crowd import in_parallel
from tests.browser.shopping import sign_in_code
from tests.notifications.receivers import MailServer
from tests.support.deployment import Deployment

SIGN_INS, AT_ONCE, STORED = 500, 20, 500_000
MAIL_SECONDS = 60


def main(scale: float = 1) -> None:
    count, stored = int(SIGN_INS * scale), int(STORED * scale)
    for brokered in (True, False):
        with MailServer() as mail:
            # The whole crowd comes from one address.
            limit, url = "100000/m/ip,3/m/key", f"smtp://127.0.0.1:{mail.port}"
            with deployed(brokered, EMAIL_URL=url, SIGN_IN_RATE_LIMIT=limit) as shop:
                print("PostgreSQL" if brokered else "embedded")
                _measure(shop, mail, "warming up", AT_ONCE)
                _measure(shop, mail, "few accounts", count)
                add_shoppers(shop, stored)
                _measure(shop, mail, f"{stored:,} accounts", count)


def _measure(shop: Deployment, mail: MailServer, name: str, count: int) -> None:
    addresses = [f"{name[:3]}-{number}@example.net" for number in range(count)]
    began, used = time.monotonic(), cpu_seconds(shop.webs[0])
    asyncio.run(in_parallel(lambda address: _sign_in(shop, mail, address), addresses, AT_ONCE))
    rate, used = count / (time.monotonic() - began), cpu_seconds(shop.webs[0]) - used
    print(f"  {name}: {rate:,.0f} sign-ins/s, {used / count * 1000:.0f} ms of a worker for each")


async def _sign_in(shop: Deployment, mail: MailServer, address: str) -> None:
    """What a browser does: two forms, and then its token."""
    jar = aiohttp.CookieJar(unsafe=True)  # keeps cookies from an IP address
    async with aiohttp.ClientSession(shop.url, cookie_jar=jar, raise_for_status=True) as browser:

        async def submit(path: str, **fields: str) -> None:
            async with browser.get(path) as form:
                await form.read()
                fields["csrfmiddlewaretoken"] = form.cookies["csrftoken"].value
            async with browser.post(path, data=fields, allow_redirects=False) as answer:
                assert answer.status == 302

        await submit("/accounts/sign-in/", email=address)
        await submit("/accounts/sign-in/code/", code=await _code(mail, address))
        async with browser.get("/shopper") as shopper:
            assert (await shopper.json())["name"] == address


async def _code(mail: MailServer, address: str) -> str:
    async with asyncio.timeout(MAIL_SECONDS):
        while not (found := mail.to(address)):
            await asyncio.sleep(0.02)
    mail.messages.remove(found[0])
    return str(sign_in_code(found[0].get_body("plain").get_content()))
