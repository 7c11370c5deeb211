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

from flawboard_site.jobs import broker, turns
from flawboard_site.jobs.models import Job, Worker

MOST_EXPIRED_CLAIMS = 10  # A job keeps its turn, so a run of restarts keeps striking the same one.
LONGEST_DELAY = timedelta(seconds=30)
LONGEST_BACKOFF_SECONDS = 300
MOST_OUTAGES = 300  # That makes a day. What the site could never do, such as unpack a file larger than its disk, ends.


@dataclass(frozen=True)
class Kind:
    name: str
    queue: str
    on_failure: str = ""  # Where the function is that tells the job's subject.
    limited: bool = False  # Whether the limits on scoring time and memory apply.
    on_overrun: str = ""  # In place of `on_failure`, where the job has taken more than a worker can give.


SCORE = Kind(
    "score",
    "score",
    "flawboard_site.submissions.scoring:fail",
    limited=True,
    on_overrun="flawboard_site.submissions.scoring:overrun",
)
RANK = Kind("rank", "ingest")  # It takes seconds on a large board, and no score may wait for it.
IMPORT = Kind("import", "ingest", "flawboard_site.datasets.services.imports:fail")
PACKAGE = Kind("package", "files", "flawboard_site.datasets.services.packages:fail")
DRAW = Kind("draw", "files")
LIST_CHANGES = Kind("list-changes", "ingest")
RESCORE = Kind("rescore", "ingest", "flawboard_site.submissions.rescoring:fail")
PREVIEW = Kind("preview", "ingest")  # Of a track's boards on a later version.
INSPECT = Kind("inspect", "ingest")  # It compares a phase's entries, for the integrity page.
FREEZE = Kind("freeze", "ingest")  # A challenge's final overall board.
VET = Kind("vet", "ingest", "flawboard_site.submissions.scoring:fail", limited=True)
RUN_MODEL = Kind(
    "run-model",
    "model",
    "flawboard_site.model_entries.runs:fail",
    on_overrun="flawboard_site.model_entries.runs:overrun",
)
TRAIN = Kind("train", "train", "flawboard_site.baselines.services:fail_run")
TRAIN_ON_GPU = Kind("train-on-gpu", "gpu", "flawboard_site.baselines.services:fail_run")
MAIL = Kind("mail", "mail")  # A queue of its own, so that a slow mail server delays nothing else.
DELIVER = Kind("deliver", "webhooks", "flawboard_site.webhooks.deliveries:fail")
KINDS = {
    kind.name: kind
    for kind in (
        SCORE,
        RANK,
        IMPORT,
        PACKAGE,
        DRAW,
        DELIVER,
        LIST_CHANGES,
        RESCORE,
        PREVIEW,
        FREEZE,
        INSPECT,
        VET,
        RUN_MODEL,
        TRAIN,
        TRAIN_ON_GPU,
        MAIL,
    )
}
# Each queue, with the slots that `serve` and a plain `worker` give it. Work that takes long goes on `ingest` or
# `train`. `files` is for what someone is waiting for in order to upload, view or download a file.
DEFAULT_SLOTS = {"score": 2, "files": 2, "ingest": 1, "model": 1, "train": 1, "mail": 1, "webhooks": 1, "gpu": 0}
QUEUES = tuple(DEFAULT_SLOTS)


class ClaimLost(Exception):
    """The lease ran out, and the job is someone else's now."""


class Interrupted(Exception):
    """Something that the job ran was killed. It is tried again, as if its worker had died."""


def enqueue(
    kind: Kind,
    subject: int,
    owner: int | None = None,
    priority: Job.Priority = Job.Priority.USUAL,
    delay: timedelta | None = None,
) -> Job:
    """`owner` is the id of the user who asked for it. Workers take turns between owners."""
    job = Job(kind=kind.name, subject=subject, queue=kind.queue, owner=owner or 0, priority=priority)
    if delay:  # The sweep wakes it.
        job.paused_at = job.created_at
        job.due_at = job.created_at + delay
    else:
        transaction.on_commit(partial(broker.wake, kind.queue))
    return _line_up(job)


def enqueue_unless_pending(kind: Kind, subject: int, priority: Job.Priority = Job.Priority.USUAL) -> None:
    """For work that is safe to do twice, since two callers at once may both queue it."""
    if not Job.objects.filter(kind=kind.name, subject=subject, finished_at=None).exists():
        enqueue(kind, subject, priority=priority)


