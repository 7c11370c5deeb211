"""Intervals: draw a cohort's images with replacement, the same draws for every submission."""

import numpy as np

from flawboard_eval.comparing import middle
from flawboard_eval.evidence import Cohort, Values, Weights
from flawboard_eval.metrics import Metric

RESAMPLES = 1000
BLOCK = 250  # Draws tallied together: enough to vectorise, few enough to stay in the processor's cache.


def draw(cohort: Cohort, seed: int, block: int, draws: int) -> Weights:
    """One block of draws. Leak groups are drawn whole, since their images are not independent."""
    groups = int(cohort.groups.max()) + 1
    picks = np.random.default_rng([seed, cohort.subset, block]).integers(groups, size=(draws, groups))
    times = np.bincount((picks * draws + np.arange(draws)[:, None]).ravel(), minlength=groups * draws)
    return times.astype(np.uint8).reshape(groups, draws)[cohort.groups]


def centred(values: Values, point: float) -> Values:
    """Shift resampled values so that their mean is the point score.

    Interpolated AP is biased upward under resampling, and unshifted percentiles miss the true value far too often.
    """
    defined = values[~np.isnan(values)]
    return values + (point - defined.mean()) if len(defined) and np.ptp(defined) else values - values + point


def interval(values: Values, point: float, metric: Metric) -> tuple[float, float] | None:
    """The middle 95% of the centred values."""
    ends = middle(values)
    return ends and (min(max(ends[0], metric.lowest), point), max(min(ends[1], metric.highest), point))
