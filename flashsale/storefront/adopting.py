"""A guest who has signed in: their orders follow them into the account."""

from flashsale.accounts import cookies
from flashsale.accounts.revocations import revoke
from flashsale.accounts.sessions import WRITE_REST_SECONDS
from flashsale.db import clock
from flashsale.web.batching import Batcher
from flashsale.web.fast import HeaderBlock
from flashsale.web.problems import Problem
from flashsale.web.ratelimit import RateLimit
from orders.messages import Adopt
from orders.worker.intake import intake


def _end_tokens(guests: list[str]) -> list[None]:
    revoke({(guest, "") for guest in guests})
    return [None] * len(guests)


_token_endings = Batcher(_end_tokens, WRITE_REST_SECONDS)
_rate = RateLimit(10, window_seconds=60)  # anyone can make up guests


async def adopt(guest: str, account: str) -> HeaderBlock:
    """Call it before the account gets its token, so that its orders queue behind this."""
    try:
        _rate.count(account)
        await intake.submit(Adopt(guest, account, clock.now()), None)
        await _token_endings.submit(guest)
    except Problem:
        return b""  # the cookie stays, and the next visit tries again
    return cookies.delete_cookie(cookies.GUEST)
