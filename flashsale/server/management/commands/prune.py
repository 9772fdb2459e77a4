from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.apps import apps
from django.core.management.base import BaseCommand, CommandParser

from flashsale.db import clock
from flashsale.server.pruning import surplus

MAX_DAYS = 36_500
LARGEST_TABLES = 10


def days(text: str) -> timedelta:
    if not (text.isdecimal() and int(text) <= MAX_DAYS):
        raise ArgumentTypeError(f"use a whole number of days, from 0 to {MAX_DAYS}")
    return timedelta(days=int(text))


class Command(BaseCommand):
    help = "Delete what is no longer needed, and list the largest tables. Safe while selling."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--older-than", type=days, required=True, metavar="DAYS")
        parser.add_argument("--dry-run", action="store_true", help="Count, and delete nothing.")

    def handle(self, *args: Any, older_than: timedelta, dry_run: bool, **options: Any) -> None:
        self.stdout.write("Would delete:" if dry_run else "Deleted:")
        for rows in surplus(clock.now() - older_than):
            self._show(rows.how_many() if dry_run else rows.delete(), rows.name)
        self.stdout.write("The largest tables:")
        sizes = [(model._base_manager.count(), model._meta.db_table) for model in apps.get_models()]
        for size, table in sorted(sizes, reverse=True)[:LARGEST_TABLES]:
            self._show(size, table)

    def _show(self, count: int, name: str) -> None:
        self.stdout.write(f"{count:>13,}  {name}")
