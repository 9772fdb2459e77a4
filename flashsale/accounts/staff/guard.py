"""What holds for every page under /admin/: the second factor, and a Content-Security-Policy."""

from collections.abc import Callable

from allauth.mfa.signals import authenticator_added
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse

ADMIN = "/admin/"
SECURITY_PAGES = "/admin/security/"
OPEN_WITHOUT_SECOND_FACTOR = (SECURITY_PAGES, "/admin/login/", "/admin/logout/")
PASSED_SECOND_FACTOR = "passed_second_factor"  # in the session

POLICY = "; ".join(
    [
        "default-src 'self'",
        # The theme is built on Alpine.js, which evaluates attributes, and sets styles inline.
        "script-src 'self' 'unsafe-eval'",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data:",
        "object-src 'none'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
    ]
)


class AdminGuard:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response
        authenticator_added.connect(_note_added_factor)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if not request.path.startswith(ADMIN):
            return self._get_response(request)
        has_factor = is_mfa_enabled(request.user)
        if has_factor and not request.session.get(PASSED_SECOND_FACTOR):
            logout(request)  # it began before the factor was added, in another browser
        if has_factor or _may_go_without(request):
            response = self._get_response(request)
        else:
            response = redirect("mfa_index")
        response["Content-Security-Policy"] = POLICY
        return response

    def process_template_response(
        self, request: HttpRequest, response: TemplateResponse
    ) -> TemplateResponse:
        """Gives allauth's pages what the admin's theme needs."""
        if request.path.startswith(SECURITY_PAGES):
            response.context_data = {
                **admin.site.each_context(request),
                **(response.context_data or {}),
                "second_factor_is_required": settings.ADMIN_REQUIRE_SECOND_FACTOR,
            }
        return response


def _may_go_without(request: HttpRequest) -> bool:
    is_required = settings.ADMIN_REQUIRE_SECOND_FACTOR and request.user.is_authenticated
    return not is_required or request.path.startswith(OPEN_WITHOUT_SECOND_FACTOR)


def _note_added_factor(request: HttpRequest, **signal: object) -> None:
    """Whoever adds one has shown that they have it."""
    request.session[PASSED_SECOND_FACTOR] = True
