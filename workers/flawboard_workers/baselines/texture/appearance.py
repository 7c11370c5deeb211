"""Tell one direction's classes apart by how their streaks look. The paper's detector gives no class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flawboard_workers.baselines.texture.profiles import Values

FEATURES = 3  # Dark or bright, the logarithm of the strength, and that of the width.
LEAST_SPREAD = 0.2  # A few examples may agree by luck.


@dataclass(frozen=True)
class Appearance:
    """One class's streaks, with a Gaussian for each feature."""

    category: int
    examples: int
    means: list[float]
    spreads: list[float]

    @classmethod
    def of(cls, category: int, features: Values) -> Appearance:
        """`features` is (streaks, FEATURES). Without any, the class is vague enough to suit what no other does."""
        if not len(features):
            return cls(category, 1, [0.0] * FEATURES, [10.0] * FEATURES)
        spreads = np.maximum(features.std(axis=0), LEAST_SPREAD)
        return cls(category, len(features), features.mean(axis=0).tolist(), spreads.tolist())


def class_probabilities(features: Values, classes: Sequence[Appearance]) -> Values:
    """(streaks, classes), by naive Bayes."""
    means = np.array([appearance.means for appearance in classes])
    spreads = np.array([appearance.spreads for appearance in classes])
    priors = np.log([appearance.examples for appearance in classes])
    distances = (features[:, None] - means) / spreads
    logits = priors - (distances**2 / 2 + np.log(spreads)).sum(axis=2)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
