"""Signing in."""

import re

from flashsale.settings.environment import comma_separated, env, origin

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _rates(text: str) -> dict[str, list[tuple[int, int]]]:
    """By what they count: pairs of a limit and its window in seconds."""
    rates: dict[str, list[tuple[int, int]]] = {"ip": [], "key": []}
    for rate in comma_separated(text):
        if not (match := re.fullmatch(r"(\d+)/(\d{0,5})([smhd])/(ip|key)", rate)):
            raise ValueError
        limit, units, unit, counted = match.groups()
        rates[counted].append((int(limit), int(units or 1) * _SECONDS[unit]))
    return rates


def _challenge(name: str) -> str:
    if name not in ("altcha", "turnstile", "off"):
        raise ValueError
    return name


AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]

SIGN_IN_DAYS = env.positive("SIGN_IN_DAYS", 90)
SIGN_IN_RATES = env.checked(
    "SIGN_IN_RATE_LIMIT", _rates, "rates such as 60/m/ip,3/m/key", "60/m/ip,3/m/key,10/h/key"
)
SIGN_IN_CODES_PER_MAILBOX = env.positive("SIGN_IN_CODES_PER_MAILBOX", 15)  # in an hour
SIGN_IN_MAIL_CONNECTIONS = env.positive("SIGN_IN_MAIL_CONNECTIONS", 8)  # of each worker
ALLOW_THROWAWAY_ADDRESSES = env.bool("ALLOW_THROWAWAY_ADDRESSES", default=False)

CHALLENGE = env.checked("CHALLENGE", _challenge, "altcha, turnstile or off", "altcha")
CHALLENGE_WORK = env.positive("CHALLENGE_WORK", 100_000)  # hashes at most, and half on average
_needed = {} if CHALLENGE == "turnstile" else {"default": ""}
TURNSTILE_SITE_KEY = env.str("TURNSTILE_SITE_KEY", **_needed)
TURNSTILE_SECRET_KEY = env.str("TURNSTILE_SECRET_KEY", **_needed)
TURNSTILE_API_URL = env.checked(
    "TURNSTILE_API_URL", origin, "an address with no path", "https://challenges.cloudflare.com"
)
