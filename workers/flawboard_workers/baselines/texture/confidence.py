"""OutlierIndex: how likely an outlier is to be a defect, from 0 to 1."""

import math
from dataclasses import dataclass

import numpy as np

from flawboard_workers.baselines.texture.profiles import Values

CALM, SCATTERED, WIDEST = 0.001, 0.06, 0.25  # Variances. Values between 0 and 1 cannot vary by more than a quarter.


@dataclass(frozen=True)
class DispersionCurve:
    steepness: float = 100  # κ
    centre: float = 0.0305  # x
    ceiling: float = 0.9  # γ

    def score(self, variance: float) -> float:
        """0 where one outlier dwarfs every other residual, rising to 1 where outliers are commonplace."""
        if variance < CALM:
            return 0
        if variance <= SCATTERED:
            return self.ceiling * (1 + math.tanh(self.steepness * (variance - self.centre) / 2)) / 2  # A logistic.
        return self.ceiling + (variance - SCATTERED) * (1 - self.ceiling) / (WIDEST - SCATTERED)


def dispersion(residuals: Values) -> float:
    """The variance of the residuals' sizes, once the largest is scaled to 1."""
    sizes = np.abs(residuals)
    return float(np.var(sizes / (sizes.max() or 1)))


def outlier_index(strengths: Values, variance: float, alpha: float, curve: DispersionCurve) -> Values:
    """Half for standing out in a calm profile, half for clearing α. `strengths` are one profile's outliers, in β."""
    rank_weight = np.exp(strengths / strengths.max(initial=alpha) - 1)
    saliency = np.maximum(np.tanh((strengths - alpha) / 2), 0)  # 2·eᵛ / (eᵅ + eᵛ) − 1, which cannot overflow.
    return np.asarray(0.5 * (1 - curve.score(variance)) * rank_weight + 0.5 * saliency)
