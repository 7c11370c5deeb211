"""The 95% interval of one score: percentiles of its resamples, held to what so few images can show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

TAIL = 0.025

type Interval = tuple[float, float]


class Scale(Protocol):
    """What an interval needs to know of its metric."""

    @property
    def lowest(self) -> float: ...

    @property
    def highest(self) -> float: ...

    @property
    def is_rate(self) -> bool: ...

    @property
    def chooses_threshold(self) -> bool: ...


@dataclass(frozen=True)
class SampleSize:
    """How much a score rests on."""

    cases: float  # What a rate is a share of, such as defects or good images.
    independent: float  # Fewer than that where cases share an image or a leak group.

    @classmethod
    def of(cls, cases: NDArray[np.generic], groups: NDArray[np.int64]) -> SampleSize:
        """Kish's effective size, taking the cases of one group to succeed or fail together."""
        by_group = np.bincount(groups, cases.astype(np.float64))
        total = float(by_group.sum())
        return cls(total, total**2 / float(by_group @ by_group) if total else 0.0)

    @classmethod
    def of_mean(cls, sizes: Sequence[SampleSize]) -> SampleSize:
        """The one sample that varies as much as the plain mean over these does."""
        sizes = [size for size in sizes if size.cases] or [cls(1, 1)]
        cases = len(sizes) ** 2 / sum(1 / size.cases for size in sizes)
        return cls(cases, len(sizes) ** 2 / sum(1 / size.independent for size in sizes))


def clopper_pearson(share: float, cases: float) -> Interval:
    """The exact binomial interval."""
    from scipy.special import betaincinv  # Slow to import, and scores without intervals do not need it.

    hits = share * cases
    misses = (1 - share) * cases
    low = betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1.0
    return float(low), float(high)


def percentiles(draws: NDArray[np.float64], score: float) -> Interval:
    """The middle 95% of the centred draws that are defined, stretched to hold the score."""
    rising = np.sort(draws[~np.isnan(draws)])
    if not len(rising):
        return score, score
    return min(_quantile(rising, TAIL), score), max(_quantile(rising, 1 - TAIL), score)


def _quantile(rising: NDArray[np.float64], share: float) -> float:
    """As numpy's, which takes many times as long on so few values. A sliced report needs thousands."""
    index, fraction = divmod(share * (len(rising) - 1), 1)
    below = rising.item(int(index))
    return float(below + fraction * (rising.item(int(index) + 1) - below) if fraction else below)


def spanning(intervals: Sequence[Interval], metric: Scale) -> Interval:
    """The interval that holds all of these, within the metric's range."""
    lows, highs = zip(*intervals, strict=True)
    return max(min(lows), metric.lowest), min(max(highs), metric.highest)


def interval(draws: NDArray[np.float64], score: float, metric: Scale, size: SampleSize) -> Interval:
    """A resample cannot show what the sample lacks: no escape in 27 images is no escape in every draw."""
    resampled = percentiles(draws, score)
    if not math.isfinite(metric.highest - metric.lowest):
        return resampled
    candidates = [resampled, _allowing_for_unseen(resampled, score, metric, size)]
    if metric.is_rate:
        exact = clopper_pearson(score, size.cases)
        if size.independent == size.cases and not metric.chooses_threshold:
            return exact
        candidates.append(exact)
    return spanning(candidates, metric)


def _allowing_for_unseen(resampled: Interval, score: float, metric: Scale, size: SampleSize) -> Interval:
    """A kind of image on which the model does quite otherwise may be missing from the sample by luck."""
    unseen = 1 - TAIL ** (1 / size.independent)  # The largest share that such images may have.
    if resampled[0] == resampled[1]:
        return score - unseen * (score - metric.lowest), score + unseen * (metric.highest - score)
    # No score is surer to be high than a perfect one would be, or surer to be low than the worst.
    reach = unseen * (metric.highest - metric.lowest)
    return min(score, metric.highest - reach), max(score, metric.lowest + reach)
