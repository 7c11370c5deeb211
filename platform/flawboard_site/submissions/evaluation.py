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


def evaluate_submission(
    submission: Submission, config: ScoringConfig
) -> tuple[list[Evaluation], list[str], dict[str, int]]:
    """Unsaved evaluations, with the warnings and counts. Raises Refused."""
    if children := list(submission.children.order_by("id")):
        return _mean_of(children, submission, config), submission.warnings, submission.counts
    assert submission.file
    truth = truth_for(config)
    with submitted(submission.file.path, submission.file_name) as predictions:
        if submission.purpose == Submission.Purpose.CHECK:
            matched = truth.match(predictions)
            return [], matched.warnings, matched.counts
        reports = evaluate(truth, predictions, explain=True)
    evaluations = [_evaluation(submission, config, part, report) for part, report in reports.items()]
    # The warnings are advice on exporting predictions, which a recipe has no use for.
    report = next(iter(reports.values()))
    warnings = report.warnings if submission.author_id or submission.team.simulated else []
    if PUBLIC in reports and reports[PUBLIC].metrics.get(config.metric) is None:
        cause = "The file or the labels lack what it needs"
        warnings = [*warnings, f"{config.ranking.label} is undefined, so this cannot rank. {cause}."]
    return evaluations, warnings, report.counts


def _mean_of(children: list[Submission], entry: Submission, config: ScoringConfig) -> list[Evaluation]:
    by_part = defaultdict(list)
    for child in children:
        for evaluation in child.evaluations.filter(scoring_key=config.key) or evaluate_submission(child, config)[0]:
            by_part[evaluation.part].append(evaluation)
    return [seeds.averaged(entry, runs, config.ranking) for runs in by_part.values()]


def _evaluation(submission: Submission, config: ScoringConfig, part: str, report: Report) -> Evaluation:
    sign = config.ranking.sign
    score = report.metrics.get(config.metric)
    with store.scratch() as file:
        stored.write(report, config.metric, file)
        file.flush()
        evidence = store.keep(Path(file.name))
    return Evaluation(
        submission=submission,
        part=part,
        scoring_key=config.key,
        truth_hash=config.split.truth_hash,
        scorer_version=SCORER_VERSION,
        ranking_value=None if score is None else sign * score,
        metrics=report.metrics,
        intervals=report.intervals,
        subsets=report.subsets,
        resampled=packed(sign * report.resampled.get(config.metric, np.full(RESAMPLES, np.nan))),
        evidence=evidence,
    )
