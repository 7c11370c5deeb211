"""Prometheus metrics. They are read from the database, so any web process gives the same."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from flawboard_site.jobs.models import Job, ScoringTime
from flawboard_site.jobs.selectors import QueueState, current_workload
from flawboard_site.jobs.timings import BUCKETS


class JobCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        queues = current_workload().queues
        yield _gauge("flawboard_queue_depth", "Jobs that are waiting.", {state.name: state.waiting for state in queues})
        yield _gauge(
            "flawboard_jobs_running", "Jobs that are running.", {state.name: state.running for state in queues}
        )
        postponed = {state.name: state.postponed for state in queues}
        yield _gauge("flawboard_jobs_postponed", "Jobs that wait for a retry after a fault of the site.", postponed)
        slots = {state.name: state.slots for state in queues}
        yield _gauge("flawboard_worker_slots", "Jobs that the live workers can run at once.", slots)
        ages = {state.name: _oldest_job_seconds(state) for state in queues}
        yield _gauge("flawboard_oldest_job_seconds", "How long the oldest waiting job has been due.", ages)
        yield _scoring_times()
        failed = Job.objects.filter(status=Job.Status.FAILED).count()
        yield GaugeMetricFamily("flawboard_jobs_failed", "In the last 30 days.", failed)


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(JobCollector())
    return generate_latest(registry)


def _gauge(name: str, meaning: str, by_queue: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
    for queue_name, value in by_queue.items():
        gauge.add_metric([queue_name], value)
    return gauge


def _oldest_job_seconds(state: QueueState) -> float:
    return max(0, (timezone.now() - state.oldest).total_seconds()) if state.oldest else 0


def _scoring_times() -> Metric:
    rows = list(ScoringTime.objects.all())
    counts = {row.bucket: row.count for row in rows}
    bounds = [*map(str, BUCKETS), "+Inf"]
    within = accumulate(counts.get(bucket, 0) for bucket in range(len(bounds)))
    buckets = list(zip(bounds, within, strict=True))
    seconds = sum(row.seconds for row in rows)
    return HistogramMetricFamily("flawboard_scoring_seconds", "Time to score a submission.", buckets, seconds)
