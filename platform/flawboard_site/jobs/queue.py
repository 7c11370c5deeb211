"""A job's life: queued, claimed under a lease, and finished only by the claim that still holds it."""

import pkgutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from flawboard_site.jobs import broker
from flawboard_site.jobs.models import Job, Worker

MOST_EXPIRED_CLAIMS = 10  # The oldest job is taken first, so a run of restarts keeps striking the same one.
LONGEST_DELAY = timedelta(seconds=30)


@dataclass(frozen=True)
class Kind:
    name: str
    queue: str
    on_failure: str = ""  # Where the function is that tells the job's subject.
    limited: bool = False  # Whether the limits on scoring time and memory apply.


SCORE = Kind("score", "score", "flawboard_site.submissions.scoring:fail", limited=True)
RANK = Kind("rank", "ingest")  # It takes seconds on a large board, and no score may wait for it.
IMPORT = Kind("import", "ingest", "flawboard_site.datasets.services.imports:fail")
PACKAGE = Kind("package", "ingest", "flawboard_site.datasets.services.packages:fail")
RESCORE = Kind("rescore", "ingest", "flawboard_site.submissions.rescoring:fail")
VET = Kind("vet", "ingest", "flawboard_site.submissions.scoring:fail", limited=True)
TRAIN = Kind("train", "train", "flawboard_site.baselines.services:fail_run")
TRAIN_ON_GPU = Kind("train-on-gpu", "gpu", "flawboard_site.baselines.services:fail_run")
KINDS = {kind.name: kind for kind in (SCORE, RANK, IMPORT, PACKAGE, RESCORE, VET, TRAIN, TRAIN_ON_GPU)}
QUEUES = ("score", "ingest", "train", "gpu")


class ClaimLost(Exception):
    """The lease ran out, and the job is someone else's now."""


class Interrupted(Exception):
    """Something that the job ran was killed. It is tried again, as if its worker had died."""


def enqueue(kind: Kind, subject: int) -> Job:
    transaction.on_commit(partial(broker.wake, kind.queue))
    return Job.objects.create(kind=kind.name, subject=subject, queue=kind.queue)


def enqueue_once(kind: Kind, subject: int, delay: timedelta) -> None:
    """Run when things have been quiet for `delay`, so that a burst of calls makes one job. The sweep wakes it."""
    now = timezone.now()
    waiting = Job.objects.filter(kind=kind.name, subject=subject, status=Job.Status.WAITING)
    if not waiting.filter(created_at__gt=now - LONGEST_DELAY).update(due_at=now + delay) and not waiting.exists():
        Job.objects.create(kind=kind.name, subject=subject, queue=kind.queue, due_at=now + delay)


def latest(kind: Kind, subject: int) -> Job | None:
    return Job.objects.filter(kind=kind.name, subject=subject).order_by("id").last()


def due(queue: str) -> QuerySet[Job]:
    return Job.objects.filter(status=Job.Status.WAITING, queue=queue, due_at__lte=timezone.now())


def _lease() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def claim_next(queue: str, worker: str) -> Job | None:
    while job := due(queue).order_by("id").first():
        claim = uuid.uuid4()
        still_due = due(queue).filter(pk=job.pk)
        if still_due.update(
            status=Job.Status.RUNNING, claim=claim, worker=worker, lease_until=_lease(), started_at=timezone.now()
        ):
            return Job.objects.filter(pk=job.pk, claim=claim).first()
    return None


def _held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, claim=job.claim, status=Job.Status.RUNNING)


def renew(job: Job) -> bool:
    """Whether the claim still stands, or has finished its job."""
    return bool(_held(job).update(lease_until=_lease())) or Job.objects.filter(pk=job.pk, claim=job.claim).exists()


@contextmanager
def transaction_under_claim(job: Job | None, finish: bool = False) -> Iterator[None]:
    """A transaction that commits only under a live claim. Work that is done without a job has none to lose."""
    with transaction.atomic():
        changes = {"status": Job.Status.DONE, "finished_at": timezone.now()} if finish else {"lease_until": _lease()}
        if job and not _held(job).update(**changes):
            raise ClaimLost
        yield


def finish(job: Job | None) -> None:
    """For a job whose results are committed already."""
    with transaction_under_claim(job, finish=True):
        pass


class Progress:
    """Reports to the job's row, a few times a second at most."""

    def __init__(self, job: Job) -> None:
        self.job, self.stage, self.at = job, "", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or time.monotonic() - self.at > 0.5:
            self.stage, self.at = stage, time.monotonic()
            if not _held(self.job).update(stage=stage, done=done, total=total):
                raise ClaimLost


@transaction.atomic
def fail(job: Job, message: str) -> None:
    failed = _held(job).update(status=Job.Status.FAILED, message=message, finished_at=timezone.now())
    if failed and (on_failure := KINDS[job.kind].on_failure):
        pkgutil.resolve_name(on_failure)(job.subject, message)


@transaction.atomic
def expire(job: Job, counts: bool = True) -> None:
    """End a claim whose worker is gone. Only these count toward giving up; waiting, however long, does not."""
    if counts and job.expired_claims + 1 >= MOST_EXPIRED_CLAIMS:
        fail(job, f"Its worker died {MOST_EXPIRED_CLAIMS} times on it, perhaps for lack of memory.")
    elif _held(job).update(status=Job.Status.WAITING, claim=None, expired_claims=F("expired_claims") + int(counts)):
        transaction.on_commit(partial(broker.wake, job.queue))


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=settings.LEASE_SECONDS)).order_by(
        "name"
    )


def is_served(queue: str) -> bool:
    return any(queue in worker.queues for worker in live_workers())


def place_in_queue(kind: Kind, subject: int) -> int | None:
    """1 is next."""
    job = Job.objects.filter(kind=kind.name, subject=subject, status=Job.Status.WAITING).first()
    return due(kind.queue).filter(kind=kind.name, pk__lte=job.pk).count() if job else None
