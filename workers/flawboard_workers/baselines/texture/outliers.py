"""From residuals to separate outliers: their scale, nearby non-maximum suppression (NNMS) and their extents."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel
from flawboard_workers.baselines.texture.profiles import Values

LEAST_MEAN_RESIDUAL = 0.05  # Grey levels. Without a floor, rounding would make outliers in a blank frame.


def in_mean_residuals(residuals: Values) -> Values:
    """Residuals as multiples of their mean size, β. An outlier is one whose size is then above α."""
    return residuals / max(float(np.abs(residuals).mean()), LEAST_MEAN_RESIDUAL)


@kernel
def extents(residuals: Values, peaks: NDArray[np.intp]) -> Values:
    """(peaks, 2) the fractional indices, before and after each peak, at which it has fallen to half its height."""
    edges = np.empty((len(peaks), 2))
    for index, peak in enumerate(peaks):
        for side, step in enumerate((-1, 1)):
            inner = peak
            while 0 <= inner + step < len(residuals) and residuals[inner + step] / residuals[peak] > 0.5:
                inner += step
            edges[index, side] = inner
            if 0 <= inner + step < len(residuals):
                fall = residuals[inner] - residuals[inner + step]
                edges[index, side] += step * (residuals[inner] - residuals[peak] / 2) / fall
    return edges


@kernel
def suppress_nearby(peaks: NDArray[np.intp], edges: Values, length: int, radius: int) -> NDArray[np.bool_]:
    """Which of `peaks`, given strongest first, neither span a stronger one nor lie within `radius` of its edges."""
    near, summits = np.zeros(length, np.bool_), np.zeros(length, np.bool_)
    kept = np.zeros(len(peaks), np.bool_)
    for index, peak in enumerate(peaks):
        first, last = int(np.ceil(edges[index, 0])), int(edges[index, 1])
        if not (near[peak] or summits[first : last + 1].any()):
            kept[index] = summits[peak] = True
            near[max(first - radius, 0) : last + radius + 1] = True
    return kept
