"""The merchant's admin."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.templatetags.static import static
from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

from flashsale.settings.environment import env
from flashsale.settings.storefront import SHOP_NAME


def _issuer(url: str) -> str:
    # The provider's word is trusted because it comes over TLS.
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if url and not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError
    return url.removesuffix("/")


UNFOLD = {
    "SITE_TITLE": SHOP_NAME,
    "SITE_HEADER": SHOP_NAME,
    "SITE_SYMBOL": "bolt",
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": [lambda request: static("backoffice/backoffice.css")],
    "DASHBOARD_CALLBACK": "sequencer.admin.home.home_page",
    "ACCOUNT": {
        "navigation": [
            {"title": _("Change password"), "link": reverse_lazy("admin:password_change")},
            {"title": _("Two-factor authentication"), "link": reverse_lazy("mfa_index")},
        ]
    },
    "SIDEBAR": {"navigation": "flashsale.web.admin.navigation"},
}

AXES_FAILURE_LIMIT = env.positive("ADMIN_SIGN_IN_ATTEMPTS", default=5)
AXES_COOLOFF_TIME = timedelta(minutes=env.positive("ADMIN_LOCKOUT_MINUTES", default=15))
# By name alone, a stranger could lock the merchant out in the middle of a sale.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "flashsale.accounts.admin.name_tried"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "admin/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True  # it would grow for ever
AXES_ENABLE_ADMIN = False  # the accounts app has a page in the admin's own look

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
ACCOUNT_ADAPTER = "flashsale.accounts.staff.adapters.StaffAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"  # staff are made by other staff
ACCOUNT_LOGIN_TIMEOUT = 5 * 60  # from the password to the second factor

ADMIN_REQUIRE_SECOND_FACTOR = env.bool("ADMIN_REQUIRE_SECOND_FACTOR", default=False)
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = SHOP_NAME
MFA_TOTP_TOLERANCE = 1  # a code typed as it changes still counts
# allauth counts wrong codes and notes used ones here, which must hold for all workers together.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    }
}

OIDC_ISSUER = env.checked("OIDC_ISSUER", _issuer, "an https address")
OIDC_NAME = env.str("OIDC_NAME", default="OpenID Connect")
SOCIALACCOUNT_ADAPTER = "flashsale.accounts.staff.adapters.ProviderAdapter"
SOCIALACCOUNT_LOGIN_ON_GET = True  # a form could not go on to the provider under our policy
if OIDC_ISSUER:
    _provider = {
        "provider_id": "oidc",
        "name": OIDC_NAME,
        "client_id": env.str("OIDC_CLIENT_ID"),
        "secret": env.str("OIDC_CLIENT_SECRET"),
        "settings": {"server_url": OIDC_ISSUER, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}
