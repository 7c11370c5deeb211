"""Draw a cohort's images with replacement, the same draws for every submission."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.scoring.evidence import Cohort, Values, Weights

RESAMPLES = 1000
BLOCK = 250  # Draws tallied together: enough to vectorise, few enough to stay in the processor's cache.


def draw(cohort: Cohort, seed: int, block: int, draws: int) -> Weights:
    """One block of draws. Leak groups are drawn whole, since their images are not independent."""
    groups = int(cohort.groups.max()) + 1
    picks = stable_integers([seed, cohort.subset, block], groups, draws * groups).reshape(draws, groups)
    times = np.bincount((picks * draws + np.arange(draws)[:, None]).ravel(), minlength=groups * draws)
    return times.astype(np.uint8).reshape(groups, draws)[cohort.groups]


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


def centred(values: Values, point: float) -> Values:
    """Shift resampled values so that their mean is the point score.

    Interpolated AP is biased upward under resampling, and unshifted percentiles miss the true value far too often.
    """
    defined = values[~np.isnan(values)]
    return values + (point - defined.mean()) if len(defined) and np.ptp(defined) else values - values + point
