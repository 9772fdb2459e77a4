"""The merchant's admin."""

from datetime import timedelta

from django.templatetags.static import static

from flashsale.settings.environment import env
from flashsale.settings.storefront import SHOP_NAME

UNFOLD = {
    "SITE_TITLE": SHOP_NAME,
    "SITE_HEADER": SHOP_NAME,
    "SITE_SYMBOL": "bolt",
    "SHOW_VIEW_ON_SITE": False,
    "STYLES": [lambda request: static("backoffice/backoffice.css")],
    "DASHBOARD_CALLBACK": "sequencer.admin.home.home_page",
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
