"""Ranking by several metrics at once: rank the teams on each, and take the mean of each team's ranks."""

import numpy as np
from numpy.typing import NDArray


def shared_ranks(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """1 for the highest value. Equal values share the mean of their ranks."""
    order = np.argsort(-values)
    rising = -values[order]
    ranks = np.empty(len(values))
    ranks[order] = (np.searchsorted(rising, rising, "left") + np.searchsorted(rising, rising, "right") + 1) / 2
    return ranks


def ranks_by_column(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """`values` is (teams, columns), and each column is ranked alone."""
    return np.array([shared_ranks(column) for column in np.ascontiguousarray(values.T)]).T


def mean_ranks(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """`values` is (teams, metrics), signed so that more is better. An undefined value is -inf, and so comes last."""
    return np.asarray(ranks_by_column(values).mean(axis=1))
