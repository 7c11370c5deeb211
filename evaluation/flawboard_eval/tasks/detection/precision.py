"""COCO's interpolated average precision, for many weightings of the images at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel
from flawboard_eval.scoring.evidence import Values, Weights
from flawboard_eval.scoring.ranking import items_within

RECALL_POINTS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Outcomes:
    """The predictions that bear on AP in one range of size: by class, then by falling score."""

    class_start: NDArray[np.int64]  # (classes + 1,)
    image: NDArray[np.int32]  # (n,)
    hits: NDArray[np.uint32]  # (n,) bit t: matched at IoU threshold t
    alarms: NDArray[np.uint32]  # (n,)

    @classmethod
    def of(
        cls,
        class_start: NDArray[np.int64],
        order: NDArray[np.int32],
        image: NDArray[np.int32],
        hits: NDArray[np.uint32],
        alarms: NDArray[np.uint32],
    ) -> Outcomes:
        """`order` lists the rows of the other three by class, and then by falling score."""
        return cls(*_bearing(class_start, order, image, hits, alarms))

    def only(self, position: NDArray[np.int32]) -> Outcomes:
        """Those of a slice. `position` gives each image's place in it, or -1."""
        rows = items_within(self.image, position)
        class_start = np.searchsorted(rows, self.class_start)
        order = np.arange(len(rows), dtype=np.int32)
        return Outcomes.of(class_start, order, position[self.image[rows]], self.hits[rows], self.alarms[rows])

    def averages(self, weights: Weights, truths: Values, levels: int) -> tuple[Values, Values]:
        """Precision averaged over recall, and the recall reached: (classes, levels, draws), NaN without truths."""
        return _averages(self.class_start, self.image, self.hits, self.alarms, weights, truths, levels)

    def curve(self, category: int, truths: int) -> list[float]:
        """One class's interpolated precision at each recall point, at the operating IoU."""
        rows = slice(self.class_start[category], self.class_start[category + 1])
        hit = (self.hits[rows] & 1).astype(bool)
        seen = np.cumsum((self.hits[rows] | self.alarms[rows]) & 1)[hit]
        right = np.arange(1, len(seen) + 1)
        envelope = np.append(np.maximum.accumulate((right / seen)[::-1])[::-1], 0)
        return list(envelope[np.searchsorted(right / truths, RECALL_POINTS)].tolist())


@kernel
def _bearing(
    class_start: NDArray[np.int64],
    order: NDArray[np.int32],
    image: NDArray[np.int32],
    hits: NDArray[np.uint32],
    alarms: NDArray[np.uint32],
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.uint32], NDArray[np.uint32]]:
    """Leave out the predictions that are ignored, and those that rank below their class's last hit."""
    kept_start, rows, count = np.zeros_like(class_start), np.empty_like(order), 0
    hit, counted = hits > 0, (hits | alarms) > 0  # A byte each, so that reading them out of order stays in the cache.
    for category in range(len(class_start) - 1):
        end = class_start[category + 1]
        while end > class_start[category] and not hit[order[end - 1]]:
            end -= 1
        for row in order[class_start[category] : end]:
            rows[count] = row
            count += counted[row]
        kept_start[category + 1] = count
    rows = rows[:count]
    return kept_start, image[rows], hits[rows], alarms[rows]


@kernel
def _points_reached(right: float, truths: float) -> float:
    """How many recall points lie at or below right / truths, compared as the floats that pycocotools compares."""
    recall = right / truths
    nearest = np.floor(recall * 100 + 0.5)
    return float(nearest + 1 if nearest * 0.01 <= recall else nearest)


@kernel
def _averages(
    class_start: NDArray[np.int64],
    image: NDArray[np.int32],
    hits: NDArray[np.uint32],
    alarms: NDArray[np.uint32],
    weights: Weights,
    truths: Values,
    levels: int,
) -> tuple[Values, Values]:
    """Count down the ranking, then walk back up it, carrying the best precision seen so far.

    The innermost loops run over the draws, so they vectorise. A plain false alarm costs one addition for all levels.
    """
    classes, draws = truths.shape
    every = (1 << levels) - 1
    precision, recall = np.zeros((classes, levels, draws)), np.empty((classes, levels, draws))
    seen, state = np.empty(draws, np.int32), np.empty((4, levels, draws))
    for category in range(classes):
        if class_start[category] == class_start[category + 1]:  # Nothing was found, as in many classes of a slice.
            for level in range(levels):
                for draw in range(draws):
                    precision[category, level, draw] = 0.0 if truths[category, draw] else np.nan
                    recall[category, level, draw] = precision[category, level, draw]
            continue
        seen[:], state[:] = 0, 0
        right, ignored, best, reached = state[0], state[1], state[2], state[3]
        total, area = truths[category], precision[category]
        for row in range(class_start[category], class_start[category + 1]):
            at = image[row]
            for draw in range(draws):
                seen[draw] += weights[at, draw]
            for level in range(levels if alarms[row] != every else 0):
                if not alarms[row] >> level & 1:
                    tally = 0 if hits[row] >> level & 1 else 1
                    for draw in range(draws):
                        state[tally, level, draw] += weights[at, draw]
        for level in range(levels):
            for draw in range(draws):
                recall[category, level, draw] = right[level, draw] / total[draw]
                reached[level, draw] = _points_reached(right[level, draw], total[draw])
        for row in range(class_start[category + 1] - 1, class_start[category] - 1, -1):
            at = image[row]
            for level in range(levels if alarms[row] != every else 0):
                if hits[row] >> level & 1:
                    for draw in range(draws):
                        here = right[level, draw] / max(seen[draw] - ignored[level, draw], 1.0)
                        best[level, draw] = max(best[level, draw], here)
                        right[level, draw] -= weights[at, draw]
                    for draw in range(draws):  # The recall points that this hit reached earn the best precision.
                        before = _points_reached(right[level, draw], total[draw])
                        area[level, draw] += best[level, draw] * (reached[level, draw] - before)
                        reached[level, draw] = before
                elif not alarms[row] >> level & 1:
                    for draw in range(draws):
                        ignored[level, draw] -= weights[at, draw]
            for draw in range(draws):
                seen[draw] -= weights[at, draw]
        for level in range(levels):
            for draw in range(draws):
                area[level, draw] = (area[level, draw] + best[level, draw] * reached[level, draw]) / 101
    return precision, recall
