"""A guest who has signed in: their orders follow them into the account."""

from flashsale.accounts import cookies
from flashsale.accounts.revocations import revoke
from flashsale.db import clock
from flashsale.web.batching import Batcher
from flashsale.web.fast import HeaderBlock
from flashsale.web.problems import Problem
from flashsale.web.ratelimit import RateLimit
from orders.buyers import select_orders_of
from orders.messages import Adopt
from orders.worker.intake import intake


def _end_tokens(guests: list[str]) -> list[None]:
    """Of those who have ordered. Every worker remembers a revocation, and most guests have not."""
    if ordered := select_orders_of(guests, "SELECT DISTINCT buyer FROM theirs"):
        revoke({(guest, "") for (guest,) in ordered})
    return [None] * len(guests)


_token_endings = Batcher(_end_tokens)
_rate = RateLimit(10, window_seconds=60)  # anyone can make up guests


async def adopt(guest: str, account: str) -> HeaderBlock:
    """Call it before the account gets its token, so that its orders queue behind this."""
    try:
        _rate.count(account)
        await _token_endings.submit(guest)  # first, while the orders are still theirs
        await intake.submit(Adopt(guest, account, clock.now()), None)
    except Problem:
        return b""  # the cookie stays, and the next visit tries again
    return cookies.delete_cookie(cookies.GUEST)
