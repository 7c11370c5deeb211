"""Draw a cohort's images with replacement, the same draws for every submission."""

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
BLOCK = 250  # Draws tallied together: enough to vectorise, few enough to stay in the processor's cache.


def draw(groups: NDArray[np.int64], seed: list[int], draws: int) -> NDArray[np.uint8]:
    """(images, draws): how often each image is drawn.

    `groups` holds each image's leak group, numbered from 0. Those are drawn whole, as their images are not independent.
    """
    group_count = int(groups.max()) + 1
    picks = stable_integers(seed, group_count, draws * group_count).reshape(draws, group_count)
    cells = picks * draws + np.arange(draws)[:, None]
    times = np.bincount(cells.ravel(), minlength=group_count * draws)
    return times.astype(np.uint8).reshape(group_count, draws)[groups]


def stable_integers(seed: list[int], bound: int, count: int) -> NDArray[np.int64]:
    """Uniform integers below `bound`, the same under every release of numpy.

    Entries that were scored years apart are compared draw by draw. numpy promises that PCG64's raw bits never
    change, but not what `Generator.integers` makes of them, so that step (Lemire's method) is spelt out here.
    """
    bits = np.random.PCG64(seed)
    biased_below = (1 << 32) % bound
    picks = np.empty(0, np.int64)
    while len(picks) < count:
        words = bits.random_raw((count - len(picks) + 1) // 2).astype("<u8", copy=False).view("<u4")
        products = words * np.uint64(bound)
        unbiased = products[products.astype(np.uint32) >= biased_below]
        picks = np.append(picks, (unbiased >> 32).view(np.int64))
    return picks[:count]


def centred(values: NDArray[np.float64], point: float) -> NDArray[np.float64]:
    """Shift resampled values so that their mean is the point score.

    Interpolated AP is biased upward under resampling, and unshifted percentiles miss the true value far too often.
    """
    defined = values[~np.isnan(values)]
    if not np.count_nonzero(defined != defined[:1]):
        return values - values + point
    return values + (point - float(defined.sum()) / len(defined))
