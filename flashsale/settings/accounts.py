"""Signing in."""

import re

from flashsale.settings.environment import env


def _rates(text: str) -> str:
    if not all(re.fullmatch(r"\d+/\d*[smhd]/(ip|key)", rate) for rate in text.split(",")):
        raise ValueError
    return text


AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "flashsale.accounts.shoppers.ShopperBackend",
]

SIGN_IN_DAYS = env.positive("SIGN_IN_DAYS", 90)
LOGIN_URL = "account_request_login_code"
LOGIN_REDIRECT_URL = "storefront:sales"
ACCOUNT_LOGOUT_REDIRECT_URL = "storefront:sales"
ACCOUNT_ADAPTER = "flashsale.accounts.signin.ShopperAdapter"
ACCOUNT_FORMS = {"request_login_code": "flashsale.accounts.signin.RequestCodeForm"}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*"]
ACCOUNT_EMAIL_VERIFICATION = "none"  # the code proves the address
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_LOGIN_BY_CODE_ENABLED = True
ACCOUNT_LOGIN_BY_CODE_TIMEOUT = ACCOUNT_LOGIN_TIMEOUT = 20 * 60  # mail is slow in a rush
ACCOUNT_RATE_LIMITS = {
    "request_login_code": env.checked(
        "SIGN_IN_RATE_LIMIT", _rates, "rates such as 60/m/ip,3/m/key", "60/m/ip,3/m/key,10/h/key"
    )
}
# Holds the counts for that limit. With Django's 300 entries, a rush would flush them out.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
