from django.urls import path

from flashsale.web.fast import lanes
from flashsale.web.schema import described
from orders.api import schema
from orders.api.erasing import Erasures
from orders.api.listing import OrderList
from orders.api.order import amend_order, read_order
from orders.api.placing import place_order
from orders.api.tokens import create_token
from orders.messages import Action

urlpatterns = [
    path(
        "sales/<slug:slug>/orders",
        described(lanes(POST=place_order), schema.place_order),
        name="place-order",
    ),
    path("erasures", Erasures.as_view(), name="erasures"),
    path("orders", OrderList.as_view(), name="orders"),
    path(
        "orders/<str:order_id>", described(lanes(GET=read_order), schema.read_order), name="order"
    ),
    *(
        path(
            f"orders/<str:order_id>/{action}",
            described(lanes(POST=amend_order), schema.amend_order[action]),
            {"action": action},
            name=action.value,
        )
        for action in Action
    ),
    path(
        "buyer-tokens",
        described(lanes(POST=create_token), schema.create_token),
        name="buyer-tokens",
    ),
]
