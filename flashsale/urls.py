from django.contrib import admin
from django.urls import include, path

api_v1 = [
    path("", include("orders.api.urls")),
    path("", include("inventory.api.urls")),
    path("", include("orders.notifications.urls")),
    path("", include("flashsale.accounts.api")),
]

urlpatterns = [
    path("api/v1/", include((api_v1, "api"))),
    path("api/", include("flashsale.server.openapi")),
    path("admin/", include("flashsale.accounts.staff.urls")),
    path("admin/", admin.site.urls),
    path("", include("orders.payments.urls")),
    path("", include("orders.reminders.urls")),
    path("", include("flashsale.storefront.urls")),
    path("", include("flashsale.server.urls")),
]

handler400 = "flashsale.server.errors.bad_request"
handler404 = "flashsale.server.errors.page_not_found"
handler500 = "flashsale.server.errors.server_error"
