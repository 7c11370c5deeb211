"""A model's runs, from being asked for to being saved. A worker's job takes one, and then calls `conclude`.

The job's subject is the submission, and a submission has one such job at a time.
"""

from collections.abc import Mapping
from datetime import timedelta

import msgspec
from django.db import transaction
from django.db.models import F, QuerySet

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.splits import split_to_try_on
from flawboard_site.datasets.models import Image, Split
from flawboard_site.files.models import StoredFile
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.model_entries import selectors
from flawboard_site.model_entries.models import Drawing, Measurements, ModelRun
from flawboard_site.submissions import rescoring, scoring
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.queueing import enqueue_for

MOST_DEATHS = 2
TOOK_WORKER_DOWN = "Its worker went down twice while running this model, so it is not run again."
NOT_RUN_AGAIN = "The site could not run its model on the new images."
NOTHING_TO_TRY_ON = "The track has no open images on which a model could be tried."

Status = ModelRun.Status


def _waiting(submission_id: int) -> QuerySet[ModelRun]:
    return ModelRun.objects.filter(submission=submission_id, status=Status.WAITING)


@transaction.atomic
def request(submission: Submission, split: Split, subsets: list[str]) -> None:
    """Have the model predict on those images, unless that has been asked for already."""
    submission.lock_team()
    if selectors.run_covering(submission, split, subsets) is None:
        submission.model_runs.create(split=split, subsets=subsets, is_try=False)
    _enqueue_if_waiting(submission)


def _enqueue_if_waiting(submission: Submission) -> None:
    """Under the team's lock."""
    unfinished = Job.objects.filter(kind=queue.RUN_MODEL.name, subject=submission.pk, finished_at=None)
    if _waiting(submission.pk).exists() and not unfinished.exists():
        enqueue_for(submission, queue.RUN_MODEL)


def begin(job: Job) -> ModelRun | None:
    """The run that the job is to do, if any is left: its worker may have died after saving one."""
    with queue.transaction_under_claim(job):
        submissions = Submission.objects.filter(pk=job.subject)
        submissions.filter(status=Submission.Status.WAITING).update(status=Submission.Status.SCORING)
        submission = submissions.select_related("phase__track__version").get()
        if submission.pending and not submission.model_runs.exists():
            _add_try(submission)
        run = _waiting(submission.pk).select_related("split__version", "submission__phase__track").first()
        if run is None:
            return None
        if not selectors.is_wanted(run) or selectors.is_superfluous(run):
            drop(run)
            return None
        if min(run.starts, job.expired_claims) >= MOST_DEATHS:
            _waiting(submission.pk).update(status=Status.CRASHED, reason=TOOK_WORKER_DOWN)
            if not run.is_hidden:  # Otherwise it is scored as the crash that it is, which uses up a submission.
                scoring.fail(submission.pk, TOOK_WORKER_DOWN)
            return None
        _waiting(submission.pk).filter(pk=run.pk).update(starts=F("starts") + 1)
        return run


def _add_try(submission: Submission) -> None:
    track = submission.phase.track
    split = split_to_try_on(track.version)
    subsets = [subset.name for subset in track.scored_subsets]
    if split is None or not selectors.few_images(split, subsets):
        raise Refused(NOTHING_TO_TRY_ON)
    submission.model_runs.create(split=split, subsets=subsets, is_try=True)


def drop(run: ModelRun) -> None:
    """Nobody needs it any more."""
    _waiting(run.submission_id).filter(pk=run.pk).delete()


def save_result(
    run: ModelRun,
    job: Job,
    *,
    predictions: StoredFile,
    measured: Measurements,
    log: str,
    drawings: Mapping[Image, StoredFile],
) -> None:
    """An entry keeps the timing of its first full run. A later one takes only the images that are new."""
    with queue.transaction_under_claim(job):
        run.submission.lock_team()
        waiting = _waiting(run.submission_id).filter(pk=run.pk)
        if not waiting.update(
            status=Status.DONE, predictions=predictions, outcome=msgspec.to_builtins(measured), log=log
        ):
            return
        Drawing.objects.bulk_create(Drawing(run=run, image=image, file=file) for image, file in drawings.items())
        if not run.is_try:
            Submission.objects.filter(pk=run.submission_id, latency_ms=None).update(
                latency_ms=measured.latency_ms,
                latency_p95_ms=measured.latency_p95_ms,
                memory_mb=measured.memory_mb,
                hardware=measured.hardware[:200],
            )


def save_crash(run: ModelRun, job: Job, *, reason: str, details: str, log: str) -> None:
    """`reason` must hold nothing of the model's making."""
    with queue.transaction_under_claim(job):
        waiting = _waiting(run.submission_id).filter(pk=run.pk)
        waiting.update(status=Status.CRASHED, reason=reason, details=details, log=log)


def conclude(job: Job) -> None:
    """Finish the job, and hand on to whatever has waited for its run."""
    submission = Submission.objects.get(pk=job.subject)
    if submission.pending and not submission.model_runs.filter(is_try=False).exists():
        scoring.prepare(job)  # This judges the try, and asks for the full run.
        return
    with queue.transaction_under_claim(job, finish=True):
        submission.lock_team()
        submission.refresh_from_db()
        _enqueue_if_waiting(submission)
        if submission.pending:
            enqueue_for(submission, queue.SCORE)
        track = submission.phase.track
        if track.pending:
            queue.enqueue_once(queue.RESCORE, track.pk, timedelta())


def fail(submission_id: int, message: str) -> None:
    """For a fault of the site."""
    scoring.fail(submission_id, message)
    _give_up(submission_id, message)


def overrun(submission_id: int, message: str) -> None:
    scoring.overrun(submission_id, message)
    _give_up(submission_id, message)


def _give_up(submission_id: int, message: str) -> None:
    """A run for an entry that is scored already belongs to a rescoring, which goes on with the other entries."""
    _waiting(submission_id).delete()
    scored = Submission.objects.filter(pk=submission_id, status=Submission.Status.SCORED)
    for submission in scored.select_related("phase__track"):
        rescoring.set_aside(submission, f"{NOT_RUN_AGAIN} {message} Another rescoring tries it again.")
