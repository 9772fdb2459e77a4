"""Prometheus metrics for the whole deployment. Every worker answers alike, from the database."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from django.conf import settings
from django.db import connection
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

from flashsale.accounts.callers import authenticate, require_key
from flashsale.db.heartbeat import sequencer_is_running
from flashsale.server.sale_metrics import read_sale_metrics
from flashsale.web.database import in_database
from flashsale.web.fast import FastRequest, Reply, encode_headers
from flashsale.web.problems import Problem
from orders.messages import Reason, Status
from orders.worker.models import Worker, WorkerTotals
from sequencer.models import DeferredCommand, Leader, ParkedCommand
from sequencer.statistics import Histogram, Statistics

HEADERS = encode_headers(
    [("Content-Type", CONTENT_TYPE_PLAIN_0_0_4), ("Cache-Control", "no-store")]
)
# All are there from the start: Prometheus sees no rise in a counter that is born above zero.
OUTCOMES = [each for each in (*Status, *Reason) if each not in (Status.PENDING, Status.REFUSED)]
DATABASE_SECONDS = 2
# As the last VACUUM or ANALYZE found them. The exact size would wait for a table that is locked.
LARGEST_TABLES = """
    SELECT t.relname, current_setting('block_size')::bigint * (
        SELECT sum(relpages)::bigint FROM pg_class
        WHERE oid IN (t.oid, t.reltoastrelid)
        OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = t.oid)
    )
    FROM pg_class t WHERE t.relkind = 'r' AND t.relnamespace = to_regnamespace(current_schema())
    ORDER BY 2 DESC, 1 LIMIT 10
"""


@dataclass
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


async def metrics(request: FastRequest) -> Reply:
    await _admit(request.headers.get(b"authorization", b""))
    try:
        found = await in_database(lambda: list(_read()), timeout_seconds=DATABASE_SECONDS)
    except Problem:
        found = []
    database = _gauge("database_up", "Whether the database answered this scrape.", bool(found))
    return Reply(200, generate_latest(_Scrape([database, *found])), HEADERS)


async def _admit(authorization: bytes) -> None:
    token = settings.METRICS_TOKEN
    if not (token and constant_time_compare(authorization, f"Bearer {token}")):
        require_key(await authenticate(authorization))


def _read() -> Iterator[Metric]:
    leader = Leader.objects.first() or Leader()
    statistics, totals = Statistics.restore(leader.statistics), Worker.objects.totals()
    yield _gauge("leader_up", "Whether a sequencer is leading.", sequencer_is_running())
    yield _gauge("leader_epoch", "Rises whenever a sequencer begins to lead.", leader.epoch)
    yield _gauge("parked_commands", "Set aside for the operator.", ParkedCommand.objects.count())
    yield _gauge("deferred_commands", "Of sales in trouble.", DeferredCommand.objects.count())
    yield from _decisions(statistics)
    yield from _workers(totals)
    yield _clock_skew(statistics, totals)
    yield from read_sale_metrics()
    yield _table_sizes()


def _decisions(statistics: Statistics) -> Iterator[Metric]:
    decisions = CounterMetricFamily(
        "flashsale_decisions", "Decisions and later changes of orders.", labels=["outcome"]
    )
    for outcome in OUTCOMES:
        decisions.add_metric([outcome], statistics.outcomes.get(outcome, 0))
    yield decisions
    yield _histogram("batch_size", "Orders in one commit.", statistics.batch_size)
    yield _histogram("commit_seconds", "Deciding and storing a batch.", statistics.commit_seconds)
    yield _histogram("decision_seconds", "From request to commit.", statistics.decision_seconds)


def _workers(totals: WorkerTotals) -> Iterator[Metric]:
    yield _gauge("workers", "Web workers that are running.", totals.workers)
    yield _gauge("backlog", "Their commands that are queued and undecided.", totals.backlog)
    yield _gauge("stalled_seconds", "Commands wait, and none is decided.", totals.stalled_seconds)
    yield _gauge("open_sockets", "Their open websockets.", totals.open_sockets)


def _clock_skew(statistics: Statistics, totals: WorkerTotals) -> Metric:
    skew = GaugeMetricFamily(
        "flashsale_clock_skew_seconds", "From the database's clock, at most.", labels=["process"]
    )
    skew.add_metric(["leader"], statistics.clock_skew_seconds)
    skew.add_metric(["worker"], totals.clock_skew_seconds)
    return skew


def _table_sizes() -> Metric:
    sizes = GaugeMetricFamily("flashsale_table_bytes", "The largest tables.", labels=["table"])
    if connection.vendor == "postgresql":  # SQLite would have to read every page
        with connection.cursor() as cursor:
            cursor.execute(LARGEST_TABLES)
            for table, size in cursor.fetchall():
                sizes.add_metric([table], size)
    return sizes


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"flashsale_{name}", meaning, value)


def _histogram(name: str, meaning: str, histogram: Histogram) -> Metric:
    bounds = [*(str(float(bound)) for bound in histogram.bounds), "+Inf"]
    counts = accumulate(histogram.counts.get(index, 0) for index in range(len(bounds)))
    buckets = list(zip(bounds, counts, strict=True))
    return HistogramMetricFamily(f"flashsale_{name}", meaning, buckets, histogram.total)
