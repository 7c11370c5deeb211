"""Join what overlapping tiles saw of one defect."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from flawboard_workers.baselines.data.windows import Patch, Window, ious

SAME_DEFECT_IOU = 0.5  # Within the area that two tiles share.
NEAR_EDGE = 2  # Pixels from a tile's edge, within which a detection may have been cut by it.


@dataclass(frozen=True)
class TileDetection:
    """What one window shows of a defect, in native pixels."""

    window: Window
    category: int
    score: float
    corners: tuple[float, float, float, float]
    patch: Patch | None = None


def merge_tiles(detections: list[TileDetection], width: int, height: int) -> list[TileDetection]:
    """One detection for each defect, the surest first.

    Suppression alone would leave a defect that is longer than a tile in fragments. Here detections are compared only
    where both tiles can see, and those that agree are united. Two from one tile are never the same defect.
    """
    groups = {index: [index] for index in range(len(detections))}
    group_of = list(range(len(detections)))

    def surest_first(pair: tuple[int, int]) -> tuple[float, float]:
        lower, higher = sorted(detections[index].score for index in pair)
        return -lower, -higher

    def windows_of(group: int) -> set[Window]:
        return {detections[index].window for index in groups[group]}

    for pair in sorted(_matching_pairs(detections), key=surest_first):
        kept, absorbed = (group_of[index] for index in pair)
        if windows_of(kept).isdisjoint(windows_of(absorbed)):
            for index in groups.pop(absorbed):
                groups[kept].append(index)
                group_of[index] = kept
    united = []
    for group in groups.values():
        united.append(_unite([detections[index] for index in group], width, height))
    return sorted(united, key=lambda detection: -detection.score)


def _matching_pairs(detections: list[TileDetection]) -> Iterator[tuple[int, int]]:
    members = defaultdict(list)
    for index, detection in enumerate(detections):
        members[detection.window].append(index)
    boxes = np.array([detection.corners for detection in detections], float)
    categories = np.array([detection.category for detection in detections])
    for first, second in combinations(members, 2):
        low = np.maximum(first.corners[:2], second.corners[:2])
        high = np.minimum(first.corners[2:], second.corners[2:])
        if not (low < high).all():
            continue
        in_first = np.array(members[first])
        in_second = np.array(members[second])
        shared_area = (np.tile(low, 2), np.tile(high, 2))
        overlaps = ious(boxes[in_first].clip(*shared_area), boxes[in_second].clip(*shared_area))
        same_class = categories[in_first, None] == categories[in_second]
        rows, columns = np.nonzero((overlaps >= SAME_DEFECT_IOU) & same_class)
        yield from zip(in_first[rows].tolist(), in_second[columns].tolist(), strict=True)


def _unite(group: list[TileDetection], width: int, height: int) -> TileDetection:
    best = max(group, key=lambda detection: detection.score)
    edges = zip(best.corners, best.window.corners, (0, 0, width, height), strict=True)
    was_cut = any(abs(side - edge) <= NEAR_EDGE and edge != border for side, edge, border in edges)
    if len(group) == 1 or not was_cut:
        return best  # It was seen whole, and a less sure view could only blur it.
    lefts, tops, rights, bottoms = zip(*(detection.corners for detection in group), strict=True)
    corners = (min(lefts), min(tops), max(rights), max(bottoms))
    patches = [detection.patch for detection in group if detection.patch]
    return replace(best, corners=corners, patch=_union(patches) if patches else None)


def _union(patches: list[Patch]) -> Patch:
    top = min(patch.top for patch in patches)
    left = min(patch.left for patch in patches)
    bottom = max(patch.top + patch.inside.shape[0] for patch in patches)
    right = max(patch.left + patch.inside.shape[1] for patch in patches)
    inside = np.zeros((bottom - top, right - left), bool)
    for patch in patches:
        rows, columns = patch.inside.shape
        inside[patch.top - top :, patch.left - left :][:rows, :columns] |= patch.inside
    return Patch(inside, top, left)
