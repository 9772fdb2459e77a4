from typing import Any

from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from requests import RequestException
from unfold.forms import AuthenticationForm

from flashsale.accounts.staff.adapters import provider_failed
from flashsale.web.fast import View


class StaffLogin(LoginView):
    """The admin's own form, but for its last step: allauth first asks for any second factor."""

    template_name = "admin/accounts/login.html"
    form_class = AuthenticationForm

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if admin.site.has_permission(request):
            return redirect("admin:index")
        return super().get(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {
            **admin.site.each_context(self.request),
            **super().get_context_data(**kwargs),
            "title": _("Log in"),
            "app_path": self.request.get_full_path(),
            "username": self.request.user.get_username(),
            "provider_name": settings.OIDC_ISSUER and settings.OIDC_NAME,
        }

    def form_valid(self, form: Any) -> HttpResponse:
        way_back = self.get_success_url()
        response: HttpResponse = perform_login(self.request, form.get_user(), redirect_url=way_back)
        return response


def with_provider(view: View) -> View:
    """allauth lets it be a server error when the provider's configuration cannot be fetched."""

    def guarded(request: HttpRequest, provider_id: str) -> HttpResponseBase:
        try:
            return view(request, provider_id)
        except RequestException as error:
            return provider_failed(request, error)

    return guarded
