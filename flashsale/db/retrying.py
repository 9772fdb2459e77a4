"""Rows that stand for work with the outside world, which `deliver` tries until it succeeds."""

import random
from datetime import datetime, timedelta
from typing import TypeVar

from django.db import models, transaction
from django.db.models import F
from django.utils.translation import gettext_lazy as _

from flashsale.db import clock

# The waits between attempts. They add up to three days and a few hours.
RETRY_SECONDS = (5, 30, 120, 600, 1800, *(hours * 3600 for hours in (1, 2, 5, 10, 14, 20, 24)))
# What a process has claimed is left to it for this long. If it dies, another then takes over.
LEASE = timedelta(seconds=60)
MAX_PROBLEM_LENGTH = 300

Row = TypeVar("Row", bound="Retried")


class Retried(models.Model):
    due_at = models.DateTimeField(_("next attempt"), null=True)  # None: nothing is left to try
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)

    class Meta:
        abstract = True

    def next_attempt(self) -> datetime | None:
        """When to try again after a failure, or None to give up."""
        if self.attempts > len(RETRY_SECONDS):
            return None
        seconds = RETRY_SECONDS[self.attempts - 1] * random.uniform(1, 1.1)
        return clock.now() + timedelta(seconds=seconds)


def due(rows: models.QuerySet[Row]) -> models.QuerySet[Row]:
    return rows.filter(due_at__lte=clock.now())


def claim(rows: models.QuerySet[Row], limit: int) -> list[Row]:
    """Takes the first that are due, and keeps other processes off them for a `LEASE`."""
    if not due(rows).exists():
        return []  # without SQLite's one write lock, which the sequencer needs
    with transaction.atomic():
        claimed = list(due(rows).select_for_update(skip_locked=True)[:limit])
        rows.model._default_manager.filter(pk__in=[row.pk for row in claimed]).update(
            due_at=clock.now() + LEASE, attempts=F("attempts") + 1
        )
    for row in claimed:
        row.attempts += 1
    return claimed


def describe(error: BaseException) -> str:
    """One short line for the merchant. It may quote the other side, so it is made safe to store."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:MAX_PROBLEM_LENGTH]
    return "".join(letter if letter.isprintable() else " " for letter in text)
