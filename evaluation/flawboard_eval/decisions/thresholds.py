"""One threshold for the whole line. A unit is rejected when its score is at the threshold or above it."""

import decimal
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.decisions.line import Line
from flawboard_eval.decisions.report import OperatingPoint
from flawboard_eval.decisions.units import Scores, Units

STOPS = 40  # Of a slider, among the defective units' scores, and as many among the good ones'.


@dataclass(frozen=True)
class _Sweep:
    """What each of some thresholds would do."""

    escape_rate: NDArray[np.float64]
    false_alarm_rate: NDArray[np.float64]
    escape_loss: NDArray[np.float64]  # The mean cost of escapes, over the defective units.

    @classmethod
    def of(cls, units: Units, scores: Scores, thresholds: NDArray[np.float64]) -> _Sweep:
        order = np.argsort(scores)
        passed = np.searchsorted(scores[order], thresholds)

        def among_passed(values: NDArray[np.float64] | NDArray[np.bool_]) -> NDArray[np.float64]:
            return np.append(0.0, np.cumsum(values[order]))[passed]

        defective, good = int(units.defective.sum()), int((~units.defective).sum())
        return cls(
            among_passed(units.defective) / defective,
            (good - among_passed(~units.defective)) / good,
            among_passed(units.escape_cost) / defective,
        )


def choose_threshold(units: Units, scores: Scores, line: Line) -> float:
    """The cheapest that keeps these units' escapes within the line's limit, or as near to it as the entry gets."""
    levels = _levels(scores)
    if not len(levels):
        return 0.0
    sweep = _Sweep.of(units, scores, levels)
    share = line.defect_share
    cost = share * sweep.escape_loss + (1 - share) * line.false_alarm_cost * sweep.false_alarm_rate
    allowed = sweep.escape_rate <= max(line.max_escape_rate, sweep.escape_rate.min())
    return _just_under(levels, int(np.where(allowed, cost, np.inf).argmin()))


def operating_points(units: Units, scores: Scores, present: float) -> list[OperatingPoint]:
    """A choice of thresholds, rising, with the present one among them."""
    levels = _levels(scores)
    stops = {present}
    for kind in (units.defective, ~units.defective):
        rising = np.sort(scores[kind & np.isfinite(scores)])
        spread = rising[np.linspace(0, len(rising) - 1, min(len(rising), STOPS)).round().astype(np.int64)]
        stops |= {_just_under(levels, level) for level in np.searchsorted(levels, spread).tolist()}
    thresholds = np.array(sorted(stops))
    sweep = _Sweep.of(units, scores, thresholds)
    rows = np.stack([thresholds, sweep.escape_rate, sweep.false_alarm_rate, sweep.escape_loss], axis=1)
    return [OperatingPoint(*row) for row in rows.tolist()]


def _levels(scores: Scores) -> NDArray[np.float64]:
    return np.unique(scores[np.isfinite(scores)])


def _just_under(levels: NDArray[np.float64], level: int) -> float:
    """A short number midway to the next lower score. At the score itself, it would hug one image by luck."""
    high = float(levels[level])
    if level == 0:
        return float(decimal.Context(prec=3, rounding=decimal.ROUND_FLOOR).create_decimal(repr(high)))
    low = float(levels[level - 1])
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    shortened = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((number for number in shortened if abs(number - middle) <= reach and low < number <= high), high)
