"""Labels for a screen, worked out from their runs. Memory goes by the runs and the result, not by the image."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import unpack
from flawboard_eval.datasets.model import IGNORE, Instance, Labels
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box

type Positions = NDArray[np.int64]


def paint_thinned(labels: Labels, height: int, width: int, step: int) -> NDArray[np.uint8]:
    """`paint(labels, height, width)[::step, ::step]`."""
    if labels.pixels:
        ends, values = unpack(labels.pixels)
        return _thinned(values, ends.astype(np.int64), width, step)
    canvas = np.zeros((len(range(0, width, step)), len(range(0, height, step))), np.uint8).T
    for instance in labels.instances:
        if instance.shape is not None:
            inside = draw_thinned(rle.compress(instance.shape, height, width), height, step)
            np.copyto(canvas, min(instance.category + 1, IGNORE - 1), where=inside)
    return np.ascontiguousarray(canvas)


def draw_thinned(counts: str, height: int, step: int) -> NDArray[np.bool_]:
    """`rle.draw(counts, height, width)[::step, ::step]`."""
    ends = rle.edges_of(counts)
    return _thinned(np.arange(len(ends)) % 2 == 1, ends, height, step).T


def _thinned[Value: np.generic](values: NDArray[Value], ends: Positions, length: int, step: int) -> NDArray[Value]:
    """Every `step`-th pixel of every `step`-th line, from runs along lines of that length."""
    per_line = len(range(0, length, step))
    line, place = np.divmod(ends, length)
    in_earlier_lines = (line + step - 1) // step * per_line
    in_own_line = np.where(line % step == 0, (place + step - 1) // step, 0)
    return np.repeat(values, np.diff(in_earlier_lines + in_own_line, prepend=0)).reshape(-1, per_line)


def boxed_instances(labels: Labels) -> list[Instance]:
    """As `instances_of`, but the regions of a label map come with their boxes only."""
    if labels.instances or not labels.pixels:
        return labels.instances
    width = labels.pixels.width
    ends, values = unpack(labels.pixels)
    stops = np.union1d(ends, np.arange(1, labels.pixels.height + 1) * width)  # No run goes on into the next row.
    starts = np.append(0, stops[:-1])
    classes = values[np.searchsorted(ends, stops)]
    instances = []
    for value in sorted(set(labels.pixels.values) - {0, IGNORE}):
        boxes = _region_boxes(starts[classes == value], stops[classes == value], width)
        instances += [Instance(category=value - 1, box=box) for box in boxes]
    return instances


def _region_boxes(starts: Positions, stops: Positions, width: int) -> list[Box]:
    """Of each 8-connected region of these runs, in the order of their first pixels."""
    row, left = np.divmod(starts, width)
    right = left + stops - starts
    region = _regions(row, left, right, width)
    order = np.argsort(region, kind="stable")
    firsts = np.flatnonzero(np.diff(region[order], prepend=-1))
    lows = np.minimum.reduceat(np.stack([left, row], axis=1)[order], firsts)
    highs = np.maximum.reduceat(np.stack([right, row + 1], axis=1)[order], firsts)
    return list(map(tuple, np.hstack([lows, highs - lows]).astype(float).tolist()))


def _regions(row: Positions, left: Positions, right: Positions, width: int) -> NDArray[np.int32]:
    """The number of each run's region."""
    from scipy import sparse  # Slow to import, and only label maps need it.

    stride = width + 1  # So that the end of one row does not touch the start of the next.
    start = row * stride + left
    stop = row * stride + right
    first_above = np.searchsorted(stop, start - stride, "left")
    touching = np.searchsorted(start, stop - stride, "right") - first_above
    offsets = np.append(0, np.cumsum(touching))
    above = np.arange(offsets[-1]) + np.repeat(first_above - offsets[:-1], touching)
    contacts = sparse.csr_array((np.ones(len(above), bool), above, offsets), shape=(len(row), len(row)))
    region: NDArray[np.int32] = sparse.csgraph.connected_components(contacts, directed=False)[1]
    return region
