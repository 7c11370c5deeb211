"""A training set's result: the mean over the runs that were trained on it, one for each seed."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.intervals import Interval, percentiles, spanning
from flawboard_eval.scoring.metrics import Metric
from flawboard_site.submissions.models import Evaluation, Submission
from flawboard_site.submissions.resamples import pack_resamples, unpack_resamples


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def _mean_by_key(figures: list[dict[str, float | None]]) -> dict[str, float | None]:
    return {key: _mean([values[key] for values in figures]) for key in figures[0]}


def _interval(runs: list[Evaluation], draws: NDArray[np.float64], score: float, metric: Metric) -> Interval:
    """No end is tighter than every run's, so the mean keeps what they allow for images that the sample lacks."""
    lows, highs = zip(*(run.intervals[metric.key] for run in runs if run.intervals[metric.key]), strict=True)
    return spanning([percentiles(draws, score), (max(lows), min(highs))], metric)


def average(entry: Submission, runs: list[Evaluation], metric: Metric) -> Evaluation:
    """From the runs' evaluations on one part. They share their draws, so the mean has an interval too."""
    first = runs[0]
    metrics = _mean_by_key([run.metrics for run in runs])
    draws = np.mean([unpack_resamples(run.resampled) for run in runs], axis=0)
    score = metrics[metric.key]
    subsets = {name: _mean_by_key([run.subsets[name] for run in runs]) for name in first.subsets}
    return Evaluation(
        submission=entry,
        part=first.part,
        scoring_key=first.scoring_key,
        truth_hash=first.truth_hash,
        scorer_version=first.scorer_version,
        ranking_value=_mean([run.ranking_value for run in runs]),
        metrics=metrics,
        intervals={metric.key: None if score is None else _interval(runs, metric.sign * draws, score, metric)},
        subsets=subsets,
        resampled=pack_resamples(draws),
        resampled_metrics=pack_resamples(np.mean([unpack_resamples(run.resampled_metrics) for run in runs], axis=0)),
        seeds=[run.metrics[metric.key] for run in runs],
    )
