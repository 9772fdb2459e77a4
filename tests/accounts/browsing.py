"""A browser for fast views that runs in process, on the test's own database connection."""

import asyncio
import re
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import httpx
from asgiref.sync import async_to_sync
from django.core import mail
from django.urls import resolve

from flashsale.web.fast import FastRequest
from tests.browser.shopping import sign_in_code

ASK, ENTER, SIGN_OUT = "/accounts/sign-in/", "/accounts/sign-in/code/", "/accounts/sign-out/"


class Browser:
    def __init__(self, address="192.0.2.1", **headers):
        self.address, self.cookies = address, {}
        self.headers = {"host": "shop.test", **{k.replace("_", "-"): v for k, v in headers.items()}}

    async def send(self, method, url, **fields):
        path, _, query = url.partition("?")
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {k.encode(): v.encode() for k, v in {**self.headers, "cookie": cookie}.items()}
        scope = {"method": method, "scheme": "http", "path": path, "query_string": query.encode()}
        request = FastRequest(scope, headers, urlencode(fields).encode(), self.address)
        reply = await resolve(path).func.lanes.fast[method](request)
        lines = [tuple(line.split(": ", 1)) for line in reply.headers.decode().splitlines()]
        for morsel in (m for k, v in lines if k == "set-cookie" for m in SimpleCookie(v).values()):
            self.cookies[morsel.key] = morsel.value
            if morsel["max-age"] == "0":
                del self.cookies[morsel.key]
        return httpx.Response(reply.status, content=reply.body, headers=lines)

    def get(self, url):
        return async_to_sync(self.send)("GET", url)

    def post(self, url, **fields):
        return async_to_sync(self.send)("POST", url, **fields)

    def form_id(self):
        return re.search(r'name="form_id" value="(\w+)"', self.get(ASK).text)[1]

    def ask_for_code(self, address):
        assert self.post(ASK, email=address).status_code == 302
        return sign_in_code(mail.outbox[-1].body)

    def sign_in(self, address):
        assert self.post(ENTER, code=self.ask_for_code(address)).status_code == 302
        return self

    def shopper(self):
        return self.get("/shopper").json()

    def buyer(self):
        return self.shopper().get("buyer")


@async_to_sync
async def together(*calls):
    return await asyncio.gather(*calls)
