"""Which differences are real. Reports on one part share their draws, so their resampled values pair up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
RESOLUTION = 1e-6  # Draws are stored in 32 bits, so they cannot judge a smaller gap.

type Draws = NDArray[np.float32 | np.float64]  # The draws are the last axis. NaN is undefined.


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float] | None  # 95%. None if too few images decide the metric.

    @property
    def real(self) -> bool:
        """Whether the interval leaves out zero. Otherwise the two are statistically tied."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def can_judge(draws: Draws) -> NDArray[np.bool_]:
    """A metric that rests on two or three images is undefined in many draws, and the rest all look alike."""
    return np.asarray(np.isfinite(draws).mean(axis=-1) >= CONFIDENCE)


def difference(first: float, second: float, first_draws: Draws, second_draws: Draws) -> Difference:
    """The first minus the second. Only the spread of the paired draws counts, so no shift of either changes it."""
    gap = first - second
    if not len(first_draws) or len(first_draws) != len(second_draws):
        return Difference(gap, None)
    paired = np.subtract(first_draws, second_draws, dtype=np.float64)
    if not can_judge(paired):
        return Difference(gap, None)
    defined = paired[~np.isnan(paired)]
    noise = defined - defined.mean()
    margin = max(float(np.quantile(np.abs(noise), CONFIDENCE)), min(abs(gap), RESOLUTION))
    widest = 1.0 if 0 <= min(first, second) <= max(first, second) <= 1 else np.inf  # As far as two shares can differ.
    return Difference(gap, (max(gap - margin, -widest), min(gap + margin, widest)))
