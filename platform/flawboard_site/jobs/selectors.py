"""The queues and the workers. They say how much work waits, and never whose."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q

from flawboard_site.jobs.models import Job, Worker
from flawboard_site.jobs.queue import QUEUES, live_workers, postponed


@dataclass(frozen=True)
class QueueState:
    name: str
    slots: int  # How many jobs the live workers can run at once.
    waiting: int
    postponed: int  # Those of them that a fault of the site has put off.
    running: int
    oldest: datetime | None  # When the oldest waiting job fell due.


@dataclass(frozen=True)
class Workload:
    queues: list[QueueState]
    workers: list[Worker]
    faults: list[str]  # Why jobs are postponed.


def current_workload() -> Workload:
    workers = list(live_workers())
    faults = postponed().order_by("message").values_list("message", flat=True).distinct()
    return Workload([_queue_state(name, workers) for name in QUEUES], workers, list(faults))


def _queue_state(name: str, workers: list[Worker]) -> QueueState:
    waiting = Q(status=Job.Status.WAITING)
    running = Q(status=Job.Status.RUNNING)
    totals = Job.objects.filter(waiting | running, queue=name).aggregate(
        waiting=Count("id", filter=waiting), running=Count("id", filter=running), oldest=Min("due_at", filter=waiting)
    )
    slots = sum(worker.queues.get(name, 0) for worker in workers)
    return QueueState(name, slots=slots, postponed=postponed().filter(queue=name).count(), **totals)
