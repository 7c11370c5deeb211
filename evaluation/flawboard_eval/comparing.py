"""Which differences are real. Two reports on one part share their draws, so their resampled values pair up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None  # 95%

    @property
    def real(self) -> bool:
        """Whether the interval leaves out zero. Otherwise the two are statistically tied."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def middle(draws: NDArray[Any]) -> tuple[float, float] | None:
    """The ends of the middle 95% of the draws that are defined."""
    rising = np.sort(draws[~np.isnan(draws)])
    if not len(rising):
        return None
    low, high = np.interp(np.array([0.025, 0.975]) * (len(rising) - 1), np.arange(len(rising)), rising).tolist()
    return low, high


def difference(first: float, second: float, first_draws: NDArray[Any], second_draws: NDArray[Any]) -> Difference:
    """The first minus the second."""
    if len(first_draws) != len(second_draws) or not (ends := middle(first_draws - second_draws)):
        return Difference(first - second, None)
    low, high = ends
    # The draws were shifted, which can carry an end further than two shares can be apart.
    most = 1.0 if 0 <= min(first, second) <= max(first, second) <= 1 else np.inf
    return Difference(first - second, (max(low, -most), min(high, most)))


def rank_ranges(draws: NDArray[Any]) -> NDArray[np.int64]:
    """For (teams, draws) of merit, (teams, 2): the best and worst rank in the middle 95% of the draws.

    Where teams are level in a draw, each could have any of their places.
    """
    draws = draws[:, ~np.isnan(draws).all(axis=0)]
    if not draws.size:
        return np.tile([1, len(draws)], (len(draws), 1))
    losses = np.nan_to_num(-draws.T, nan=np.inf)
    ranks = np.empty((2, *losses.shape), np.int32)
    for at, (loss, order) in enumerate(zip(losses, np.argsort(losses, axis=1), strict=True)):
        rising = loss[order]
        ranks[0, at, order], ranks[1, at, order] = rising.searchsorted(rising) + 1, rising.searchsorted(rising, "right")
    best = np.quantile(ranks[0], 0.025, axis=0, method="lower")
    return np.stack([best, np.quantile(ranks[1], 0.975, axis=0, method="higher")], axis=1).astype(np.int64)
