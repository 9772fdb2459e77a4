"""The cookies that tell visitors apart. No script can read them."""

import re

from django.conf import settings

from flashsale.web.fast import HeaderBlock

SIGN_IN = "shopper"
GUEST = "guest"
ORDER_KEY = "order-key"  # from the link in a guest's mail, for that order's page alone
STAMP = "guest-stamp"  # says that this guest has solved a challenge
ASKER = "sign-in"  # ties a code to the browser that asked for it
ASKED_FOR = "sign-in-address"  # where the latest code went

_SECRET = re.compile(r"[\w-]{1,64}", re.ASCII)


def is_secret(value: str) -> bool:
    """Whether it looks like one of ours, and so is safe to send back."""
    return _SECRET.fullmatch(value) is not None


def set_cookie(name: str, value: str, seconds: int | None = None, path: str = "/") -> HeaderBlock:
    """The value must need no quoting. Unless told otherwise, it lasts as long as a sign-in."""
    age = settings.SIGN_IN_DAYS * 24 * 3600 if seconds is None else seconds
    secure = "; Secure" if settings.SESSION_COOKIE_SECURE else ""
    line = f"set-cookie: {name}={value}; Max-Age={age}; Path={path}; HttpOnly; SameSite=Lax{secure}"
    return f"{line}\r\n".encode()


def delete_cookie(name: str) -> HeaderBlock:
    return set_cookie(name, "", seconds=0)
