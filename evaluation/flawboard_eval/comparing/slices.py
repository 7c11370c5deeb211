"""Which slices really stand out, allowing for how many were looked at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.differences import CONFIDENCE, RESOLUTION, Difference, Draws, can_judge, difference
from flawboard_eval.comparing.intervals import TAIL, Interval, Scale, spanning

FEWEST_CASES = 5  # Independent ones. Resamples of fewer say too little about their spread.


@dataclass(frozen=True)
class Estimate:
    """One metric on some images."""

    score: float  # NaN is undefined.
    draws: Draws  # Centred on the score. Draw i is the same for every slice of a part.
    cases: float  # The independent ones that it rests on.

    @property
    def can_be_judged(self) -> bool:
        has_draws = len(self.draws) > 1 and bool(can_judge(self.draws))
        return math.isfinite(self.score) and self.cases >= FEWEST_CASES and has_draws

    @property
    def noise(self) -> NDArray[np.float64]:
        return np.nan_to_num(self.draws.astype(np.float64) - self.score)


@dataclass(frozen=True)
class Contrast:
    """A difference, and how easily luck gives one as large."""

    difference: Difference
    chance: float | None  # Of so large a one in this direction. None where too few images decide it.


def _chance(gap: float, spread: float, cases: float) -> float:
    from scipy.special import stdtr  # Slow to import, and scores without intervals do not need it.

    return float(stdtr(cases - 1, -abs(gap) / max(spread, RESOLUTION)))


def against_the_others(slices: Sequence[Estimate], whole: Estimate) -> list[Contrast | None]:
    """Each slice of one column minus the mean of the others, weighted by their cases. None where it is undefined.

    Many metrics run high or low on few images. The other slices share that bias if they are as small, and the whole
    has none of it, so only as much of a gap counts as both of them show. And a few images that happen to agree vary
    too little in their resamples, so the spread is at least what the whole's implies for a slice of that size.
    """
    defined = [estimate for estimate in slices if math.isfinite(estimate.score)]
    cases = sum(estimate.cases for estimate in defined)
    scores = sum(estimate.cases * estimate.score for estimate in defined)
    noise = sum(estimate.cases * estimate.noise for estimate in defined)
    contrasts: list[Contrast | None] = []
    for own in slices:
        rest = cases - own.cases
        if not math.isfinite(own.score) or len(defined) < 2:
            contrasts.append(None)
            continue
        others = (scores - own.cases * own.score) / rest
        if not (own.can_be_judged and whole.can_be_judged and rest >= FEWEST_CASES):
            contrasts.append(Contrast(Difference(own.score - others, None), None))
            continue
        others_noise = (noise - own.cases * own.noise) / rest
        paired = difference(own.score, others, own.draws, others + others_noise)
        from_whole = (own.score - whole.score) * cases / rest
        gap = min(abs(paired.value), abs(from_whole)) if paired.value * from_whole > 0 else 0.0
        implied = whole.noise.std() * math.sqrt(whole.cases * (1 / own.cases + 1 / rest))
        spread = max((own.noise - others_noise).std(), implied)
        contrasts.append(Contrast(paired, _chance(gap, spread, min(own.cases, rest))))
    return contrasts


def between_entries(slices: tuple[Estimate, Estimate], wholes: tuple[Estimate, Estimate]) -> Contrast:
    """One slice under two entries: the first minus the second."""
    first, second = slices
    if not all(estimate.can_be_judged for estimate in (*slices, *wholes)):
        return Contrast(Difference(first.score - second.score, None), None)
    paired = difference(first.score, second.score, first.draws, second.draws)
    cases = min(first.cases, second.cases)
    implied = (wholes[0].noise - wholes[1].noise).std() * math.sqrt(min(whole.cases for whole in wholes) / cases)
    spread = max((first.noise - second.noise).std(), implied)
    return Contrast(paired, _chance(paired.value, spread, cases))


def beyond_luck(contrasts: Sequence[Contrast | None], directions: int) -> list[bool]:
    """Bonferroni's rule: if none of the differences is real, at most one set in twenty has any of them marked.

    `directions` is 1 where only a worse score is looked for, and 2 where either sign is.
    """
    chances = [contrast.chance if contrast else None for contrast in contrasts]
    tests = directions * sum(chance is not None for chance in chances)
    return [chance is not None and chance * tests < 1 - CONFIDENCE for chance in chances]


def interval_of_worst(scores: Sequence[float], intervals: Sequence[Interval], sign: int, metric: Scale) -> Interval:
    """For the worst true score among slices. `sign` turns a score into one of which more is better.

    The worst of several is partly bad luck, so the truth is likelier to be better than it. On that side, each
    slice's interval is widened until they all hold at once.
    """
    from scipy.special import ndtri

    widening = float(ndtri(TAIL / len(scores)) / ndtri(TAIL))
    signed = np.sort(sign * np.array(intervals), axis=1)
    middles = sign * np.array(scores)
    ends = sign * signed[:, 0].min(), sign * (middles + widening * (signed[:, 1] - middles)).min()
    return spanning([(float(min(ends)), float(max(ends)))], metric)
