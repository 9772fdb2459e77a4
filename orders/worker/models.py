from datetime import timedelta
from typing import NamedTuple

from django.db import models

from flashsale.db import clock

# A worker that has not reported for this long no longer counts.
WORKER_LAPSE = timedelta(seconds=10)


class WorkerTotals(NamedTuple):
    workers: int
    backlog: int
    open_sockets: int
    stalled_seconds: float  # the longest
    clock_skew_seconds: float  # the largest


class WorkerQuerySet(models.QuerySet["Worker"]):
    def running(self) -> "WorkerQuerySet":
        return self.filter(reported_at__gt=clock.now() - WORKER_LAPSE)

    def lapsed(self) -> "WorkerQuerySet":
        return self.filter(reported_at__lte=clock.now() - WORKER_LAPSE)

    def totals(self) -> WorkerTotals:
        """Over the running workers of all nodes."""
        sums = self.running().aggregate(
            count=models.Count("pk"),
            queued=models.Sum("backlog", default=0),
            sockets=models.Sum("open_sockets", default=0),
            stalled=models.Max("stalled_seconds", default=0.0),
            skew=models.Max("clock_skew_seconds", default=0.0),
        )
        return WorkerTotals(*sums.values())


class Worker(models.Model):
    """What only a web worker knows, written down so that any other process can add it up."""

    name = models.CharField(max_length=32, primary_key=True)
    backlog = models.PositiveIntegerField()
    open_sockets = models.PositiveIntegerField()
    stalled_seconds = models.FloatField(db_default=0)  # for which its backlog has not moved
    clock_skew_seconds = models.FloatField(db_default=0)  # from the database's, either way
    reported_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    class Meta:
        db_table = "sequencer_worker"

    def __str__(self) -> str:
        return self.name
