"""Asking the sequencer to change stock, and waiting for it."""

import time
from collections.abc import Callable, Iterator, Sequence

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from flashsale.db.heartbeat import sequencer_is_running
from flashsale.web.problems import Problem
from inventory.lines import MAX_UNITS, Line, decode_lines
from inventory.models import Sale, StockChange, StockChangeChunk
from inventory.models.variant import MAX_NAME_LENGTH, MAX_SKU_LENGTH
from inventory.money import validate_price

# About a quarter of a second of the sequencer's time, after which other sales get their turn.
CHUNK_LINES = 2000


def line_errors(line: Line, currency: str) -> Iterator[tuple[str, str]]:
    """Each field of a line that could never be stored, with the reason."""
    if not line.sku:
        yield "sku", _("A SKU is needed.")
    for field, text, limit in (
        ("sku", line.sku, MAX_SKU_LENGTH),
        ("product", line.product, MAX_NAME_LENGTH),
        ("label", line.label, MAX_NAME_LENGTH),
    ):
        if text and len(text) > limit:
            yield field, _("At most %(limit)d characters.") % {"limit": limit}
        elif text and (("\x00" in text) or (field == "sku" and _has_control_character(text))):
            yield field, _("It contains a control character.")
    if line.total is not None and line.add is not None:
        yield "add", _("Give a total or an amount to add, not both.")
    if line.total is not None and not 0 <= line.total <= MAX_UNITS:
        yield "total", _("A total is from 0 to 1,000,000,000.")
    if line.add is not None and abs(line.add) > MAX_UNITS:
        yield "add", _("At most 1,000,000,000 can be added or withdrawn.")
    if line.price is not None:
        try:
            validate_price(line.price, currency)
        except ValidationError as error:
            yield "price", error.messages[0]


def request_change(
    sale: Sale, lines: Sequence[Line], *, by: str, note: str = "", idempotency_key: str = ""
) -> StockChange:
    """Queues lines that the sequencer will apply together or not at all."""
    _validate(lines, sale.currency)
    chunks = {
        start: msgspec.json.encode(list(lines[start : start + CHUNK_LINES])).decode()
        for start in range(0, len(lines), CHUNK_LINES)
    }
    with transaction.atomic():
        # First, for its lock: two requests with one key then take turns.
        Sale.objects.raise_revision(sale.pk)
        if idempotency_key and (
            earlier := sale.stock_changes.filter(idempotency_key=idempotency_key).first()
        ):
            if lines_of(earlier) != list(lines):
                raise Problem(422, "key_reused", "This Idempotency-Key was used with another body.")
            return earlier
        stock_change = sale.stock_changes.create(
            requested_by=by[:200],
            note=note[:500],
            idempotency_key=idempotency_key,
            line_count=len(lines),
        )
        StockChangeChunk.objects.bulk_create(
            StockChangeChunk(change=stock_change, first_line=start, lines=text)
            for start, text in chunks.items()
        )
    return stock_change


def lines_of(stock_change: StockChange) -> list[Line]:
    chunks = stock_change.chunks.order_by("first_line")
    return [line for chunk in chunks for line in decode_lines(chunk.lines)]


def wait_for(
    stock_change: StockChange,
    *,
    timeout_seconds: float,
    on_progress: Callable[[StockChange], object] = lambda stock_change: None,
) -> bool:
    """Whether the change was finished. Gives up at once when no sequencer is running."""
    deadline = time.monotonic() + timeout_seconds
    while stock_change.finished_at is None:
        running = sequencer_is_running()
        if running:
            time.sleep(0.03)
        stock_change.refresh_from_db()
        on_progress(stock_change)
        if not running or time.monotonic() > deadline:
            break
    return stock_change.finished_at is not None


def _validate(lines: Sequence[Line], currency: str) -> None:
    errors = [] if lines else [_("There are no lines.")]
    seen = set()
    for number, line in enumerate(lines, 1):
        faults = list(line_errors(line, currency))
        if line.sku in seen:
            faults.append(("sku", _("It stands on an earlier line too.")))
        seen.add(line.sku)
        errors += (
            _("Line %(number)d, %(field)s: %(reason)s")
            % {"number": number, "field": field, "reason": reason}
            for field, reason in faults
        )
    if errors:
        raise ValidationError(errors)


def _has_control_character(text: str) -> bool:
    return min(text) < " " or "\x7f" in text
