"""Prometheus metrics. They are read from the database, so any web process gives the same."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Q, Sum
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from flawboard_site.jobs import queue
from flawboard_site.jobs.api import queue_state
from flawboard_site.jobs.models import Job
from flawboard_site.web.routes import Values, route
from flawboard_site.web.scope import Scope, administrator

BUCKETS = (0.25, 0.5, 1, 2, 5, 15, 60, 300)
GAUGES = {
    "waiting": ("flawboard_queue_depth", "Jobs that are waiting."),
    "running": ("flawboard_jobs_running", "Jobs that are running."),
    "slots": ("flawboard_worker_slots", "Jobs that the live workers can run at once."),
    "age": ("flawboard_oldest_job_seconds", "How long the oldest waiting job has been due."),
}


class Jobs(Collector):
    def collect(self) -> Iterator[Metric]:
        now, queues = timezone.now(), queue_state()["queues"]
        for key, (name, meaning) in GAUGES.items():
            gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
            for one in queues:
                age = max(0, (now - (one["oldest"] or now)).total_seconds())
                gauge.add_metric([one["name"]], one.get(key, age))
            yield gauge
        scored = Job.objects.filter(kind=queue.SCORE.name, status=Job.Status.DONE, started_at__isnull=False)
        within = {str(at): Count("id", filter=Q(took__lte=timedelta(seconds=edge))) for at, edge in enumerate(BUCKETS)}
        totals = scored.annotate(took=F("finished_at") - F("started_at")).aggregate(
            count=Count("id"), sum=Sum("took"), **within
        )
        buckets = [(str(edge), totals[str(at)]) for at, edge in enumerate(BUCKETS)] + [("+Inf", totals["count"])]
        seconds = totals["sum"].total_seconds() if totals["sum"] else 0
        yield HistogramMetricFamily(
            "flawboard_scoring_seconds", "Time to score, over the last 30 days.", buckets, seconds
        )
        yield GaugeMetricFamily(
            "flawboard_jobs_failed", "In the last 30 days.", Job.objects.filter(status=Job.Status.FAILED).count()
        )


@route("GET", "metrics/", allow=administrator, media="text/plain")
def get_metrics(scope: Scope, values: Values) -> HttpResponse:
    """Get Prometheus metrics: queue depth, the oldest job, and scoring time."""
    registry = CollectorRegistry()
    registry.register(Jobs())
    return HttpResponse(generate_latest(registry), CONTENT_TYPE_LATEST)
