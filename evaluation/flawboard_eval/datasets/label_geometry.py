"""From one form of labels to another: instances from label maps, label maps from instances."""

from collections.abc import Iterator

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.model import IGNORE, Instance, LabelMap, Labels
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box, Polygons, Rle

type Sides = int | NDArray[np.integer]  # Of one image, or of each box's.


def runs_of[Value: np.generic](pixels: NDArray[Value]) -> tuple[NDArray[np.uint32], NDArray[Value]]:
    """The flat position after each run of equal values along the rows, and each run's value."""
    flat = pixels.ravel()
    last = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    return (last + 1).astype(np.uint32), flat[last]


def pack(height: int, width: int, ends: NDArray[np.uint32], values: NDArray[np.integer]) -> LabelMap:
    last = np.append(values[1:] != values[:-1], True)  # Neighbours that became equal are one run.
    return LabelMap(height, width, ends[last].astype("<u4").tobytes(), values[last].astype(np.uint8).tobytes())


def unpack(pixels: LabelMap) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    return np.frombuffer(pixels.ends, "<u4"), np.frombuffer(pixels.values, np.uint8)


def paint(labels: Labels, height: int, width: int) -> NDArray[np.uint8]:
    """The label map as an array. Where instances overlap, the later one is on top."""
    if labels.pixels:
        ends, values = unpack(labels.pixels)
        return np.repeat(values, np.diff(ends, prepend=0)).reshape(height, width)
    canvas = np.zeros((width, height), np.uint8).T  # Column by column, like the masks.
    for instance in labels.instances:
        if instance.shape is not None:
            inside = rle.draw(rle.compress(instance.shape, height, width), height, width)
            np.copyto(canvas, min(instance.category + 1, IGNORE - 1), where=inside)
    return np.ascontiguousarray(canvas)


def label_map_of(labels: Labels, height: int, width: int) -> LabelMap:
    if not labels.pixels and not labels.instances:
        return pack(height, width, np.array([height * width], np.uint32), np.zeros(1, np.uint8))
    return labels.pixels or pack(height, width, *runs_of(paint(labels, height, width)))


def regions(inside: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.bool_], int, int]]:
    """Each 8-connected region, as a tight patch with its top and left."""
    from scipy import ndimage  # Slow to import, and only masks need it.

    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    if not len(rows):
        return
    top, left = int(rows[0]), int(columns[0])
    numbered, _ = ndimage.label(inside[top : rows[-1] + 1, left : columns[-1] + 1], np.ones((3, 3), bool))
    for number, (down, across) in enumerate(filter(None, ndimage.find_objects(numbered)), 1):
        yield numbered[down, across] == number, top + down.start, left + across.start


def instances_of(labels: Labels) -> list[Instance]:
    """The labelled instances, or else one for each connected region of each class."""
    if labels.instances or not labels.pixels:
        return labels.instances
    present = set(labels.pixels.values) - {0, IGNORE}
    if not present:
        return []
    height, width = labels.pixels.height, labels.pixels.width
    canvas = paint(labels, height, width)
    return [
        Instance(
            category=value - 1,
            box=(float(left), float(top), float(patch.shape[1]), float(patch.shape[0])),
            shape=Rle((height, width), rle.encode(patch, top, left, height, width)),
        )
        for value in sorted(present)
        for patch, top, left in regions(canvas == value)
    ]


def outlines_of(labels: Labels) -> list[Instance]:
    """As `instances_of`, but where bare boxes come with a label map, the map's regions."""
    bare = labels.pixels and any(instance.shape is None for instance in labels.instances)
    return instances_of(Labels(pixels=labels.pixels) if bare else labels)


def polygon_bounds(polygons: Polygons) -> Box:
    xs = [x for ring in polygons for x in ring[0::2]] or [0.0]
    ys = [y for ring in polygons for y in ring[1::2]] or [0.0]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def border_distance(boxes: NDArray[np.float64], width: Sides, height: Sides) -> NDArray[np.float64]:
    """Pixels from each (x, y, w, h) box to the nearest border, unrounded: at most 0 when it touches one."""
    x, y, across, down = boxes.reshape(-1, 4).T
    return np.asarray(np.minimum.reduce([x, y, width - (x + across), height - (y + down)]))


def at_the_border(labels: Labels, height: int, width: int) -> set[int]:
    """The classes that touch the image's edge."""
    if labels.pixels:
        ends, values = unpack(labels.pixels)
        last = ends.astype(np.int64) - 1
        first = np.append(0, last[:-1] + 1)
        sides = (first % width == 0) | (first // width != (last + 1) // width)
        touching = sides | (first < width) | (last >= (height - 1) * width)
        return {value - 1 for value in set(values[touching].tolist()) - {0, IGNORE}}
    distances = border_distance(np.array([instance.box for instance in labels.instances]), width, height)
    return {instance.category for instance, distance in zip(labels.instances, distances, strict=True) if distance <= 0}


def remap_classes(labels: Labels, to: list[int | None]) -> Labels:
    """The labels with each class index replaced. None drops it."""
    if to == list(range(len(to))):
        return labels
    instances = []
    for instance in labels.instances:
        category = to[instance.category]
        if category is not None:
            instances.append(msgspec.structs.replace(instance, category=category))
    pixels = labels.pixels
    if pixels:
        table = np.zeros(256, np.uint8)
        table[1 : len(to) + 1] = [0 if index is None else index + 1 for index in to]
        table[IGNORE] = IGNORE
        ends, values = unpack(pixels)
        pixels = pack(pixels.height, pixels.width, ends, table[values])
    return Labels(instances, pixels, None if labels.kind is None else to[labels.kind])
