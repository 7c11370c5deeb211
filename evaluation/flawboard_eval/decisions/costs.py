"""What an entry's mistakes are expected to cost on the line, and how sure that is.

A resample cannot show an escape that the sample lacks, and rare escapes are often most of the cost. So each draw gives
the leak groups random weights, as the Bayesian bootstrap does, and adds one unseen group of each kind, which is at its
worst in half of the draws and at its best in the others. For a plain rate, that is the mid-p binomial interval.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.intervals import TAIL, Interval
from flawboard_eval.decisions.line import Line
from flawboard_eval.decisions.units import Chosen, Units

DRAWS = 10_000
BLOCK = 1_000


@dataclass(frozen=True)
class Cost:
    """For each unit that the line inspects."""

    value: float
    draws: NDArray[np.float64]

    def interval(self, tail: float = TAIL) -> Interval:
        low, high = np.quantile(self.draws, [tail, 1 - tail]).tolist()
        return min(low, self.value), max(high, self.value)


def losses(units: Units, line: Line, rejected: Chosen) -> NDArray[np.float64]:
    """(units,) what the mistake on each one costs."""
    return np.where(rejected, line.false_alarm_cost * ~units.defective, units.escape_cost)


def weights_on_line(units: Units, line: Line) -> NDArray[np.float64]:
    """(units,) the share of the line's output that each stands for. A test set holds far more defects than a line."""
    defective = int(units.defective.sum())
    return np.where(units.defective, line.defect_share / defective, (1 - line.defect_share) / (len(units) - defective))


def expected_cost(units: Units, line: Line, rejected: Chosen) -> Cost:
    return _estimate(units, line, losses(units, line, rejected), best_case=0)


def cost_difference(units: Units, line: Line, first: Chosen, second: Chosen) -> Cost:
    """The first entry's minus the second's, paired unit by unit."""
    return _estimate(units, line, losses(units, line, first) - losses(units, line, second), best_case=-1)


def _estimate(units: Units, line: Line, loss: NDArray[np.float64], best_case: int) -> Cost:
    """An unseen group's loss is either the highest that there can be, or `best_case` times that."""
    kinds = np.stack([units.defective, ~units.defective])
    by_group = np.stack([np.bincount(units.group, column) for column in (*kinds, *(kinds * loss))], axis=1)
    # Groups that are alike share one weight, so the work does not grow with the images.
    patterns, repeats = np.unique(by_group, axis=0, return_counts=True)
    rng = np.random.default_rng(0)
    blocks = [rng.standard_gamma(repeats, (BLOCK, len(repeats))) @ patterns for _ in range(DRAWS // BLOCK)]
    sizes, totals = np.hsplit(np.vstack(blocks), 2)  # (draws, 2) each: the defective, and the good

    usual_size = [size.cases / size.independent for size in map(units.sample_size, kinds)]
    unseen_size = rng.standard_exponential((DRAWS, 2)) * usual_size
    unseen_loss = rng.choice([best_case, 1], (DRAWS, 2)) * [line.highest_escape_cost, line.false_alarm_cost]
    means = (totals + unseen_size * unseen_loss) / (sizes + unseen_size)
    return Cost(float(loss @ weights_on_line(units, line)), means @ [line.defect_share, 1 - line.defect_share])
