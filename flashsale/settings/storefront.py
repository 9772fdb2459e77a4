"""The storefront and its Content-Security-Policy."""

import re
from urllib.parse import urlsplit

from flashsale.settings.environment import env


def _colour(text: str) -> str:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise ValueError
    return "#" + text.removeprefix("#")


SHOP_NAME = env.str("SHOP_NAME", default="Flashsale")
SHOP_LOGO_URL = env.str("SHOP_LOGO_URL", default="")
SHOP_TERMS_URL = env.str("SHOP_TERMS_URL", default="")
SHOP_PRIVACY_URL = env.str("SHOP_PRIVACY_URL", default="")
SHOP_ACCENT = env.checked("SHOP_ACCENT", _colour, "six hex digits, such as ff5a1f", "ff5a1f")
LOCALE_PATHS = env.list("LOCALE_PATHS", default=[])

_logo_host = urlsplit(SHOP_LOGO_URL).netloc
CONTENT_SECURITY_POLICY = {
    # The admin's theme and Swagger UI need inline scripts and styles.
    "EXCLUDE_URL_PREFIXES": ["/admin/", "/api/docs/"],
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "font-src": ["'self'"],
        "img-src": ["'self'", *([_logo_host] if _logo_host else [])],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    },
}
