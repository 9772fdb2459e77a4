"""What a rehearsal sets up in the running shop: a hidden copy of a sale."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db.models import QuerySet

from flashsale.db import clock
from flashsale.db.heartbeat import sequencer_is_running
from inventory.changes import wait_for
from inventory.copying import duplicate
from inventory.models import Sale, StockChange, Variant
from orders.messages import Status

STOCKING_SECONDS = 600
DRAW_SECONDS = 600


class RehearsalError(Exception):
    pass


def on_offer(sale: Sale) -> QuerySet[Variant]:
    return sale.variants.filter(archived=False, price__isnull=False)


@contextmanager
def hidden_copy(sale: Sale) -> Iterator[Sale]:
    """Open, in its early access or before its draw, with the whole stock. Archived afterwards."""
    if not on_offer(sale).exists():
        raise RehearsalError(f"{sale.slug} has no variant with a price, so nothing can be bought.")
    if not sequencer_is_running():
        raise RehearsalError("No sequencer is running. Start the shop first.")
    yesterday, next_year = clock.now() - timedelta(days=1), clock.now() + timedelta(days=365)
    copy = duplicate(
        sale,
        slug=f"rehearsal-{secrets.token_hex(8)}",
        by="rehearsal",
        name=f"Rehearsal of {sale.name}"[:200],
        rehearsal=True,
        opens_at=next_year if sale.draw or sale.early_opens_at else yesterday,
        early_opens_at=sale.early_opens_at and yesterday,
        closes_at=None,
        takes_payment=False,
        checkout_url="",
    )
    try:
        stocking = copy.stock_changes.get()
        wait_for(stocking, timeout_seconds=STOCKING_SECONDS)
        if stocking.status != StockChange.Status.APPLIED:
            raise RehearsalError(f"The copy's stock change is {stocking.status}, not applied.")
        copy.published = True
        copy.save(update_fields=["published"])
        yield copy
    finally:
        copy.archived = True
        copy.save(update_fields=["archived"])


def hold_draw(copy: Sale) -> float:
    """Opens the copy now, and returns the seconds until its last entry is decided."""
    copy.opens_at = clock.now()
    copy.save(update_fields=["opens_at"])
    started = time.perf_counter()
    while copy.orders.filter(status=Status.ENTERED.value).exists():
        if time.perf_counter() - started > DRAW_SECONDS:
            raise RehearsalError(f"The draw is not over after {DRAW_SECONDS} s.")
        time.sleep(0.05)
    return time.perf_counter() - started
