"""The jobs that check and score one submission. Each records its result in one transaction."""

from collections.abc import Callable
from contextlib import suppress

from django.db.models import QuerySet

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.events.services import record
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import events, ladder, rescoring
from flawboard_site.submissions.evaluation import Result
from flawboard_site.submissions.kinds import UNFIT_OUTPUT, Crashed, PredictionsPending, evaluate_submission, kind_of
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.queueing import enqueue_for
from flawboard_site.submissions.truths import truth_for

Status = Submission.Status
Purpose = Submission.Purpose


class PhaseSwitched(Exception):
    """The track was rescored while this submission was being scored."""


def prepare(job: Job) -> None:
    """Check a file that is not predictions yet, and have its kind make them."""
    _run(_prepare, job)


def score(job: Job) -> None:
    _run(_score, job)


def _pending(submission_id: int) -> QuerySet[Submission]:
    return Submission.objects.filter(pk=submission_id, status__in=Submission.PENDING)


def _run(step: Callable[[Submission, Job], None], job: Job) -> None:
    with queue.transaction_under_claim(job):
        _pending(job.subject).update(status=Status.SCORING)
    pending = _pending(job.subject).select_related("phase__track", "phase__split__version__dataset", "file")
    while submission := pending.first():
        with suppress(PhaseSwitched):
            return step(submission, job)
    return queue.finish(job)  # It was cancelled.


def _require_readable_file(submission: Submission) -> None:
    """A reader would refuse a file that is gone, but it is the site that has lost it."""
    assert submission.file
    submission.file.path.open("rb").close()


def _prepare(submission: Submission, job: Job) -> None:
    kind = kind_of(submission)
    _require_readable_file(submission)
    try:
        result = kind.check(submission)
    except Refused as refusal:
        _refuse(submission, refusal, job)
        return
    status = Status.VALID if submission.purpose == Purpose.CHECK else Status.SCORING
    with queue.transaction_under_claim(job, finish=True):
        saved = _pending(submission.pk).update(status=status, warnings=result.warnings, counts=result.counts)
        if saved and status == Status.SCORING:
            kind.make_predictions(submission)


def _score(submission: Submission, job: Job) -> None:
    config = ScoringConfig.of(submission.phase.track, submission.split)
    truth_for(config)  # A fault in the truth is ours, and must not reach a participant as a refusal.
    if not kind_of(submission).children_expected:
        _require_readable_file(submission)
    try:
        result = evaluate_submission(submission, config)
    except PredictionsPending:
        queue.finish(job)
        return
    except Refused as refusal:
        _refuse(submission, refusal, job)
        return
    for_switch = rescoring.rescore_for_switch(submission, result.evaluations)
    with queue.transaction_under_claim(job, finish=True):
        _lock(submission)
        if not _save(submission, result):
            return
        if for_switch:
            for_switch.save()
        if result.evaluations:
            record(events.SCORED, submission, actor=None)
        if submission.parent:
            _score_when_complete(submission.parent)
        _record_end(submission.pk)


def _refuse(submission: Submission, refusal: Refused, job: Job) -> None:
    status = Status.CRASHED if isinstance(refusal, Crashed) else Status.REFUSED
    message = str(refusal)
    with queue.transaction_under_claim(job, finish=True):
        _lock(submission)
        if not _pending(submission.pk).update(status=status, message=message):
            return
        if submission.parent_id:
            fail(submission.parent_id, f"The predictions that were made from it were refused: {message}")
        _record_end(submission.pk)


def _lock(submission: Submission) -> None:
    """Take its team's lock and then its phase's. Raises PhaseSwitched if its result is out of date."""
    submission.team = submission.lock_team()
    phase = submission.phase
    scored_under = (phase.scoring_key, phase.split_id)
    phase.lock()
    if (phase.scoring_key, phase.split_id) != scored_under:
        raise PhaseSwitched


def _save(submission: Submission, result: Result) -> bool:
    """False if it has been cancelled meanwhile."""
    for evaluation in result.evaluations:
        submission.scoring_key = evaluation.scoring_key
        if submission.purpose == Purpose.ENTRY and evaluation.part == PUBLIC:
            submission.withheld = ladder.withholds(evaluation.ranking_value, submission)
    submission.status = Status.VALID if submission.purpose == Purpose.CHECK else Status.SCORED
    saved = _pending(submission.pk).update(
        status=submission.status,
        scoring_key=submission.scoring_key,
        withheld=submission.withheld,
        warnings=result.warnings,
        counts=result.counts,
    )
    if saved:
        Evaluation.objects.bulk_create(result.evaluations)
    return bool(saved)


def _score_when_complete(parent: Submission) -> None:
    """Once all the predictions that were made from an entry are scored, the entry itself is."""
    if parent.children.filter(status=Status.SCORED).count() == kind_of(parent).children_expected:
        enqueue_for(parent, queue.SCORE)


def _record_end(submission_id: int) -> None:
    entries = Submission.objects.filter(purpose=Purpose.ENTRY).select_related("team__challenge")
    if entry := entries.filter(pk=submission_id).first():
        record(events.ENDED, entry, actor=None)


def fail(submission_id: int, message: str) -> None:
    """End a submission for a fault that is not its team's."""
    if _pending(submission_id).update(status=Status.FAILED, message=f"{message} This did not use up a submission."):
        _record_end(submission_id)
        for parent in Submission.objects.filter(children=submission_id):
            fail(parent.pk, message)


def overrun(submission_id: int, message: str) -> None:
    """Its job has taken more than a worker can give. A model could choose that by what it has seen, so it pays."""
    submission = _pending(submission_id).select_related("phase__track").first()
    if submission is None or not kind_of(submission).has_begun_in_secret(submission):
        fail(submission_id, message)
    elif _pending(submission_id).update(status=Status.CRASHED, message=UNFIT_OUTPUT):
        _record_end(submission_id)
