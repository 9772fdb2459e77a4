import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flashsale.settings")
django.setup(set_prefix=False)

from channels.routing import ProtocolTypeRouter  # noqa: E402

from flashsale.server.lanes import TwoLanes  # noqa: E402
from flashsale.server.lifespan import lifespan  # noqa: E402
from orders.sockets.routing import websockets  # noqa: E402

application = ProtocolTypeRouter(
    {"http": TwoLanes().serve, "websocket": websockets, "lifespan": lifespan}
)
