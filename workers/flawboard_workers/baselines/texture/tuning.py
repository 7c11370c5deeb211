"""Tuning one direction's outlier scaling factor, α, on a few labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_workers.baselines.data.windows import corners_of, ious
from flawboard_workers.baselines.texture.detector import LEAST_ALPHA, Candidates
from flawboard_workers.baselines.texture.profiles import Values

GREATEST_ALPHA = 20.0
# The paper's T, N and θ, for which it gives no values.
MOST_ROUNDS = 300
PATIENCE = 40
LEAST_GAIN = 1e-3


@dataclass(frozen=True)
class Evidence:
    """Every candidate in the labelled frames."""

    strengths: Values  # (n,)
    correct: NDArray[np.bool_]  # (n,)
    labelled: int  # Streaks there are to find.

    def errors(self, alpha: float) -> tuple[float, float]:
        """False alarms and misses, as shares of detections plus labels. Together they make 1 − F1."""
        found = self.correct[self.strengths > alpha]
        hits = int(found.sum())
        total = len(found) + self.labelled
        return (len(found) - hits) / total, (self.labelled - hits) / total


@dataclass(frozen=True)
class Gains:
    present: float = 0.1  # K1
    accumulated: float = 0.1  # K2
    change: float = 0.1  # K3


@dataclass(frozen=True)
class Tuning:
    alpha: float
    losses: list[float]  # 1 − F1 in each round.


def gather_evidence(frames: Sequence[tuple[Candidates, Values]], least_iou: float) -> Evidence:
    """Match each frame's candidates to its (n, 4) labelled boxes. Going strongest first makes that hold for every α."""
    strengths, correct = [], []
    for candidates, boxes in frames:
        hits = np.zeros(len(candidates.boxes), bool)
        overlaps = ious(corners_of(candidates.boxes), corners_of(boxes))
        for index in np.flatnonzero((overlaps >= least_iou).any(axis=1)):
            best = overlaps[index].argmax()
            if overlaps[index, best] >= least_iou:
                hits[index] = True
                overlaps[:, best] = -1
        strengths += candidates.strengths.tolist()
        correct += hits.tolist()
    return Evidence(np.array(strengths), np.array(correct, bool), sum(len(boxes) for _, boxes in frames))


def tune_alpha(evidence: Evidence, start: float, gains: Gains) -> Tuning:
    """Steer α by feedback, up on false alarms and down on misses, and keep the value that did best."""
    if not evidence.correct.any():  # Every α is equally wrong.
        return Tuning(start, [])
    alpha = start
    accumulated = previous = 0.0
    stalled = 0
    tried: list[float] = []
    losses: list[float] = []
    while len(tried) < MOST_ROUNDS and stalled < PATIENCE:
        false_alarms, misses = evidence.errors(alpha)
        stalled = 0 if false_alarms + misses < min(losses, default=1) - LEAST_GAIN else stalled + 1
        tried.append(alpha)
        losses.append(false_alarms + misses)
        error = false_alarms - misses
        accumulated += error
        alpha += gains.present * error + gains.accumulated * accumulated + gains.change * (error - previous)
        alpha = min(max(alpha, LEAST_ALPHA), GREATEST_ALPHA)
        previous = error
    least = min(losses)
    best = sorted(value for value, loss in zip(tried, losses, strict=True) if loss <= least + 1e-12)
    return Tuning(best[len(best) // 2], losses)  # Few labels leave many ties, and the middle one is the safest.
