"""Stock of a sale that is not public, for staff. No worker keeps a copy, so each socket polls."""

import asyncio
from contextlib import suppress

from flashsale.web.database import in_database
from flashsale.web.problems import Problem
from flashsale.web.staff import is_staff
from inventory.catalogue import Listing, catalogue, load_listing
from inventory.models import Sale
from orders.sockets.send_queue import SendQueue
from orders.sockets.stock import StockShown, audiences, turn_away

POLL_SECONDS = 1


async def preview(slug: str, session_key: str, send_queue: SendQueue) -> None:
    """Goes on until the sale is public, or the session is no longer that of staff."""
    shown = StockShown()
    while slug not in catalogue.listings:
        with suppress(Problem):  # the database is away
            if (found := await in_database(_read_as_staff, slug, session_key)) is None:
                turn_away(send_queue)
                return
            listing, available = found
            heard = shown.number
            shown.update(listing, available.__getitem__)
            if shown.number > heard:
                send_queue.put(shown.since(heard))
        await asyncio.sleep(POLL_SECONDS)
    audiences.join(catalogue.listings[slug], send_queue)


def _read_as_staff(slug: str, session_key: str) -> tuple[Listing, dict[int, int]] | None:
    may_look = is_staff(session_key, ["inventory.view_sale"])
    if not (may_look and (sale := Sale.objects.filter(slug=slug).first())):
        return None
    listing, levels = load_listing(sale)
    return listing, {variant_id: available for variant_id, _, available in levels}
