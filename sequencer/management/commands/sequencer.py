import gc
import signal
from contextlib import closing
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from flashsale.db.startup import check_database
from orders.transport import get_transport
from sequencer.service import Service


class Command(BaseCommand):
    help = "Decide and commit orders until told to stop, or stand by while another does."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.BROKER_URL:
            raise CommandError("Set BROKER_URL. Without one, the sequencer runs inside `serve`.")
        check_database()
        gc.freeze()
        gc.set_threshold(50_000)  # a batch's objects die together, and hardly any is in a cycle
        with closing(get_transport()) as transport:
            service = Service(transport)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: service.stop())
            service.run()
