"""Cloudflare Turnstile, in place of our own challenge."""

import logging
from uuid import UUID

import aiohttp
from django.conf import settings

from flashsale.accounts.digests import keyed_digest
from flashsale.web.problems import unavailable

logger = logging.getLogger(__name__)

MAX_TOKEN_LENGTH = 2048
TIMEOUT = aiohttp.ClientTimeout(total=10)
# The others are the visitor's fault.
OUR_ERRORS = {"missing-input-secret", "invalid-input-secret", "bad-request", "internal-error"}


async def is_valid(token: str, client_address: str, spent_on: str) -> bool:
    """Cloudflare accepts a token once, and again under the same idempotency key."""
    if len(token) > MAX_TOKEN_LENGTH:
        return False
    question = {
        "secret": settings.TURNSTILE_SECRET_KEY,
        "response": token,
        "remoteip": client_address,
        "idempotency_key": str(UUID(keyed_digest("turnstile", token, spent_on), version=4)),
    }
    url = f"{settings.TURNSTILE_API_URL}/turnstile/v0/siteverify"
    try:
        async with aiohttp.request("POST", url, json=question, timeout=TIMEOUT) as response:
            answer = await response.json()
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        logger.error("Turnstile cannot be asked: %r", error)
        raise unavailable("The challenge cannot be checked.") from None
    if errors := OUR_ERRORS.intersection(answer.get("error-codes", ())):
        logger.error("Turnstile refuses to answer: %s", ", ".join(errors))
        raise unavailable("The challenge cannot be checked.")
    return answer.get("success") is True
