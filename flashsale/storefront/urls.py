from django.urls import include, path, re_path

from flashsale.storefront import assets, cached, identity, own_orders, views
from flashsale.storefront.calendar import calendar_file
from flashsale.storefront.pictures import picture
from flashsale.web.fast import lanes

pages = [
    path("", lanes(views.sales, GET=cached.sales), name="sales"),
    path("sales/<slug:slug>/", lanes(views.sale, GET=cached.sale), name="sale"),
    path("sales/<slug:slug>/variant", lanes(GET=views.variant), name="variant"),
    path("sales/<slug:slug>/calendar.ics", lanes(GET=calendar_file), name="calendar"),
    path("language/<code>", views.switch_language, name="language"),
    path("static/<path:name>", lanes(assets.static_file, GET=assets.fast_static_file)),
    path("orders/", lanes(GET=own_orders.orders), name="orders"),
    path("orders/<order_id>/", lanes(own_orders.unknown_order, GET=own_orders.order), name="order"),
    path("orders/<order_id>/shopper", lanes(GET=own_orders.order_shopper), name="order-shopper"),
    path("shopper", lanes(GET=identity.shopper), name="shopper"),
    path("clock", lanes(GET=identity.server_time), name="clock"),
    path("theme.css", lanes(GET=assets.theme), name="theme"),
    re_path(r"^media/(?P<folder>products|shop)/(?P<name>[^/\x00]+)$", picture),
]

urlpatterns = [
    path("", include((pages, "storefront"))),
    path("accounts/", include("flashsale.accounts.urls")),
]
