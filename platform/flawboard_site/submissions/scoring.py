"""Score one submission and record the result, all in one transaction."""

import json
from collections import OrderedDict, defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from django.db import transaction

from flawboard_eval import SCORER_VERSION
from flawboard_eval.explaining import stored
from flawboard_eval.refusals import Refused
from flawboard_eval.report import Report
from flawboard_eval.resampling import RESAMPLES
from flawboard_eval.scoring import Truth, evaluate, submitted
from flawboard_eval.tasks import TASKS
from flawboard_site.challenges.models import Phase, Team
from flawboard_site.datasets.loading import dataset_of
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.leaderboards import standings
from flawboard_site.submissions import mail, seeds
from flawboard_site.submissions.basis import Basis
from flawboard_site.submissions.models import PUBLIC, Evaluation, Submission

TRUTHS_HELD = 12
Status, Purpose = Submission.Status, Submission.Purpose

_truths: OrderedDict[tuple[int, str, str, str], Truth] = OrderedDict()


class BasisMoved(Exception):
    """The track was rescored while this submission was being scored."""


def truth_for(basis: Basis) -> Truth:
    """Compiled once in each worker."""
    key = (basis.split.pk, basis.split.truth_hash, basis.task, json.dumps(basis.options, sort_keys=True))
    if key not in _truths:
        task = TASKS[basis.task]
        _truths[key] = Truth(
            dataset_of(basis.split), task, task.options(basis.options), basis.split.version.dataset.secret
        )
    _truths.move_to_end(key)
    while len(_truths) > TRUTHS_HELD:
        _truths.popitem(last=False)
    return _truths[key]


def load_open_truths() -> None:
    phases = Phase.objects.filter(published_at=None).select_related("track", "split").order_by("-id")
    for phase in [phase for phase in phases if phase.state == "open"][: TRUTHS_HELD // 2]:
        truth_for(Basis.of(phase.track, phase.split))


def examine(submission: Submission, basis: Basis) -> tuple[list[Evaluation], list[str], dict[str, int]]:
    """Unsaved evaluations, with the warnings and counts. Raises Refused."""
    if children := list(submission.children.order_by("id")):
        return _mean_of(children, submission, basis), submission.warnings, submission.counts
    assert submission.file
    truth = truth_for(basis)
    with submitted(submission.file.path, submission.file_name) as predictions:
        if submission.purpose == Purpose.CHECK:
            examined = truth.scorer.examine(predictions)
            return [], examined.warnings, examined.counts
        reports = evaluate(truth, predictions, explain=True)
    evaluations = [_evaluation(submission, basis, part, report) for part, report in reports.items()]
    # The warnings are advice on exporting predictions, which a recipe has no use for.
    report = next(iter(reports.values()))
    return evaluations, report.warnings if submission.author_id or submission.team.simulated else [], report.counts


def _mean_of(children: list[Submission], entry: Submission, basis: Basis) -> list[Evaluation]:
    by_part = defaultdict(list)
    for child in children:
        if not (evaluations := list(child.evaluations.filter(basis=basis.key))):
            evaluations = Evaluation.objects.bulk_create(examine(child, basis)[0])  # The track has been rescored.
        for evaluation in evaluations:
            by_part[evaluation.part].append(evaluation)
    metric = TASKS[basis.task].metrics(basis.split.version.subsets)[basis.metric]
    return [seeds.averaged(entry, runs, metric) for runs in by_part.values()]


def _evaluation(submission: Submission, basis: Basis, part: str, report: Report) -> Evaluation:
    sign = 1 if TASKS[basis.task].metrics(basis.split.version.subsets)[basis.metric].higher_is_better else -1
    score = report.metrics[basis.metric]
    with store.scratch() as file:
        stored.write(report, basis.metric, file)
        file.flush()
        evidence = store.keep(Path(file.name))
    return Evaluation(
        submission=submission,
        part=part,
        basis=basis.key,
        truth_hash=basis.split.truth_hash,
        scorer_version=SCORER_VERSION,
        merit=None if score is None else sign * score,
        metrics=report.metrics,
        intervals=report.intervals,
        subsets=report.subsets,
        resampled=(sign * report.resampled.get(basis.metric, np.full(RESAMPLES, np.nan))).astype("<f4").tobytes(),
        evidence=evidence,
    )


def score(job: Job) -> None:
    pending = Submission.objects.filter(pk=job.subject, status__in=Submission.PENDING)
    with queue.holding(job):
        pending.update(status=Status.SCORING)
    while submission := pending.select_related("phase__track", "phase__split__version__dataset", "file").first():
        try:
            return _score(submission, job)
        except BasisMoved:
            continue
    with queue.holding(job, finish=True):  # It was cancelled.
        return None


def _score(submission: Submission, job: Job) -> None:
    basis = Basis.of(submission.phase.track, submission.split)
    evaluations: list[Evaluation] = []
    outcome: dict[str, object] = {"status": Status.VALID if submission.purpose == Purpose.CHECK else Status.SCORED}
    truth_for(basis)  # A fault in the truth is ours, and must not reach a participant as a refusal.
    try:
        evaluations, outcome["warnings"], outcome["counts"] = examine(submission, basis)
    except Refused as refusal:
        outcome = {"status": Status.REFUSED, "message": str(refusal)}
    with queue.holding(job, finish=True):
        team, phase, before = _locked_team(submission), submission.phase, submission.phase.basis
        phase.lock()
        if phase.basis != before:
            raise BasisMoved
        if submission.purpose == Purpose.ENTRY:
            for evaluation in evaluations:
                evaluation.basis = phase.basis
                if evaluation.part == PUBLIC:
                    outcome["withheld"] = _stays_on_the_ladder(evaluation, team, phase)
        if Submission.objects.filter(pk=submission.pk, status=Status.SCORING).update(**outcome):
            Evaluation.objects.bulk_create(evaluations)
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


def _locked_team(submission: Submission) -> Team:
    """Its team as it is now: a merge may have moved it meanwhile."""
    while not (team := Team.objects.select_for_update(no_key=True, of=["self"]).filter(submissions=submission).first()):
        pass
    return team


def _stays_on_the_ladder(evaluation: Evaluation, team: Team, phase: Phase) -> bool:
    """Blum and Hardt's rule: new public figures are shown only when they beat the team's best by the margin."""
    standing = phase.standings.filter(team=team, part=PUBLIC).first()
    if phase.ladder_margin is None or standing is None:
        return False
    return evaluation.merit is None or evaluation.merit <= standing.merit + phase.ladder_margin


def fail(submission: int, message: str) -> None:
    pending = Submission.objects.filter(pk=submission, status__in=Submission.PENDING)
    if pending.update(status=Status.FAILED, message=f"{message} This did not use up a submission."):
        transaction.on_commit(partial(mail.send_result, submission), robust=True)
        for entry in Submission.objects.filter(children=submission):
            fail(entry.pk, message)
