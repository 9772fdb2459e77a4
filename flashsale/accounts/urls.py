from django.urls import path
from django.views.generic import RedirectView

from flashsale.accounts.signin import views
from flashsale.web.fast import lanes

urlpatterns = [
    path(
        "sign-in/",
        lanes(GET=views.address_form, POST=views.ask_for_code),
        name="account_request_login_code",
    ),
    path(
        "sign-in/code/",
        lanes(GET=views.code_form, POST=views.enter_code),
        name="account_confirm_login_code",
    ),
    path("sign-out/", lanes(GET=views.sign_out_form, POST=views.sign_out), name="account_logout"),
    path(
        "login/", RedirectView.as_view(pattern_name="account_request_login_code", query_string=True)
    ),
]
