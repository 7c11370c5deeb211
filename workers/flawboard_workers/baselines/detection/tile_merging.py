"""Join what overlapping tiles saw of one defect."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from flawboard_workers.baselines.data.windows import Patch, Window, ious

SAME = 0.5  # The IoU, within the area that two tiles share, from which two pieces are one defect.
NEAR = 2  # Pixels from a tile's edge, within which a piece may have been cut by it.


@dataclass(frozen=True)
class Piece:
    """What one window shows of a defect, in native pixels."""

    window: Window
    category: int
    score: float
    corners: tuple[float, float, float, float]
    patch: Patch | None = None


def merged(pieces: list[Piece], width: int, height: int) -> list[Piece]:
    """One piece for each defect, the surest first.

    Suppression alone would leave a defect that is longer than a tile in fragments. Here pieces are compared only where
    both tiles can see, and those that agree are united. Two pieces from one tile are never the same defect.
    """
    groups = {at: [at] for at in range(len(pieces))}
    owner = list(range(len(pieces)))
    for pair in sorted(_alike(pieces), key=lambda pair: sorted(-pieces[at].score for at in pair)[::-1]):
        ours, theirs = (owner[at] for at in pair)
        if {pieces[at].window for at in groups[ours]}.isdisjoint(pieces[at].window for at in groups[theirs]):
            for at in groups.pop(theirs):
                groups[ours].append(at)
                owner[at] = ours
    united = (_united([pieces[at] for at in group], width, height) for group in groups.values())
    return sorted(united, key=lambda piece: -piece.score)


def _alike(pieces: list[Piece]) -> Iterator[tuple[int, int]]:
    members = defaultdict(list)
    for at, piece in enumerate(pieces):
        members[piece.window].append(at)
    boxes, categories = np.array([one.corners for one in pieces], float), np.array([one.category for one in pieces])
    for first, second in combinations(members, 2):
        low, high = np.maximum(first.corners[:2], second.corners[:2]), np.minimum(first.corners[2:], second.corners[2:])
        if (low < high).all():
            ours, theirs = np.array(members[first]), np.array(members[second])
            a, b = (boxes[its].clip(np.tile(low, 2), np.tile(high, 2)) for its in (ours, theirs))
            rows, columns = np.nonzero((ious(a, b) >= SAME) & (categories[ours, None] == categories[theirs]))
            yield from zip(ours[rows].tolist(), theirs[columns].tolist(), strict=True)


def _united(group: list[Piece], width: int, height: int) -> Piece:
    best = max(group, key=lambda piece: piece.score)
    edges = zip(best.corners, best.window.corners, (0, 0, width, height), strict=True)
    if len(group) == 1 or not any(abs(side - edge) <= NEAR and edge != border for side, edge, border in edges):
        return best  # It was seen whole, and a less sure view could only blur it.
    lefts, tops, rights, bottoms = zip(*(piece.corners for piece in group), strict=True)
    patches = [piece.patch for piece in group if piece.patch]
    corners = (min(lefts), min(tops), max(rights), max(bottoms))
    return Piece(best.window, best.category, best.score, corners, _overlaid(patches) if patches else None)


def _overlaid(patches: list[Patch]) -> Patch:
    top, left = min(one.top for one in patches), min(one.left for one in patches)
    bottom, right = np.max([np.add(one.inside.shape, (one.top, one.left)) for one in patches], axis=0)
    inside = np.zeros((bottom - top, right - left), bool)
    for one in patches:
        inside[one.top - top :, one.left - left :][: one.inside.shape[0], : one.inside.shape[1]] |= one.inside
    return Patch(inside, top, left)
