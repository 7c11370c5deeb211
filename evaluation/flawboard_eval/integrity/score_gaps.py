"""Entries whose public score is better than their private one by more than chance explains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist, median

FALSE_ALARMS = 0.01  # The chance that any entry of an honest board is listed.
FEWEST_FOR_USUAL = 5  # Entries, from which their median says how much easier one part is.
INTERVAL_ERRORS = NormalDist().inv_cdf(0.975)  # From a score to an end of its interval.


@dataclass(frozen=True)
class Estimate:
    """A score of which more is better, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Gap:
    entry: int
    size: float
    usual: float
    standard_errors: float  # By which `size` exceeds `usual`.


def find_gaps(public: Mapping[int, Estimate], private: Mapping[int, Estimate]) -> list[Gap]:
    """Both go by the entry's id, and hold one entry of each team."""
    sizes = {id: public[id].value - private[id].value for id in public if id in private}
    if not sizes:
        return []
    usual = median(sizes.values()) if len(sizes) >= FEWEST_FOR_USUAL else 0.0
    needed = NormalDist().inv_cdf(1 - FALSE_ALARMS / len(sizes))
    gaps = []
    for id, size in sizes.items():
        error = math.hypot(public[id].value - public[id].low, private[id].high - private[id].value) / INTERVAL_ERRORS
        if error > 0 and size > 0 and size - usual > needed * error:
            gaps.append(Gap(id, size, usual, (size - usual) / error))
    return gaps
