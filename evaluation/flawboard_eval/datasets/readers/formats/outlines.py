"""The shapes that labelling tools draw, as polygons or run-length masks. The y axis points down."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from flawboard_eval.datasets.label_geometry import polygon_bounds
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box, Polygons, Rle
from flawboard_eval.refusals import Refused

type Point = tuple[float, float]

ELLIPSE_VERTICES = 64  # A multiple of four, so that an upright ellipse touches its box. It loses 0.2% of the area.
STROKE_WIDTH = 10  # Lines and points have no width of their own. This is the one that labelme draws them with.


def box_between(first: Point, second: Point) -> Box:
    """The box with these opposite corners, whichever way it was dragged."""
    return polygon_bounds([[*first, *second]])


def polygon(points: Sequence[Point]) -> Polygons:
    if len(points) < 3:
        raise Refused(f"a polygon has only {len(points)} points. Draw it again, or delete it.")
    return [[coordinate for point in points for coordinate in point]]


def rotated_box(box: Box, degrees: float, pivot: Point | None = None) -> Polygons:
    """The box turned clockwise about `pivot`, which is its centre unless given."""
    x, y, width, height = box
    corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
    return _turned(corners, degrees, pivot or (x + width / 2, y + height / 2))


def ellipse(centre: Point, radius_x: float, radius_y: float, degrees: float = 0) -> Polygons:
    angles = [math.tau * step / ELLIPSE_VERTICES for step in range(ELLIPSE_VERTICES)]
    points = [(centre[0] + radius_x * math.cos(angle), centre[1] + radius_y * math.sin(angle)) for angle in angles]
    return _turned(points, degrees, centre)


def dots(points: Sequence[Point]) -> Polygons:
    if not points:
        raise Refused("a shape has no points. Draw it again, or delete it.")
    return [ellipse(point, STROKE_WIDTH / 2, STROKE_WIDTH / 2)[0] for point in points]


def stroke(points: Sequence[Point]) -> Polygons:
    """A line through the points, with round joints and flat ends."""
    rings = []
    for start, end in pairwise(points):
        if start != end:
            level = (start[0], start[1] - STROKE_WIDTH / 2, math.dist(start, end), STROKE_WIDTH)
            rings += rotated_box(level, math.degrees(math.atan2(end[1] - start[1], end[0] - start[0])), start)
    if not rings:
        return dots(points[:1])
    return rings + dots(points[1:-1]) if len(points) > 2 else rings


def mask_from_patch(patch: NDArray[np.bool_], left: int, top: int, width: int, height: int) -> Rle:
    """The mask of an image that holds `patch` at that place. What lies outside the image is cut off."""
    _require_size(width, height)
    inside = patch[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    if not inside.any():
        return Rle((height, width), rle.spell(np.array([height * width])))
    return Rle((height, width), rle.encode(inside, max(top, 0), max(left, 0), height, width))


def union(shapes: Sequence[rle.Shape], width: int, height: int) -> rle.Shape:
    polygons = [shape for shape in shapes if not isinstance(shape, Rle)]
    if len(polygons) == len(shapes):
        return [ring for shape in polygons for ring in shape]
    masks = [{"size": [height, width], "counts": rle.checked(shape, height, width)} for shape in shapes]
    return Rle((height, width), coco.merge(masks)["counts"].decode())


def without(shape: rle.Shape, hole: rle.Shape, width: int, height: int) -> rle.Shape:
    """The shape with a hole cut into it. A shape that the hole misses stays as it was drawn."""
    _require_size(width, height)
    inside, erased = (rle.draw(rle.checked(part, height, width), height, width) for part in (shape, hole))
    return mask_from_patch(inside & ~erased, 0, 0, width, height) if (inside & erased).any() else shape


def bounds(shape: rle.Shape) -> Box:
    if isinstance(shape, Rle):
        return rle.bounds(rle.compress(shape, *shape.size), *shape.size)
    return polygon_bounds(shape)


def _require_size(width: int, height: int) -> None:
    if not width or not height:
        raise Refused("a mask needs its image's width and height, which the file lacks. Export it again.")


def _turned(points: Sequence[Point], degrees: float, pivot: Point) -> Polygons:
    if not math.isfinite(degrees):
        raise Refused("a shape's rotation is not a finite number.")
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    ring = []
    for x, y in points:
        across, down = x - pivot[0], y - pivot[1]
        ring += [pivot[0] + across * cosine - down * sine, pivot[1] + across * sine + down * cosine]
    # Rounded, so that a quarter turn lands on whole pixels and a shape that touches the border still does.
    return [[round(coordinate, 9) for coordinate in ring]]
