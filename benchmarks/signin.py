"""What a shopper's token and a sign-in by mailed code cost, in order calls of the same round."""

import asyncio
import html
import json
import re
import secrets
from collections.abc import Callable
from statistics import median

import aiohttp

from benchmarks.backoffice import add_shoppers
from benchmarks.classic import ROUNDS, deployed
from benchmarks.rush import Workload, cpu_seconds, order_requests
from benchmarks.wrk import http, play
from flashsale.accounts.proof_of_work import solve
from flashsale.rehearsal.crowd import in_parallel
from tests.support.deployment import Deployment

ORDERS, TOKENS, SIGN_INS, STORED = 60_000, 30_000, 3000, 500_000
AT_ONCE = 300
TOKEN_TARGET, SIGN_IN_TARGET = 5, 50
ASK, ENTER = "/accounts/sign-in/", "/accounts/sign-in/code/"


class Inbox:
    """A mail server that keeps only each address's code, to leave the cores to the worker."""

    def __init__(self) -> None:
        self.codes: dict[str, str] = {}

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(b"220 Ready\r\n")
        while line := await reader.readline():
            if line.upper().startswith(b"DATA"):
                writer.write(b"354 Go on\r\n")
                mail = (await reader.readuntil(b"\r\n.\r\n")).decode()
                self.codes[_find(r"^To: (\S+)", mail)] = _find(r"^([A-Z]{4}-[A-Z]{4})", mail)
            writer.write(b"250 Noted\r\n")
        writer.close()


def main(scale: float = 1) -> None:
    inbox = Inbox()
    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(inbox.talk, "127.0.0.1"))
        url = f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        # The whole crowd comes from one address.
        # And its work is small, which changes nothing for the worker.
        settings = {"SIGN_IN_RATE_LIMIT": "1000000/m/ip,3/m/key", "CHALLENGE_WORK": "1"}
        with deployed(True, EMAIL_URL=url, CHALLENGE="altcha", **settings) as shop:
            add_shoppers(shop, int(STORED * scale))
            runner.run(_sign_in_crowd(shop, inbox, 50))  # to warm up
            rounds = [_round(shop, inbox, runner, scale) for _ in range(ROUNDS)]
        server.close()
        runner.run(asyncio.sleep(0.1))  # for the inbox to see its connections end
    by_rate, token, sign_in = (median(column) for column in zip(*rounds, strict=True))
    print(f"a token: {by_rate:.1f} orders by rate (target {TOKEN_TARGET}), {token:.1f} by CPU")
    print(f"signing in, mail included: {sign_in:.0f} orders by CPU (target {SIGN_IN_TARGET})")


def _round(
    shop: Deployment, inbox: Inbox, runner: asyncio.Runner, scale: float
) -> tuple[float, float, float]:
    """In orders: a token by rate and by the worker's CPU time, and a sign-in by CPU time."""
    port, cookies = shop.webs[0].port, []

    def measure(name: str, count: int, work: Callable[[], float]) -> tuple[float, float]:
        before = cpu_seconds(shop.webs[0])
        rate, cpu = count / work(), (cpu_seconds(shop.webs[0]) - before) / count
        print(f"  {name}: {rate:,.0f}/s, {cpu * 1e6:,.0f} µs of the worker for each", flush=True)
        return rate, cpu

    def sign_in_all() -> float:
        began = runner.get_loop().time()
        cookies.extend(runner.run(_sign_in_crowd(shop, inbox, int(SIGN_INS * scale))))
        return runner.get_loop().time() - began

    _, sign_in_cpu = measure("sign-ins", int(SIGN_INS * scale), sign_in_all)
    visits = [http("GET", "/shopper", {"Cookie": cookie}) for cookie in cookies]
    visits *= TOKENS // SIGN_INS
    token_rate, token_cpu = measure("tokens", len(visits), lambda: play(port, visits).seconds)
    count = int(ORDERS * scale)
    orders = list(order_requests(shop, shop.create_sale({"SKU-0": count}), Workload(count), count))
    order_rate, order_cpu = measure("orders", count, lambda: play(port, orders).seconds)
    return order_rate / token_rate, token_cpu / order_cpu, sign_in_cpu / order_cpu


async def _sign_in_crowd(shop: Deployment, inbox: Inbox, count: int) -> list[str]:
    """New shoppers. Returns the cookie of each."""
    cookies = []
    jar, connections = aiohttp.DummyCookieJar(), aiohttp.TCPConnector(limit=AT_ONCE)
    async with aiohttp.ClientSession(shop.url, cookie_jar=jar, connector=connections) as client:

        async def sign_in(address: str) -> None:
            cookies.append(await _sign_in(client, inbox, address))

        addresses = [f"{secrets.token_hex(8)}@example.net" for _ in range(count)]
        await in_parallel(sign_in, addresses, AT_ONCE)
    return cookies


async def _sign_in(client: aiohttp.ClientSession, inbox: Inbox, address: str) -> str:
    """What a browser does: it gets and sends two forms, and then asks for its token."""
    jar: dict[str, str] = {}

    async def call(path: str, **fields: str) -> str:
        headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in jar.items())}
        method, status = ("POST", 302) if fields else ("GET", 200)
        async with client.request(
            method, path, data=fields or None, headers=headers, allow_redirects=False
        ) as answer:
            assert answer.status == status, await answer.text()
            jar.update((name, cookie.value) for name, cookie in answer.cookies.items())
            return await answer.text()

    form = await call(ASK)
    proof = solve(json.loads(html.unescape(_find(r'data-challenge="([^"]+)"', form))))
    await call(ASK, email=address, form_id=_find(r'"form_id" value="(\w+)"', form), proof=proof)
    await call(ENTER)
    await call(ENTER, code=inbox.codes.pop(address))
    assert address in await call("/shopper")
    return f"shopper={jar['shopper']}"


def _find(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.MULTILINE)
    assert found, text
    return found[1]
