from django.urls import path

from flashsale.web.fast import lanes
from orders.reminders import views
from orders.reminders.unsubscribing import unsubscribe

app_name = "reminders"
urlpatterns = [
    path(
        "sales/<slug:slug>/reminder",
        lanes(GET=views.read, POST=views.ask, DELETE=views.cancel),
        name="reminder",
    ),
    path("unsubscribe/<token>", unsubscribe, name="unsubscribe"),
]
