"""How commands reach the sequencer and results reach the workers."""

from functools import cache

from django.conf import settings

from orders.transport.interface import Inbox, ReceivedFrame, Transport, Unavailable

__all__ = ["Inbox", "ReceivedFrame", "Transport", "Unavailable", "get_transport"]


@cache
def get_transport() -> Transport:
    """This process's transport: Artemis with a `BROKER_URL`, else the in-memory one."""
    if settings.BROKER_URL:
        from orders.transport.artemis import ArtemisTransport

        return ArtemisTransport(settings.BROKER_URL)
    from orders.transport.memory import MemoryTransport

    return MemoryTransport()
