"""Who is calling: a shop's server with an API key, or a buyer with a token."""

import msgspec
from django.conf import settings

from flashsale.accounts.models import KEY_PREFIX, ApiKey, key_digest
from flashsale.accounts.revocations import is_revoked_by_query, revocations_after
from flashsale.accounts.revoked import Entry, revoked
from flashsale.accounts.tokens import Claims, read_token, token_revoked
from flashsale.web.mirror import Mirror
from flashsale.web.problems import Problem
from flashsale.web.ratelimit import RateLimit

_KEY_PREFIX = KEY_PREFIX.encode()


class Caller(msgspec.Struct, frozen=True, gc=False):
    buyer: str | None = None  # None for an API key
    sale: str | None = None  # the only sale that a token is good for
    key_name: str = ""
    can_manage: bool = False

    def __str__(self) -> str:
        return "the buyer" if self.buyer else f"API key {self.key_name}"

    def may_see(self, buyer: str, sale: str) -> bool:
        return self.buyer is None or (self.buyer == buyer and self.sale in (None, sale))


def live_keys(**filters: str) -> dict[str, Caller]:
    return {
        key.digest: Caller(key_name=key.name, can_manage=key.scope == ApiKey.Scope.MANAGE)
        for key in ApiKey.objects.filter(revoked_at=None, **filters)
    }


class Keyring(Mirror[tuple[dict[str, Caller], list[Entry]]]):
    """The API keys that are good, and the tokens that no longer are."""

    subject = "credentials"
    poll_seconds = 0.25

    def __init__(self) -> None:
        super().__init__()
        self.callers: dict[str, Caller] = {}  # by digest
        self.by_header: dict[bytes | None, Caller] = {}  # those seen since the last poll

    def fetch(self) -> tuple[dict[str, Caller], list[Entry]]:
        return live_keys(), revocations_after(revoked.last_id)

    def apply(self, fetched: tuple[dict[str, Caller], list[Entry]]) -> None:
        self.callers, revocations = fetched
        self.by_header = {}
        revoked.add(revocations)


keyring = Keyring()
_buyer_rate = RateLimit(settings.BUYER_RATE_LIMIT, window_seconds=10)


def recognise(authorization: bytes | None) -> Caller | None:
    """The caller behind an Authorization header, or None if only the database can tell."""
    if (caller := keyring.by_header.get(authorization)) is None:
        credential = _credential(authorization)
        if not credential.startswith(_KEY_PREFIX):
            caller = _token_caller(read_token(credential))
        elif caller := keyring.callers.get(key_digest(credential)):
            keyring.by_header[authorization] = caller
    return caller if keyring.is_fresh() else None


async def authenticate(authorization: bytes | None) -> Caller:
    """The same, asking the database if need be."""
    if caller := recognise(authorization):
        return caller
    await keyring.recheck()
    return _known(recognise(authorization))


def authenticate_by_query(authorization: bytes | None) -> Caller:
    """The same for a view that runs on a thread."""
    credential = _credential(authorization)
    if not credential.startswith(_KEY_PREFIX):
        claims = read_token(credential)
        if is_revoked_by_query(claims):
            raise token_revoked()
        return _token_caller(claims)
    digest = key_digest(credential)
    return _known(live_keys(digest=digest).get(digest))


def require_key(caller: Caller) -> None:
    if caller.buyer:
        raise Problem(403, "permission_denied", "This takes an API key, not a buyer token.")


def _credential(authorization: bytes | None) -> bytes:
    scheme, _, credential = (authorization or b"").partition(b" ")
    if scheme.lower() != b"bearer":
        raise Problem(
            401, "missing_credentials", "Send `Authorization: Bearer` and a key or buyer token."
        )
    return credential.strip()


def _token_caller(claims: Claims) -> Caller:
    _buyer_rate.count(claims.buyer)
    return Caller(claims.buyer, claims.sale)


def _known(caller: Caller | None) -> Caller:
    if caller is None:
        raise Problem(401, "invalid_credentials", "The API key is unknown or revoked.")
    return caller
