"""Our rules for allauth's flows."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.utils import perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.utils import is_mfa_enabled
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from flashsale.accounts.staff.guard import PASSED_SECOND_FACTOR

logger = logging.getLogger(__name__)


class StaffAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def pre_login(self, request: HttpRequest, user: User, **details: Any) -> HttpResponse | None:
        if user.is_active and user.is_staff:
            return None
        return back_to_login(request, _("This account cannot enter the admin."))

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        # allauth gets here only after whoever has a second factor has shown it.
        request.session[PASSED_SECOND_FACTOR] = is_mfa_enabled(user)

    def is_reauthentication_required(self, *, app: str) -> bool:
        # One who signs in by OpenID Connect may have nothing else to show before a first factor.
        can = bool(self.get_reauthentication_methods(self.request.user))
        return can and super().is_reauthentication_required(app=app)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **named: Any
    ) -> None:
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **named)


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Finds the user by address each time, and stores no link that could outlive it."""
        staff = User.objects.filter(is_staff=True, is_active=True)
        proved = [
            address.email.lower() for address in sociallogin.email_addresses if address.verified
        ]
        match [user for user in staff if user.email.lower() in proved]:
            case [user]:
                way_back = sociallogin.get_redirect_url(request)
                response = perform_login(request, user, redirect_url=way_back)
            case _:
                text = _(
                    "That account's address is unverified, or not that of one member of staff."
                )
                response = back_to_login(request, text)
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, **details: Any
    ) -> None:
        raise ImmediateHttpResponse(provider_failed(request, details.get("exception") or error))


def provider_failed(request: HttpRequest, cause: object) -> HttpResponse:
    logger.warning("Signing in by OpenID Connect failed: %r", cause)
    return back_to_login(request, _("Signing in through the provider did not work. Try again."))


def back_to_login(request: HttpRequest, why: str) -> HttpResponse:
    messages.error(request, why)
    return redirect("admin:login")
