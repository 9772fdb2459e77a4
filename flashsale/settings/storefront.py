"""The storefront and its Content-Security-Policy."""

import re
from urllib.parse import urlsplit

from babel import localedata
from django.utils.translation import to_locale

from flashsale.settings.accounts import CHALLENGE
from flashsale.settings.core import LANGUAGE_CODE
from flashsale.settings.environment import comma_separated, env

_TRANSLATED = "en,de,fr,es,zh-hans"


def _colour(text: str) -> str:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        raise ValueError
    return "#" + text.removeprefix("#")


def _languages(text: str) -> list[tuple[str, str]]:
    """`LANGUAGE_CODE` is always one of them. As de-at, it takes the place of de."""
    codes = comma_separated(text.lower())
    if not all(localedata.exists(to_locale(code)) for code in codes):
        raise ValueError
    if (fallback := LANGUAGE_CODE.lower()) not in codes:
        kin = fallback.split("-")[0]
        codes = [fallback, *(code for code in codes if code != kin)]
    return [(code, code) for code in dict.fromkeys(codes)]


SHOP_NAME = env.str("SHOP_NAME", default="Flashsale")
SHOP_LOGO_URL = env.str("SHOP_LOGO_URL", default="")
SHOP_TERMS_URL = env.str("SHOP_TERMS_URL", default="")
SHOP_PRIVACY_URL = env.str("SHOP_PRIVACY_URL", default="")
SHOP_ACCENT = env.checked("SHOP_ACCENT", _colour, "six hex digits, such as ff5a1f", "ff5a1f")
LOCALE_PATHS = env.list("LOCALE_PATHS", default=[])
LANGUAGES = env.checked("LANGUAGES", _languages, "codes with commas, such as en,de", _TRANSLATED)
LANGUAGE_COOKIE_NAME = "language"

STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "flashsale.storefront.assets.HashedNames"},
}

_logo_host = urlsplit(SHOP_LOGO_URL).netloc
_turnstile = ["https://challenges.cloudflare.com"] if CHALLENGE == "turnstile" else []
CONTENT_SECURITY_POLICY = {
    # The admin's theme and Swagger UI need inline scripts and styles.
    "EXCLUDE_URL_PREFIXES": ["/admin/", "/api/docs/"],
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'", *_turnstile],
        "frame-src": _turnstile or None,
        "style-src": ["'self'"],
        "font-src": ["'self'"],
        "img-src": ["'self'", "data:", *([_logo_host] if _logo_host else [])],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    },
}
