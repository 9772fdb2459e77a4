"""A stand-in for an OpenID Connect provider, which checks what a real one does."""

import base64
import hashlib
import json
import secrets
import time
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from tests.notifications.receivers import OnLoopback, QuietHandler

CLIENT_ID, CLIENT_SECRET = "the-shop", "its-secret"


class Provider(OnLoopback, ThreadingHTTPServer):
    def __init__(self):
        super().__init__(ProviderHandler)
        self.person = {}  # the claims of whoever signs in next
        self.grants = {}
        self.is_down = False
        self.key = ec.generate_private_key(ec.SECP256R1())


class ProviderHandler(QuietHandler):
    def do_GET(self):
        url, provider = urlsplit(self.path), self.server
        if provider.is_down:
            self.answer(503)
        elif url.path == "/.well-known/openid-configuration":
            names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            self.answer_json({"issuer": provider.url} | {n: f"{provider.url}/{n}" for n in names})
        elif url.path == "/authorization_endpoint":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex()
            provider.grants[code] = asked
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            self.answer(302, headers={"Location": back})
        elif url.path == "/userinfo_endpoint":
            self.answer_json({"sub": "1", **provider.person})
        else:
            self.answer(404)

    def do_POST(self):
        sent, provider = dict(parse_qsl(self.body().decode())), self.server
        asked = provider.grants.pop(sent["code"], {})
        challenge = base64.urlsafe_b64encode(
            hashlib.sha256(sent["code_verifier"].encode()).digest()
        )
        if (
            (sent["client_id"], sent["client_secret"]) != (CLIENT_ID, CLIENT_SECRET)
            or asked.get("code_challenge") != challenge.decode().rstrip("=")
            or asked["redirect_uri"] != sent["redirect_uri"]
        ):
            self.answer(400)
            return
        claims = {"iss": provider.url, "aud": CLIENT_ID, "sub": "1", "exp": int(time.time()) + 600}
        token = jwt.encode(claims | provider.person, provider.key, "ES256")
        self.answer_json({"access_token": "access", "token_type": "Bearer", "id_token": token})

    def answer_json(self, content):
        self.answer(200, json.dumps(content).encode(), {"Content-Type": "application/json"})
