"""Cleveland's robust locally weighted regression, for evenly spaced points."""

import numpy as np
from scipy.ndimage import median_filter

from flawboard_eval.kernels import kernel
from flawboard_workers.baselines.texture.profiles import Values

NO_WEIGHT = 1e-12
LEAST_MISS = 0.01  # Grey levels. Where most points are met exactly, the rest still need a scale to be judged by.


def trend(values: Values, neighbours: int) -> Values:
    """LOWESS from a running median.

    From a plain fit, a wide, strong streak drags the curve off its whole window. Every point there is then
    distrusted, and the streak vanishes into the refit.
    """
    return lowess(values, neighbours, guess=median_filter(values, min(neighbours, len(values)) | 1, mode="mirror"))


def lowess(values: Values, neighbours: int, refits: int = 3, guess: Values | None = None) -> Values:
    """At each point, a line through its nearest `neighbours` with tricube weights.

    Each refit trusts points less the further they lay from the last curve, so the curve passes under a streak.
    The first curve is `guess`, or else a fit that trusts every point.
    """
    values = np.ascontiguousarray(values, np.float64)
    neighbours = min(neighbours, len(values))
    if neighbours < 3:
        return values.copy()
    fitted = _local_lines(values, np.ones(len(values)), neighbours) if guess is None else guess
    for _ in range(refits):
        misses = np.abs(values - fitted)
        limit = 6 * max(float(np.median(misses)), LEAST_MISS)
        fitted = _local_lines(values, (1 - np.minimum(misses / limit, 1) ** 2) ** 2, neighbours)
    return fitted


@kernel
def _local_lines(values: Values, trust: Values, neighbours: int) -> Values:
    fitted, nearness = np.empty(len(values)), np.empty(neighbours)
    last_place = -1
    for point in range(len(values)):
        first = min(max(point - neighbours // 2, 0), len(values) - neighbours)
        place = point - first
        if place != last_place:  # Away from the ends, every window has the same weights.
            radius = max(place, neighbours - 1 - place)
            for index in range(neighbours):
                nearness[index] = (1 - (abs(index - place) / radius) ** 3) ** 3
            last_place = place
        near_values, near_trust = values[first : first + neighbours], trust[first : first + neighbours]
        total = offsets = squares = heights = products = 0.0
        for index in range(neighbours):
            weight, offset = nearness[index] * near_trust[index], float(index - place)
            total += weight
            offsets += weight * offset
            squares += weight * offset * offset
            heights += weight * near_values[index]
            products += weight * offset * near_values[index]
        determinant = total * squares - offsets * offsets
        if determinant > NO_WEIGHT * max(total * squares, NO_WEIGHT):
            fitted[point] = (squares * heights - offsets * products) / determinant
        else:
            fitted[point] = values[point]
    return fitted
