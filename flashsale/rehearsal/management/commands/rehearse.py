import signal
from argparse import ArgumentTypeError
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import Sum
from django.urls import reverse
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from flashsale.rehearsal.cast import Cast, made_up_buyers
from flashsale.rehearsal.crowd import percentile
from flashsale.rehearsal.crowd.buyers import HTTP1_CONNECTIONS
from flashsale.rehearsal.rush import Figures, Rush
from flashsale.rehearsal.staging import (
    RehearsalError,
    hidden_copy,
    hold_draw,
    on_offer,
)
from flashsale.server.limits import allow_many_sockets
from inventory.models import Sale
from orders.totals import totals_of
from sequencer.audit import audit

MAX_BUYERS = 2_000_000
SPARE_FILES = 100
BUSY_CROWD = 0.8  # of a core


class Command(BaseCommand):
    help = "Play a crowd against a hidden copy of a sale, on the running shop."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--sale", required=True, metavar="SLUG")
        add("--buyers", type=int, default=50_000, help="each orders once (default: 50000)")
        add("--at-once", type=int, default=300, help="buyers under way together (default: 300)")
        add("--sockets", type=int, help="buyers who come early (default: a tenth, at most 2000)")
        add("--url", type=_origin, default=settings.SITE_URL, help="the shop (default: SITE_URL)")

    def handle(self, *args: object, **options: Any) -> None:
        buyers, at_once, sockets = _sizes(options["buyers"], options["at_once"], options["sockets"])
        if (sale := Sale.objects.filter(slug=options["sale"]).first()) is None:
            raise CommandError(f"There is no sale {options['sale']!r}.")
        _stop_as_at_control_c()
        try:
            with hidden_copy(sale) as copy, made_up_buyers(copy, buyers) as cast:
                dashboard = reverse("admin:inventory_sale_dashboard", args=[copy.pk])
                self.stdout.write(f"Rehearsing on {copy.slug}: {options['url']}{dashboard}")
                self.stdout.flush()
                figures = _rush(copy, cast, options["url"], buyers, at_once, sockets)
                for label, text in (*_speed(figures, buyers), *_outcome(copy, figures)):
                    self.stdout.write(f"{label:<22}{text}")
                mismatches = audit(copy)
        except RehearsalError as error:
            raise CommandError(error) from None
        except KeyboardInterrupt:
            raise CommandError("The rehearsal was stopped.") from None
        if mismatches:
            raise CommandError("\n".join(["The audit found mismatches:", *mismatches]))
        self.stdout.write(f"{'Audit':<22}stock, ledger and orders agree")


def _stop_as_at_control_c() -> None:
    """So that SIGTERM too has the crowd cancelled in good order, and the copy archived."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))


def _origin(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise ArgumentTypeError("use an address with no path, such as https://shop.example.com")
    return f"{parts.scheme}://{parts.netloc}"


def _sizes(buyers: int, at_once: int, sockets: int | None) -> tuple[int, int, int]:
    if not 1 <= buyers <= MAX_BUYERS:
        raise CommandError(f"--buyers is from 1 to {MAX_BUYERS:,}.")
    if at_once < 1:
        raise CommandError("--at-once is at least 1.")
    if sockets is None:
        sockets = min(buyers // 10, 2000)
    if not 0 <= sockets <= buyers:
        raise CommandError("--sockets is from 0 to the number of buyers.")
    at_once = min(at_once, buyers)
    room = (allow_many_sockets() - SPARE_FILES) // (HTTP1_CONNECTIONS + 1)
    if at_once + sockets > room:
        raise CommandError(f"--at-once and --sockets may add up to {room:,} here: see `ulimit -n`.")
    return buyers, at_once, sockets


def _rush(copy: Sale, cast: Cast, url: str, buyers: int, at_once: int, sockets: int) -> Figures:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=console, disable=not console.is_terminal)
    with progress:
        bar = progress.add_task("Buyers", total=buyers)
        rush = Rush(copy, url, cast, lambda: progress.advance(bar))
        return rush.play(buyers, at_once, sockets)


def _speed(figures: Figures, buyers: int) -> Iterator[tuple[str, str]]:
    rate = buyers / figures.seconds
    yield "Orders", f"{buyers:,} in {figures.seconds:.1f} s, {rate:,.0f} a second"
    for label, seconds in (
        ("Page to result", figures.whole_ways),
        ("Result by HTTP", figures.waited),
        ("Result by websocket", figures.pushed),
    ):
        if seconds:
            marks = {"median": 50, "p90": 90, "p99": 99, "slowest": 100}.items()
            yield (
                label,
                ", ".join(f"{name} {percentile(seconds, at) * 1000:,.0f} ms" for name, at in marks),
            )
    yield "Retries", f"{figures.retries:,}"
    share = figures.cpu_seconds / figures.seconds
    verdict = ", so it set the pace, and the shop may take more" if share > BUSY_CROWD else ""
    yield "Crowd", f"used {share:.0%} of a core{verdict}"


def _outcome(copy: Sale, figures: Figures) -> Iterator[tuple[str, str]]:
    sold_out = None
    if copy.draw:
        yield "Draw", f"decided {hold_draw(copy):.1f} s after the opening"
    elif figures.sold_out_after_seconds is not None:
        sold_out = f"after {figures.sold_out_after_seconds:.1f} s"
    left = on_offer(copy).aggregate(units=Sum("stock__available"))["units"]
    yield "Sold out", sold_out or (f"no, units left: {left:,}" if left else "at the opening")
    outcomes = totals_of(copy).outcomes
    yield "Outcomes", ", ".join(f"{name} {count:,}" for name, count in sorted(outcomes.items()))
