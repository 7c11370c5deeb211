"""The metrics of one class for each image."""

import math
import sys

from flawboard_eval.scoring.metrics import Metric, rate

LEAST_PROBABILITY = sys.float_info.epsilon  # Log loss takes a smaller one as this, as scikit-learn does.

METRICS = (
    Metric(
        "balanced_accuracy",
        "Balanced accuracy",
        "Share of a class's images that are given that class, averaged over the classes. A rare class counts as much "
        "as a common one.",
    ),
    Metric(
        "accuracy",
        "Accuracy",
        "Share of all images that are given the right class. Where one class is common, always naming it scores well.",
        is_rate=True,
    ),
    Metric("macro_f1", "Macro F1", "Harmonic mean of each class's precision and recall, averaged over the classes."),
    Metric(
        "log_loss",
        "Log loss",
        "Minus the logarithm of the probability given to the right class, averaged over the images. "
        "It needs probabilities.",
        higher_is_better=False,
        highest=-math.log(LEAST_PROBABILITY),
    ),
    Metric(
        "macro_auroc",
        "Macro AUROC",
        "The chance that a class is given a higher probability on one of its own images than on another, averaged "
        "over the classes. It needs probabilities.",
        chance=0.5,
    ),
    rate("escape_rate", "Escape rate", "Share of defective images that are called good.", higher_is_better=False),
    rate("overkill_rate", "Overkill rate", "Share of good images that are called defective.", higher_is_better=False),
)
