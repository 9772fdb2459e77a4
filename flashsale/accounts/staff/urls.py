"""Under /admin/, ahead of the admin's own. allauth's pages for signing up and resets stay out."""

from allauth.account.views import reauthenticate
from allauth.socialaccount.providers.openid_connect import views as provider
from django.urls import include, path

from flashsale.accounts.staff.views import StaffLogin, with_provider

_OURS = {"provider_id": "oidc"}

urlpatterns = [
    path("login/", StaffLogin.as_view(), name="account_login"),
    path("login/oidc/", with_provider(provider.login), _OURS, name="openid_connect_login"),
    path(
        "login/oidc/callback/",
        with_provider(provider.callback),
        _OURS,
        name="openid_connect_callback",
    ),
    path("security/password/", reauthenticate, name="account_reauthenticate"),
    path("security/", include("allauth.mfa.urls")),
]
