"""A detector's outputs as boxes and masks in the image's pixels."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..contract import EntryError
from .description import BoxFormat, BoxUnits, Role
from .network import Array
from .runner import Result

MIN_SCORE = 0.001  # AP and recall gain from the long tail.
MAX_DETECTIONS = 300
NMS_IOU = 0.7  # Ultralytics' default.
MAX_CANDIDATES = 30_000  # The surest, for NMS.


@dataclass(frozen=True)
class Detections:
    boxes: Array  # (n, 4) left, top, right, bottom
    scores: Array  # (n,)
    labels: Array  # (n,) the network's own class numbers
    shapes: Array  # (n, …) a mask's coefficients, or its grid

    def only(self, rows: Array) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows], self.labels[rows], self.shapes[rows])


@dataclass(frozen=True)
class Patch:
    """A mask that is empty outside a part of the image."""

    inside: NDArray[np.bool_]
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        rows, columns = self.inside.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)


def decode(result: Result, wanted: NDArray[np.bool_], most: int = MAX_DETECTIONS) -> Detections:
    """The surest first. `wanted` says for each of the network's classes whether to keep it."""
    found = _read(result)
    rows = np.flatnonzero((found.scores > MIN_SCORE) & wanted[found.labels])
    found = found.only(rows[np.argsort(-found.scores[rows], kind="stable")][:MAX_CANDIDATES])
    found = replace(found, boxes=_corners(found.boxes, result))
    if result.spec.nms is None:
        found = found.only(np.arange(min(most, len(found.scores))))
    else:
        found = found.only(suppress(found.boxes, found.labels, result.spec.nms, most))
    return replace(found, boxes=result.placement.boxes_in_image(found.boxes))


def suppress(corners: Array, labels: Array, iou: float, most: int) -> Array:
    """The rows that greedy NMS keeps, within each class, of boxes that come surest first."""
    left, top, right, bottom = np.ascontiguousarray(corners.T)
    areas = (right - left) * (bottom - top)
    alive = np.ones(len(corners), bool)
    kept: list[int] = []
    while len(kept) < most and alive.any():
        best = int(alive.argmax())
        kept.append(best)
        across = np.maximum(np.minimum(right, right[best]) - np.maximum(left, left[best]), 0)
        down = np.maximum(np.minimum(bottom, bottom[best]) - np.maximum(top, top[best]), 0)
        shared = across * down
        alive &= (shared <= iou * (areas + areas[best] - shared)) | (labels != labels[best])
        alive[best] = False
    return np.array(kept, np.intp)


def patches(result: Result, found: Detections) -> list[Patch]:
    """Each detection's mask, or without masks its box."""
    windows = np.ceil(found.boxes).astype(int).tolist()
    if Role.PROTOTYPES in result.values:
        prototypes = _prototypes(result)
        grids = (np.tensordot(coefficients, prototypes, 1) for coefficients in found.shapes)
        return [_patch(result, grid, window, 0) for grid, window in zip(grids, windows, strict=True)]
    if Role.MASKS in result.values:
        threshold = result.spec.mask_threshold
        return [_patch(result, grid, _around(result, grid > threshold), threshold) for grid in found.shapes]
    return [Patch(np.broadcast_to(True, (y2 - y1, x2 - x1)), x1, y1) for x1, y1, x2, y2 in windows]


def _patch(result: Result, grid: Array, window: list[int], threshold: float) -> Patch:
    left, top, right, bottom = window
    if right <= left or bottom <= top:
        return Patch(np.zeros((0, 0), bool), 0, 0)
    return Patch(result.placement.grid_in_image(grid, (left, top, right, bottom)) > threshold, left, top)


def _around(result: Result, inside: Array) -> list[int]:
    """A window of the image that holds all that a grid's mask can touch."""
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    if not len(rows):
        return [0, 0, 0, 0]
    cell = (result.placement.across.input / inside.shape[1], result.placement.down.input / inside.shape[0])
    corners = np.array([[columns[0] - 1, rows[0] - 1, columns[-1] + 2, rows[-1] + 2]]) * np.tile(cell, 2)
    left, top, right, bottom = result.placement.boxes_in_image(corners)[0]
    return [math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)]


def _prototypes(result: Result) -> Array:
    return result.shaped(Role.PROTOTYPES, 3, "(coefficients, rows, columns)")


