"""What runs inside a worker beside its requests, from start-up to shutdown."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from django.conf import settings

from flashsale.accounts.callers import keyring
from flashsale.server.asgi import Receive, Scope, Send
from flashsale.server.deliverer import Deliverer
from flashsale.server.wiring import connect_listeners
from flashsale.web.problems import Problem
from inventory.catalogue import catalogue
from orders.sockets.consumers import open_sockets
from orders.transport import get_transport
from orders.worker.feed import feed
from orders.worker.reporting import Reporter
from orders.worker.results import results
from sequencer.service import Service

# The lock of a process that has just died may take a moment to go.
EMBEDDED_LOCK_SECONDS = 3


class AlreadyServed(Exception):
    pass


async def lifespan(scope: Scope, receive: Receive, send: Send) -> None:
    await receive()
    try:
        async with _background_work():
            await send({"type": "lifespan.startup.complete"})
            await receive()
    except AlreadyServed as error:
        await send({"type": "lifespan.startup.failed", "message": str(error)})
    else:
        await send({"type": "lifespan.shutdown.complete"})


@asynccontextmanager
async def _background_work() -> AsyncIterator[None]:
    connect_listeners()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(asyncio.to_thread, get_transport().close)
        if not settings.BROKER_URL:
            await stack.enter_async_context(_embedded_sequencer())
            deliverer = Deliverer()
            await stack.enter_async_context(_on_thread(deliverer.run, deliverer.stop))
        mirrors = (feed, catalogue, keyring)
        for work in (*(mirror.run() for mirror in mirrors), results.forget_in_time()):
            stack.callback(asyncio.create_task(work).cancel)
        # Warm if it can be; the database may also be started after us.
        with suppress(Problem):
            await asyncio.gather(*(mirror.recheck() for mirror in mirrors))
        await stack.enter_async_context(Reporter(open_sockets).reporting())
        gc.freeze()
        gc.set_threshold(50_000)  # requests' objects are freed by their counts; few are in cycles
        yield


@asynccontextmanager
async def _embedded_sequencer() -> AsyncIterator[None]:
    service = Service(get_transport())
    async with _on_thread(service.run, service.stop):
        leading = await asyncio.to_thread(service.leading.wait, EMBEDDED_LOCK_SECONDS)
        if not leading and service.standing_by.is_set():
            raise AlreadyServed(
                "Another sequencer is using this database. Without BROKER_URL there can be only "
                "one `serve`."
            )
        yield


@asynccontextmanager
async def _on_thread(run: Callable[[], None], stop: Callable[[], None]) -> AsyncIterator[None]:
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop()
        await asyncio.to_thread(thread.join, 30)
