import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from flashsale.db.startup import check_database
from flashsale.server.deliverer import Deliverer
from orders.transport import get_transport


class Command(BaseCommand):
    help = "Send webhooks and e-mail, end payment pages and make refunds, until told to stop."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.BROKER_URL:
            raise CommandError("Set BROKER_URL. Without one, this runs inside `serve`.")
        check_database()
        deliverer = Deliverer()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: deliverer.stop())
        self.stdout.write("Delivering. Stop with Ctrl-C.")
        self.stdout.flush()
        # Not on this thread, where a signal could come while it holds the lock that `stop` needs.
        with closing(get_transport()), ThreadPoolExecutor(1) as thread:
            thread.submit(deliverer.run).result()
