"""Match predictions to truths, once, at every IoU threshold and in every range of size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io import rle
from flawboard_eval.io.rle import decode_edges, shared_pixels
from flawboard_eval.kernels import kernel
from flawboard_eval.tasks.detection.truths import SIZE_BOUNDS, Truths


@dataclass(frozen=True)
class Thresholds:
    """Bit t of a match stands for `values[t]`. Bit 0, the loosest of the track's, is the fixed operating point."""

    values: NDArray[np.float64]
    averaged: int  # AP and AR average over the first so many. The rest are there for AP50 and AP75.

    @classmethod
    def of(cls, chosen: tuple[float, ...]) -> Thresholds:
        own = sorted(set(chosen)) or np.linspace(0.5, 0.95, 10).tolist()
        return cls(np.array([*own, *(value for value in (0.5, 0.75) if value not in own)]), len(own))

    def index(self, value: float) -> int:
        return int(np.flatnonzero(self.values == value)[0])


@dataclass(frozen=True)
class Kept:
    """A cohort's predictions within the cap: by image, then class, then falling score."""

    image: NDArray[np.int32]  # (n,) index into the cohort's images
    category: NDArray[np.int32]  # (n,)
    score: NDArray[np.float64]  # (n,)
    rank: NDArray[np.int32]  # (n,) from 0, within its image and class
    row: NDArray[np.int32]  # (n,) its row of `where`
    where: NDArray[np.float64] | rle.Masks


@dataclass(frozen=True)
class Matches:
    """The outcome of each kept prediction. One that neither hits nor is an alarm is ignored."""

    hits: NDArray[np.uint32]  # (sizes, n) bit t: it found a truth at threshold t
    alarms: NDArray[np.uint32]  # (sizes, n) bit t: it is a false alarm at threshold t
    truth: NDArray[np.int32]  # (n,) the truth that it found at the operating point, or -1
    iou: NDArray[np.float64]  # (n,) with that truth


def match(kept: Kept, truths: Truths, thresholds: Thresholds) -> Matches:
    first, pair_start, ious, area = overlaps(kept, truths)
    needed = np.minimum(thresholds.values, 1 - 1e-10)
    return Matches(*_match(first, pair_start, ious, area, truths.counts, truths.crowd, needed, SIZE_BOUNDS))


