from channels.routing import URLRouter
from django.urls import re_path

from orders.sockets.consumers import SaleConsumer

websockets = URLRouter(
    [
        re_path(r"^ws/sales/(?P<slug>[-a-zA-Z0-9_]+)/?\Z", SaleConsumer.as_asgi()),
        # Any other path is told that there is no such sale; the router would log a traceback.
        re_path(r"", SaleConsumer.as_asgi()),
    ]
)
