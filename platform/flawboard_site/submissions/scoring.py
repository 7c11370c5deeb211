"""Score one submission and record the result, all in one transaction."""

from functools import partial

from django.db import transaction

from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards import standings
from flawboard_site.submissions import ladder, mail, rescoring
from flawboard_site.submissions.evaluation import evaluate_submission
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.truths import truth_for

Status, Purpose = Submission.Status, Submission.Purpose


class BasisMoved(Exception):
    """The track was rescored while this submission was being scored."""


def score(job: Job) -> None:
    pending = Submission.objects.filter(pk=job.subject, status__in=Submission.PENDING)
    with queue.transaction_under_claim(job):
        pending.update(status=Status.SCORING)
    while submission := pending.select_related("phase__track", "phase__split__version__dataset", "file").first():
        try:
            return _score(submission, job)
        except BasisMoved:
            continue
    return queue.finish(job)  # It was cancelled.


def _score(submission: Submission, job: Job) -> None:
    config = ScoringConfig.of(submission.phase.track, submission.split)
    evaluations: list[Evaluation] = []
    outcome: dict[str, object] = {"status": Status.VALID if submission.purpose == Purpose.CHECK else Status.SCORED}
    truth_for(config)  # A fault in the truth is ours, and must not reach a participant as a refusal.
    try:
        evaluations, outcome["warnings"], outcome["counts"] = evaluate_submission(submission, config)
    except Refused as refusal:
        outcome = {"status": Status.REFUSED, "message": str(refusal)}
    for_switch = rescoring.result_for_switch(submission, evaluations)
    with queue.transaction_under_claim(job, finish=True):
        team, phase = submission.lock_team(), submission.phase
        before = (phase.scoring_key, phase.split_id)
        phase.lock()
        if (phase.scoring_key, phase.split_id) != before:
            raise BasisMoved
        for evaluation in evaluations:
            outcome["scoring_key"] = evaluation.scoring_key
            if submission.purpose == Purpose.ENTRY and evaluation.part == PUBLIC:
                outcome["withheld"] = ladder.withholds(evaluation.ranking_value, team, phase)
        if Submission.objects.filter(pk=submission.pk, status=Status.SCORING).update(**outcome):
            Evaluation.objects.bulk_create(evaluations)
            if for_switch:
                for_switch.save()
            standings.refresh(team, phase)
            if submission.parent:
                _after_seed(submission.parent, outcome.get("message"))
            transaction.on_commit(partial(mail.send_result, submission.pk), robust=True)


def _after_seed(entry: Submission, refusal: object) -> None:
    """Once every seed is scored, the entry itself is."""
    assert entry.phase.track.generation
    if refusal:
        fail(entry.pk, f"The predictions of a model trained on it were refused: {refusal}")
    elif entry.children.filter(status=Status.SCORED).count() == entry.phase.track.generation["seeds"]:
        queue.enqueue(queue.SCORE, entry.pk)


def fail(submission: int, message: str) -> None:
    pending = Submission.objects.filter(pk=submission, status__in=Submission.PENDING)
    if pending.update(status=Status.FAILED, message=f"{message} This did not use up a submission."):
        transaction.on_commit(partial(mail.send_result, submission), robust=True)
        for entry in Submission.objects.filter(children=submission):
            fail(entry.pk, message)
