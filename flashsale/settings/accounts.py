"""Signing in."""

import re

from flashsale.settings.environment import comma_separated, env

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
