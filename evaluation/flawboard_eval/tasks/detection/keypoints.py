"""Tell a pose model's YOLO lines, a box and then keypoints, from polygons, which are spelt the same way."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MOST_LINES = 0.8  # The share of lines that must agree. A model's least confident keypoints lie anywhere.
FEWEST_LINES = 4  # Without visibilities, fewer lines may look like keypoints by chance.
SLACK = 0.02  # Of the image's size.


def keypoint_numbers(lines: Sequence[list[float]]) -> int:
    """How many numbers of each line are keypoints; 0 if the lines are boxes or polygons.

    Polygons have many lengths. Pose lines have one, and their keypoints lie on their box.
    """
    lengths = {len(line) for line in lines}
    if len(lengths) != 1 or min(lengths) <= 6:
        return 0
    length, rows = lengths.pop(), np.nan_to_num(np.array(lines)).clip(-2, 2)
    centre, size = rows[:, 1:3], rows[:, 3:5]
    # A keypoint is x and y, and usually a visibility. The line's own confidence may be missing.
    for count, each in ((length - 6, 3), (length - 6, 2), (length - 5, 3)):
        is_triangle = (length, each) == (8, 3)
        if count <= 0 or count % each or is_triangle or (each == 2 and len(rows) < FEWEST_LINES):
            continue
        keypoints = rows[:, 5 : 5 + count].reshape(len(rows), -1, each)
        like_polygon = (_could_be_coordinates if each == 3 else _could_be_a_vertex)(centre, size, keypoints)
        if _on_their_box(centre, size, keypoints[..., :2]).mean() >= MOST_LINES and like_polygon.mean() <= 0.5:
            return count
    return 0


def _on_their_box(
    centre: NDArray[np.float64], size: NDArray[np.float64], points: NDArray[np.float64]
) -> NDArray[np.bool_]:
    in_image = np.abs(centre - 0.5) + size / 2 <= 0.5 + SLACK
    near = np.abs(points - centre[:, None]) <= 0.6 * size[:, None] + SLACK
    hidden = (points == 0).all(axis=2)
    return np.asarray(in_image.all(axis=1) & (near.all(axis=2) | hidden).all(axis=1))


def _could_be_coordinates(
    centre: NDArray[np.float64], size: NDArray[np.float64], keypoints: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """In a polygon, what would be the visibilities are coordinates like all the others."""
    low, high = (centre - size / 2).min(axis=1, keepdims=True), (centre + size / 2).max(axis=1, keepdims=True)
    return np.asarray(((low <= keypoints[..., 2]) & (keypoints[..., 2] <= high)).all(axis=1))


def _could_be_a_vertex(
    centre: NDArray[np.float64], size: NDArray[np.float64], points: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """In a polygon, what would be the box's width and height is the second vertex, and lies near the others."""
    others = np.concatenate([centre[:, None], points], axis=1)
    reach = np.linalg.norm(np.ptp(others, axis=1), axis=1)
    return np.asarray(np.linalg.norm(size - centre, axis=1) <= 1.05 * reach)