def overlaps(
    kept: Kept, truths: Truths
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """As `_candidates`, and then the IoU of each pair and the area of each prediction."""
    first, pair_start = _candidates(kept.image, kept.category, truths.image, truths.category)
    if isinstance(masks := kept.where, rle.Masks):
        edges, edge_start = truths.edges, truths.edge_start
        return (
            first,
            pair_start,
            *_mask_ious(kept.row, first, pair_start, masks, edges, edge_start, truths.mask_area, truths.crowd),
        )
    return first, pair_start, *_box_ious(kept.row, first, pair_start, masks, truths.box, truths.crowd)


@kernel
def _candidates(
    image: NDArray[np.int32],
    category: NDArray[np.int32],
    truth_image: NDArray[np.int32],
    truth_category: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each prediction, the first truth of its image and class, and where its pairs start in a flat list."""
    first, pair_start = np.empty(len(image), np.int64), np.zeros(len(image) + 1, np.int64)
    low = high = 0
    for row in range(len(image)):
        key = (image[row], category[row])
        while low < len(truth_image) and (truth_image[low], truth_category[low]) < key:
            low += 1
        high = max(high, low)
        while high < len(truth_image) and (truth_image[high], truth_category[high]) <= key:
            high += 1
        first[row], pair_start[row + 1] = low, pair_start[row] + high - low
    return first, pair_start


@kernel
def box_iou(found: NDArray[np.float64], truth: NDArray[np.float64], crowd: bool) -> float:
    """Against a crowd, only the prediction's own area counts."""
    across = min(found[0] + found[2], truth[0] + truth[2]) - max(found[0], truth[0])
    down = min(found[1] + found[3], truth[1] + truth[3]) - max(found[1], truth[1])
    if across <= 0 or down <= 0:
        return 0.0
    area = found[2] * found[3]
    return float(across * down / (area if crowd else area + truth[2] * truth[3] - across * down))


@kernel
def _box_ious(
    rows: NDArray[np.int32],
    first: NDArray[np.int64],
    pair_start: NDArray[np.int64],
    boxes: NDArray[np.float64],
    truth_boxes: NDArray[np.float64],
    crowd: NDArray[np.bool_],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    ious, area = np.empty(pair_start[-1]), np.empty(len(rows))
    for at, row in enumerate(rows):
        area[at] = boxes[row, 2] * boxes[row, 3]
        for offset in range(pair_start[at + 1] - pair_start[at]):
            truth = first[at] + offset
            ious[pair_start[at] + offset] = box_iou(boxes[row], truth_boxes[truth], crowd[truth])
    return ious, area


@kernel
def _mask_ious(
    rows: NDArray[np.int32],
    first: NDArray[np.int64],
    pair_start: NDArray[np.int64],
    masks: rle.Masks,
    truth_edges: NDArray[np.int64],
    edge_start: NDArray[np.int64],
    truth_area: NDArray[np.int64],
    crowd: NDArray[np.bool_],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    text, start, stop, _, area, first_pixel, last_pixel = masks
    ious = np.zeros(pair_start[-1])
    edges = np.empty((stop - start).max() if len(rows) else 0, np.int64)
    for at, row in enumerate(rows):
        count = 0  # A mask is decoded only once some truth shares columns with it.
        for offset in range(pair_start[at + 1] - pair_start[at]):
            truth = first[at] + offset
            theirs = truth_edges[edge_start[truth] : edge_start[truth + 1]]
            if theirs[0] < last_pixel[row] and first_pixel[row] < theirs[len(theirs) - 1 - len(theirs) % 2]:
                if count == 0:
                    count = decode_edges(text, start[row], stop[row], edges)
                shared = shared_pixels(edges[:count], theirs)
                if shared > 0:
                    union = area[row] if crowd[truth] else area[row] + truth_area[truth] - shared
                    ious[pair_start[at] + offset] = shared / union
    return ious, area[rows].astype(np.float64)


@kernel
def _match(
    first: NDArray[np.int64],
    pair_start: NDArray[np.int64],
    ious: NDArray[np.float64],
    area: NDArray[np.float64],
    counts: NDArray[np.bool_],
    crowd: NDArray[np.bool_],
    needed: NDArray[np.float64],
    sizes: NDArray[np.float64],
) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.int32], NDArray[np.float64]]:
    """COCO's greedy rule: in order of score, take the free truth of highest IoU, and an ignored one only if need be."""
    hits, alarms = np.zeros((len(sizes), len(first)), np.uint32), np.zeros((len(sizes), len(first)), np.uint32)
    found, found_iou = np.full(len(first), -1, np.int32), np.zeros(len(first))
    taken = np.zeros(counts.shape, np.uint32)
    near, near_iou = np.empty(len(crowd), np.int64), np.empty(len(crowd))
    loosest, every = needed.min(), (1 << len(needed)) - 1
    for row in range(len(first)):
        candidates = 0
        for pair in range(pair_start[row], pair_start[row + 1]):
            if ious[pair] >= loosest:
                near[candidates], near_iou[candidates] = first[row] + pair - pair_start[row], ious[pair]
                candidates += 1
        for size in range(len(sizes)):
            unmatched = every
            for level in range(len(needed) if candidates else 0):
                bit, best, best_iou = 1 << level, -1, 0.0
                for candidate in range(candidates):
                    truth, iou = near[candidate], near_iou[candidate]
                    if iou < needed[level] or (taken[truth, size] & bit and not crowd[truth]):
                        continue
                    if best < 0 or (counts[truth, size], iou) >= (counts[best, size], best_iou):
                        best, best_iou = truth, iou
                if best >= 0:
                    taken[best, size] |= bit
                    unmatched &= ~bit
                    if counts[best, size]:
                        hits[size, row] |= bit
                        if size == 0 and level == 0:
                            found[row], found_iou[row] = best, best_iou
            if sizes[size, 0] <= area[row] <= sizes[size, 1]:
                alarms[size, row] = unmatched
    return hits, alarms, found, found_iou
