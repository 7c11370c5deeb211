"""Figures of a ranking: items with scores, each some positive and some negative, under a sweep of the threshold.

Images, predictions and pixels are all ranked by this one sweep. Equal scores pass the threshold together.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel
from flawboard_eval.scoring.breakdowns import Curve, CurveKind
from flawboard_eval.scoring.evidence import Values, Weights, ratio

CURVE_POINTS = 200

type Counts = NDArray[np.int32] | NDArray[np.float64]


@kernel
def pool(weights: Weights, image: NDArray[np.int32], group: NDArray[np.int64], groups: int) -> NDArray[np.int32]:
    """(groups, draws): the total weight of each group's items. An item weighs what its image does."""
    totals = np.zeros((groups, weights.shape[1]), np.int32)
    for item in range(len(image)):
        into, source = group[item], image[item]
        for draw in range(weights.shape[1]):
            totals[into, draw] += weights[source, draw]
    return totals


@kernel
def items_within(image: NDArray[np.int32], position: NDArray[np.int32]) -> NDArray[np.int32]:
    """The items on those images whose position in a slice is not -1."""
    items = np.empty(len(image) + 1, np.int32)
    count = 0
    for item in range(len(image)):
        items[count] = item
        count += position[image[item]] >= 0
    return items[:count].copy()


@dataclass(frozen=True)
class Ranked:
    """Items by falling score. A run of steps that holds no positive is merged, which changes no figure."""

    thresholds: NDArray[np.float64]  # (steps,) the lowest score in each step
    step: NDArray[np.int64]  # (n,)
    image: NDArray[np.int32]  # (n,)
    positive: NDArray[np.bool_]  # (n,)

    @classmethod
    def of(cls, score: NDArray[np.float64], image: NDArray[np.int32], positive: NDArray[np.bool_]) -> Ranked:
        """The items must already be in order of falling score."""
        if not len(score):
            return cls(score, np.zeros(0, np.int64), image, positive)
        starts = np.flatnonzero(np.append(True, score[1:] != score[:-1]))
        telling = np.logical_or.reduceat(positive, starts)
        starts = starts[np.append(True, telling[1:] | telling[:-1])]
        lengths = np.diff(starts, append=len(score))
        return cls(score[starts + lengths - 1], np.repeat(np.arange(len(starts)), lengths), image, positive)

    @classmethod
    def of_images(cls, score: NDArray[np.float64], defective: NDArray[np.bool_]) -> Ranked:
        order = np.argsort(-score, kind="stable").astype(np.int32)
        return cls.of(score[order], order, defective[order])

    def only(self, position: NDArray[np.int32]) -> Ranked:
        """The items of a slice. `position` gives each image's place in it, or -1."""
        items = items_within(self.image, position)
        return Ranked.of(self.thresholds[self.step[items]], position[self.image[items]], self.positive[items])

    def sweep(self, weights: Weights, positives: Values | None = None, escape_target: float = 0.0) -> Sweep:
        steps = len(self.thresholds)
        both = pool(weights, self.image, self.step + steps * self.positive, 2 * steps)
        return sweep(both[steps:], both[:steps], positives, escape_target)


@dataclass(frozen=True)
class Sweep:
    found: Counts  # (steps, draws) positives in each step
    alarms: Counts  # (steps, draws) negatives in each step
    positives: Values
    negatives: Values
    auroc: Values
    average_precision: Values
    best_f1: Values
    best_precision: Values
    best_recall: Values
    best_step: NDArray[np.int64]  # -1 where nothing is found.
    overkill_at_escape: Values

    def roc(self, name: str, thresholds: NDArray[np.float64] | None = None) -> Curve:
        """The first draw's ROC curve, thinned evenly along its length."""
        x = ratio(np.append(0, np.cumsum(self.alarms[:, 0])), self.negatives[0])
        y = ratio(np.append(0, np.cumsum(self.found[:, 0])), self.positives[0])
        # The last tenth of the defects is where a line is run, so each tenth of a per cent there has its exact point.
        wanted = (
            np.searchsorted(x + y, np.linspace(0, 2, CURVE_POINTS)),
            np.searchsorted(y, np.arange(900, 1001) / 1000),
        )
        kept = np.unique(np.concatenate([*wanted, [len(x)]]).clip(0, len(x) - 1))
        threshold = UNSET if thresholds is None else _finite(np.append(np.inf, thresholds)[kept])
        return Curve(kind=CurveKind.ROC, name=name, x=_finite(x[kept]), y=_finite(y[kept]), threshold=threshold)


def _finite(values: Values) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]


def defects_to_catch(positives: Values | float, escape_target: float) -> Values:
    """The fewest that keep the escapes within the target."""
    return np.asarray(positives - np.floor(positives * escape_target + 1e-9))


def sweep(found: Counts, alarms: Counts, positives: Values | None = None, escape_target: float = 0.0) -> Sweep:
    """`positives` is their total, where some are in no step because they were never predicted."""
    positives = found.sum(axis=0, dtype=np.float64) if positives is None else positives.astype(np.float64)
    negatives = alarms.sum(axis=0, dtype=np.float64)
    enough = defects_to_catch(positives, escape_target)
    above, precisions, f1, right, wrong, step, overkill = _sweep(found, alarms, positives, enough)
    defined = np.where(positives > 0, 1.0, np.nan)
    return Sweep(
        found,
        alarms,
        positives,
        negatives,
        auroc=ratio(above, positives * negatives),
        average_precision=ratio(precisions, positives),
        best_f1=f1 * defined,
        best_precision=ratio(right, right + wrong),
        best_recall=ratio(right, positives),
        best_step=step.astype(np.int64),
        overkill_at_escape=ratio(overkill, negatives) * defined,
    )


@kernel
def _sweep(found: Counts, alarms: Counts, positives: Values, enough: Values) -> Values:
    draws = len(positives)
    out = np.zeros((7, draws))
    above, precisions, best, best_right, best_wrong = out[0], out[1], out[2], out[3], out[4]
    best_step, overkill = out[5], out[6]
    best_step[:] = -1
    right, wrong = np.zeros(draws), np.zeros(draws)
    for step in range(len(found)):
        for draw in range(draws):
            hits, misses = found[step, draw], alarms[step, draw]
            above[draw] += misses * (right[draw] + hits / 2)
            overkill[draw] += misses if right[draw] < enough[draw] else 0
            right[draw] += hits
            wrong[draw] += misses
            if hits:
                precisions[draw] += hits * right[draw] / (right[draw] + wrong[draw])
                f1 = 2 * right[draw] / (right[draw] + wrong[draw] + positives[draw])
                if f1 > best[draw]:
                    best[draw], best_right[draw], best_wrong[draw], best_step[draw] = f1, right[draw], wrong[draw], step
    return out
