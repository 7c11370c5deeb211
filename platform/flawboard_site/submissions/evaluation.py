"""From a submission's file to its evaluations, still unsaved."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from flawboard_eval import SCORER_VERSION
from flawboard_eval.comparing.resampling import RESAMPLES
from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.reports import stored
from flawboard_eval.scoring.evaluation import evaluate, submitted
from flawboard_eval.scoring.report import Report
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.files import store
from flawboard_site.submissions import seeds
from flawboard_site.submissions.draws import packed
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.truths import truth_for


def examine(submission: Submission, basis: ScoringConfig) -> tuple[list[Evaluation], list[str], dict[str, int]]:
    """Unsaved evaluations, with the warnings and counts. Raises Refused."""
    if children := list(submission.children.order_by("id")):
        return _mean_of(children, submission, basis), submission.warnings, submission.counts
    assert submission.file
    truth = truth_for(basis)
    with submitted(submission.file.path, submission.file_name) as predictions:
        if submission.purpose == Submission.Purpose.CHECK:
            examined = truth.examine(predictions)
            return [], examined.warnings, examined.counts
        reports = evaluate(truth, predictions, explain=True)
    evaluations = [_evaluation(submission, basis, part, report) for part, report in reports.items()]
    # The warnings are advice on exporting predictions, which a recipe has no use for.
    report = next(iter(reports.values()))
    warnings = report.warnings if submission.author_id or submission.team.simulated else []
    if PUBLIC in reports and reports[PUBLIC].metrics.get(basis.metric) is None:
        cause = "The file or the labels lack what it needs"
        warnings = [*warnings, f"{basis.ranking.label} is undefined, so this cannot rank. {cause}."]
    return evaluations, warnings, report.counts


def _mean_of(children: list[Submission], entry: Submission, basis: ScoringConfig) -> list[Evaluation]:
    by_part = defaultdict(list)
    for child in children:
        for evaluation in child.evaluations.filter(basis=basis.key) or examine(child, basis)[0]:
            by_part[evaluation.part].append(evaluation)
    return [seeds.averaged(entry, runs, basis.ranking) for runs in by_part.values()]


def _evaluation(submission: Submission, basis: ScoringConfig, part: str, report: Report) -> Evaluation:
    sign = basis.ranking.sign
    score = report.metrics.get(basis.metric)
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
        resampled=packed(sign * report.resampled.get(basis.metric, np.full(RESAMPLES, np.nan))),
        evidence=evidence,
    )