def enqueue_once(kind: Kind, subject: int, delay: timedelta) -> None:
    """Run when things have been quiet for `delay`, so that a burst of calls makes one job. The sweep wakes it."""
    now = timezone.now()
    waiting = Job.objects.filter(kind=kind.name, subject=subject, status=Job.Status.WAITING)
    recent = waiting.filter(created_at__range=(now - LONGEST_DELAY, now))
    if not recent.update(paused_at=now, due_at=now + delay) and not waiting.exists():
        _line_up(Job(kind=kind.name, subject=subject, queue=kind.queue, paused_at=now, due_at=now + delay))


def _line_up(job: Job) -> Job:
    job.turn = turns.next_turn(job)
    job.save()
    return job


def latest(kind: Kind, subject: int) -> Job | None:
    return Job.objects.filter(kind=kind.name, subject=subject).order_by("id").last()


def due(queue: str) -> QuerySet[Job]:
    """Only a pause holds a job back, and only while the clock is inside it. So setting the clock back strands none."""
    now = timezone.now()
    return Job.objects.filter(status=Job.Status.WAITING, queue=queue).exclude(paused_at__lte=now, due_at__gt=now)


def _lease() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


def claim_next(queue: str, worker: str) -> Job | None:
    while job := due(queue).order_by(*turns.ORDER).first():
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
def fail(job: Job, message: str, *, overran: bool = False) -> None:
    """`overran` says that it ran out of time or memory, or that its workers kept dying."""
    failed = _held(job).update(status=Job.Status.FAILED, message=message, finished_at=timezone.now())
    kind = KINDS[job.kind]
    listener = kind.on_overrun if overran and kind.on_overrun else kind.on_failure
    if failed and listener:
        pkgutil.resolve_name(listener)(job.subject, message)


@transaction.atomic
def expire(job: Job, counts: bool = True) -> None:
    """End a claim whose worker is gone. Only these count toward giving up; waiting, however long, does not."""
    if counts and job.expired_claims + 1 >= MOST_EXPIRED_CLAIMS:
        fail(job, f"Its worker died {MOST_EXPIRED_CLAIMS} times on it, perhaps for lack of memory.", overran=True)
    else:
        _put_back(job, expired_claims=F("expired_claims") + int(counts))


def release(job: Job, failed_service: str | None) -> None:
    """Its runner has stopped working on it. If that did not finish it, it is tried again."""
    if failed_service:
        postpone(job, failed_service)
    elif _held(job).exists():
        expire(job)


def postpone(job: Job, service: str) -> None:
    """That part of the site has failed under the job. It keeps its turn, and each pause is twice the last."""
    if job.outages + 1 >= MOST_OUTAGES:
        fail(job, f"{service} failed each time that it was tried, for a whole day.")
        return
    now = timezone.now()
    pause = timedelta(seconds=min(2**job.outages, LONGEST_BACKOFF_SECONDS))
    _put_back(job, outages=F("outages") + 1, message=f"{service} failed.", paused_at=now, due_at=now + pause)


def give_way(job: Job) -> bool:
    """If others wait, a job that can go on later lines up again behind them. It must then return."""
    if not due(job.queue).exists():
        return False
    _put_back(job, turn=turns.next_turn(job), due_at=timezone.now())
    return True


def _put_back(job: Job, **changes: object) -> None:
    if _held(job).update(status=Job.Status.WAITING, claim=None, started_at=None, **changes):
        transaction.on_commit(partial(broker.wake, job.queue))


def expire_lapsed() -> None:
    running = Job.objects.filter(status=Job.Status.RUNNING)
    for job in running.filter(lease_until__lt=timezone.now()):
        expire(job)
    for job in running.filter(lease_until__gt=_lease()):  # The clock was set back, and its worker may be dead.
        _held(job).update(lease_until=_lease())


def live_workers() -> QuerySet[Worker]:
    """A heartbeat from the future is from before the clock was set back."""
    now = timezone.now()
    lease = timedelta(seconds=settings.LEASE_SECONDS)
    return Worker.objects.filter(seen_at__range=(now - lease, now + lease)).order_by("name")


def postponed() -> QuerySet[Job]:
    """The jobs that wait to be tried again after a fault of the site. `message` says which."""
    return Job.objects.filter(status=Job.Status.WAITING, outages__gt=0)


def is_served(queue: str) -> bool:
    return any(queue in worker.queues for worker in live_workers())


def place_in_queue(kind: Kind, subject: int) -> int | None:
    """1 is next."""
    job = Job.objects.filter(kind=kind.name, subject=subject, status=Job.Status.WAITING).first()
    return due(kind.queue).filter(turns.up_to(job)).exclude(pk=job.pk).count() + 1 if job else None