def _read(result: Result) -> Detections:
    """With the boxes as the network writes them."""
    coefficients = len(_prototypes(result)) if Role.PROTOTYPES in result.values else 0
    if Role.CANDIDATES in result.values:
        return _from_candidates(result, coefficients)
    if Role.DETECTIONS in result.values:
        wanted = f"(detections, {6 + coefficients})"
        table = result.shaped(Role.DETECTIONS, 2, wanted)
        if table.shape[1] != 6 + coefficients:
            raise result.misshapen(Role.DETECTIONS, wanted)
        scores = result.probabilities(table[:, 4], 0)
        labels = result.class_numbers(np.where(scores > MIN_SCORE, table[:, 5], 0))  # Unused rows may hold anything.
        return Detections(table[:, :4], scores, labels, table[:, 6:])
    return _from_separate_outputs(result)


def _from_candidates(result: Result, coefficients: int) -> Detections:
    scores_end = 4 + result.spec.objectness + result.classes
    columns = scores_end + coefficients
    wanted = f"an axis of {columns} for {result.classes} classes (`objectness: true` counts one more)"
    table = result.shaped(Role.CANDIDATES, 2, wanted)
    table = table.T if len(table) == columns else table
    if table.shape[1] != columns:
        raise result.misshapen(Role.CANDIDATES, wanted)
    scores = result.probabilities(table[:, 4:scores_end], 1)
    if result.spec.objectness:
        scores = scores[:, :1] * scores[:, 1:]
    return Detections(table[:, :4], scores.max(axis=1), scores.argmax(axis=1), table[:, scores_end:])


def _from_separate_outputs(result: Result) -> Detections:
    boxes = result.shaped(Role.BOXES, 2, "(detections, 4)")
    count = len(boxes)
    if boxes.shape[1] != 4:
        raise result.misshapen(Role.BOXES, "(detections, 4)")
    shapes = np.empty((count, 0))
    if Role.MASKS in result.values:
        shapes = _per_detection(result, Role.MASKS, count, result.values[Role.MASKS].shape[-2:])
    if Role.LABELS in result.values:
        scores = result.probabilities(_per_detection(result, Role.SCORES, count, ()), 0)
        labels = np.where(scores > MIN_SCORE, _per_detection(result, Role.LABELS, count, ()), 0)
        return Detections(boxes, scores, result.class_numbers(labels), shapes)
    by_class = result.probabilities(_per_detection(result, Role.SCORES, count, (result.classes,)), 1)
    # Every class of every box, since the likeliest may be the one that means nothing is there.
    rows, labels = np.nonzero(by_class > MIN_SCORE)
    return Detections(boxes[rows], by_class[rows, labels], labels, shapes[rows])


def _per_detection(result: Result, role: Role, count: int, each: tuple[int, ...]) -> Array:
    values = result.values[role]
    copies = result.batch if result.batch and values.shape[:1] == (result.batch,) and values.ndim > 1 else 1
    if values.size != copies * count * math.prod(each) or each[-1:] not in ((), (1,), values.shape[-1:]):
        raise result.misshapen(role, f"the shape {(count, *each)}, to go with the boxes")
    return np.asarray(values.reshape(copies, count, *each)[0])


def _corners(boxes: Array, result: Result) -> Array:
    """In the input's pixels."""
    spec = result.spec
    first: Array = boxes[:, :2].astype(np.float32)
    second: Array = boxes[:, 2:].astype(np.float32)
    if spec.box_format is BoxFormat.XYWH:
        first, second = first, first + second
    elif spec.box_format is BoxFormat.CXCYWH:
        first, second = first - second / 2, first + second / 2
    if spec.box_format is None and 2 * (second < first).any(axis=1).sum() > len(boxes):
        raise EntryError(
            "Most of the network's boxes end before they begin. Under `outputs` in model.yaml, set `box_format` to "
            "`xywh` or `cxcywh`, or to `xyxy` if they are corners all the same."
        )
    corners: Array = np.hstack([first, np.maximum(first, second)])
    if spec.box_units is None and len(boxes) and 0 < corners.max() <= 1.5:
        raise EntryError(
            "All of the network's boxes lie within its first pixel. If they are shares of the input's sides, add "
            "`box_units: fractions` under `outputs` in model.yaml."
        )
    if spec.box_units is BoxUnits.FRACTIONS:
        corners *= np.array([result.placement.across.input, result.placement.down.input] * 2, np.float32)
    return corners
