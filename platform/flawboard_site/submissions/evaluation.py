"""From a file of predictions to its evaluations, still unsaved."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from flawboard_eval import SCORER_VERSION
from flawboard_eval.comparing.resampling import RESAMPLES
from flawboard_eval.datasets.model import PUBLIC
from flawboard_eval.refusals import Refused
from flawboard_eval.reports import stored
from flawboard_eval.scoring.evaluation import evaluate, submitted
from flawboard_eval.scoring.metrics import Metric
from flawboard_eval.scoring.report import Report
from flawboard_site.challenges.scoring_config import ScoringConfig
from flawboard_site.files import store
from flawboard_site.files.models import StoredFile
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.resamples import pack_resamples
from flawboard_site.submissions.truths import truth_for

UNFIT = (
    "The predictions do not fit this phase's images. Those are withheld, so the cause cannot be shown. "
    "Practise on a labelled split to find it."
)


@dataclass(frozen=True)
class Result:
    """What was found in a file that was not refused."""

    warnings: list[str]
    counts: dict[str, int]  # What was read, such as predictions per class.
    evaluations: list[Evaluation] = field(default_factory=list)  # One for each part. A check has none.


def _is_discreet(submission: Submission, config: ScoringConfig) -> bool:
    """Refusals, warnings and counts name images and their sizes, so no team gets those of withheld ones."""
    return config.split.withheld and submission.purpose != Submission.Purpose.UNRANKED


@contextmanager
def _discreet_refusals(submission: Submission, config: ScoringConfig) -> Iterator[None]:
    try:
        yield
    except Refused:
        if _is_discreet(submission, config):
            raise Refused(UNFIT) from None
        raise


def check_predictions(submission: Submission, config: ScoringConfig) -> Result:
    assert submission.file
    with _discreet_refusals(submission, config), submitted(submission.file.path, submission.file_name) as predictions:
        checked = truth_for(config).match(predictions)
    if _is_discreet(submission, config):
        return Result([], {})
    return Result(checked.warnings, checked.counts)


def evaluate_predictions(submission: Submission, config: ScoringConfig) -> Result:
    assert submission.file
    with _discreet_refusals(submission, config):
        result = evaluate_file(submission, config, submission.file, submission.file_name)
    return Result([], {}, result.evaluations) if _is_discreet(submission, config) else result


def evaluate_file(submission: Submission, config: ScoringConfig, file: StoredFile, name: str) -> Result:
    """Score those predictions as the submission's. The caller decides who may read what is said about them."""
    with submitted(file.path, name) as predictions:
        reports = evaluate(truth_for(config), predictions, explain=True, by=None, judged=config.metric)
    evaluations = [_evaluation(submission, config, part, report) for part, report in reports.items()]
    report = next(iter(reports.values()))
    # The warnings are advice on exporting predictions, which a recipe has no use for.
    warnings = list(report.warnings) if submission.author_id or submission.team.simulated else []
    if PUBLIC in reports and reports[PUBLIC].metrics.get(config.metric) is None:
        cause = "The file or the labels lack what it needs"
        warnings.append(f"{config.ranking.label} is undefined, so this cannot rank. {cause}.")
    for metric in config.mean_rank_metrics if PUBLIC in reports else ():
        if metric.key != config.metric and reports[PUBLIC].metrics.get(metric.key) is None:
            warnings.append(f"{metric.label} is undefined, so this takes the last place on it in the mean rank.")
    return Result(warnings, report.counts, evaluations)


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
        resampled=pack_resamples(sign * report.resampled.get(config.metric, np.full(RESAMPLES, np.nan))),
        resampled_metrics=b"".join(_packed_draws(report, metric) for metric in config.mean_rank_metrics),
        evidence=evidence,
    )


def _packed_draws(report: Report, metric: Metric) -> bytes:
    draws = report.resampled.get(metric.key)
    return pack_resamples(np.full(RESAMPLES, -np.inf) if draws is None else metric.sign * draws)
