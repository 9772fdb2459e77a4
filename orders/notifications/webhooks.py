"""Sending webhooks. Each endpoint has requests of its own in flight, so none waits for another."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import NamedTuple

import aiohttp
from django.db import transaction
from django.db.models import Exists, OuterRef
from standardwebhooks.webhooks import Webhook

from flashsale.db import clock
from flashsale.db.retrying import claim, describe, due
from flashsale.web.database import CONNECTION_ERRORS
from orders.notifications.addresses import checked_socket
from orders.notifications.models import Delivery, Endpoint

logger = logging.getLogger(__name__)

MAX_IN_FLIGHT = 64  # for each endpoint
TIMEOUT_SECONDS = 15
TURN_SECONDS = 0.05
# After a turn with nothing but failures. A dead receiver's backlog must not busy the database.
REST_SECONDS = 1
MAX_RETRY_AFTER = timedelta(hours=24)
LOG_KEPT = timedelta(days=14)
PRUNED_AT_ONCE = 1000


class Answer(NamedTuple):
    text: str
    status: int = 0  # none came
    retry_after: timedelta = timedelta()

    @property
    def accepted(self) -> bool:
        return 200 <= self.status < 300


@dataclass
class Route:
    """What is under way to one endpoint."""

    requests: dict[asyncio.Task[Answer], Delivery] = field(default_factory=dict)
    unanswered: int = 0
    rests_until: float = 0


class WebhookSender:
    """Takes turns on one thread: the database, then the event loop that runs the requests."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        self._session = self._runner.run(_open_session())
        self._routes: dict[int, Route] = defaultdict(Route)
        self._route_cleared = asyncio.Event()

    def step(self) -> bool:
        """Says whether anything is under way."""
        self._start_requests()
        return self._finish_requests()

    def close(self) -> None:
        with suppress(*CONNECTION_ERRORS):  # what is not recorded is sent again
            while self._finish_requests():
                pass
        self._runner.run(self._session.close())
        self._runner.close()

    def _start_requests(self) -> None:
        waiting = due(Delivery.objects.filter(endpoint=OuterRef("pk")))
        for endpoint in Endpoint.objects.filter(Exists(waiting), active=True):
            route = self._routes[endpoint.pk]
            room = MAX_IN_FLIGHT - len(route.requests)
            if not room or time.monotonic() < route.rests_until:
                continue
            for delivery in claim(endpoint.deliveries.order_by("due_at"), room):
                request = self._runner.get_loop().create_task(self._send(route, delivery))
                route.requests[request] = delivery
                route.unanswered += 1

    def _finish_requests(self) -> bool:
        if not any(route.requests for route in self._routes.values()):
            return False
        self._runner.run(self._take_turn())
        for route in self._routes.values():
            answers = {
                delivery: request.result()
                for request, delivery in route.requests.items()
                if request.done()
            }
            if answers:
                _record(answers)
                route.requests = {r: d for r, d in route.requests.items() if not r.done()}
                if not any(answer.accepted for answer in answers.values()):
                    route.rests_until = time.monotonic() + REST_SECONDS
        return True

    async def _take_turn(self) -> None:
        self._route_cleared.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._route_cleared.wait(), TURN_SECONDS)

    async def _send(self, route: Route, delivery: Delivery) -> Answer:
        try:
            return await _post(self._session, delivery)
        except Exception as error:  # whatever a receiver does, it is this delivery that failed
            return Answer(describe(error))
        finally:
            route.unanswered -= 1
            if not route.unanswered:
                self._route_cleared.set()


async def _open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=checked_socket),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
        headers={"Content-Type": "application/json", "User-Agent": "Flashsale"},
        auto_decompress=False,
    )


async def _post(session: aiohttp.ClientSession, delivery: Delivery) -> Answer:
    now, endpoint, body = clock.now(), delivery.endpoint, delivery.body
    headers = {
        "webhook-id": delivery.message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(endpoint.secret).sign(delivery.message_id, now, body),
    }
    # The answer's body is never read, so it can neither fill memory nor leak into the log.
    async with session.post(
        endpoint.url, data=body.encode(), headers=headers, allow_redirects=False
    ) as response:
        seconds = response.headers.get("Retry-After", "")
        retry_after = timedelta(seconds=int(seconds[:9]) if seconds.isdecimal() else 0)
        return Answer(f"HTTP {response.status}", response.status, min(retry_after, MAX_RETRY_AFTER))


@transaction.atomic
def _record(answers: dict[Delivery, Answer]) -> None:
    now = clock.now()
    alike = defaultdict(list)
    for delivery, answer in answers.items():
        alike[answer, delivery.attempts].append(delivery)
    for (answer, _), deliveries in alike.items():
        status, due_at = _outlook(deliveries[0], answer, now)
        Delivery.objects.filter(pk__in=[delivery.pk for delivery in deliveries]).update(
            status=status, due_at=due_at, attempted_at=now, answer=answer.text
        )
        if answer.status == HTTPStatus.GONE:
            _switch_off(deliveries[0].endpoint)


def _outlook(delivery: Delivery, answer: Answer, now: datetime) -> tuple[str, datetime | None]:
    if answer.accepted:
        return Delivery.Status.DELIVERED, None
    if due_at := delivery.next_attempt():
        return Delivery.Status.PENDING, max(due_at, now + answer.retry_after)
    return Delivery.Status.FAILED, None


def _switch_off(gone: Endpoint) -> None:
    # Read again: it may have been deleted, or given a new address, since the request went out.
    for endpoint in Endpoint.objects.select_for_update().filter(pk=gone.pk, url=gone.url):
        logger.warning("Webhook endpoint %d answered 410 Gone, and is switched off", endpoint.pk)
        endpoint.active = False
        endpoint.save(update_fields=["active"])


def prune_log() -> bool:
    """Deletes some of the oldest deliveries, and says whether there may be more."""
    oldest = Delivery.objects.order_by("pk").values_list("pk", "created_at")[:PRUNED_AT_ONCE]
    cutoff = clock.now() - LOG_KEPT
    if stale := [pk for pk, created_at in oldest if created_at < cutoff]:
        Delivery.objects.filter(pk__in=stale).delete()
    return bool(stale)
