"""YOLO's label files, with a note on what they cannot hold."""

from collections.abc import Callable, Iterator
from itertools import batched

import yaml

from flawboard_eval.datasets.export.paths import joined
from flawboard_eval.datasets.export.writers import File, SubsetSplit
from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import Instance

type Size = tuple[int, int]  # Width and height.
type Point = tuple[float, float]

NOTE = """\
# What the YOLO labels of the split `{split}` leave out

YOLO's format cannot mark an object as one to ignore, and holds nothing outside the image. So crowds and objects flagged
`difficult` are left out, and shapes are cut off at the image's edge. An image whose objects are all left out has an
empty label file, but is not defect-free. Scores are computed on the full labels, which the COCO download has.

| Image | Class | Box (x, y, width, height) | Change |
|---|---|---|---|
"""


def boxes(portion: SubsetSplit) -> Iterator[File]:
    return _files(portion, _clipped_box)


def polygons(portion: SubsetSplit) -> Iterator[File]:
    return _files(portion, _clipped_outline)


def _files(portion: SubsetSplit, points_of: Callable[[Instance, Size], list[float]]) -> Iterator[File]:
    subset = portion.subset
    notes = []
    yield joined(subset.name, "data.yaml"), _description(portion)
    for sample in portion.samples:
        if sample.labels is None:
            continue
        size = (sample.width, sample.height)
        lines = []
        for instance in instances_of(sample.labels):
            points = [] if instance.crowd or instance.difficult else points_of(instance, size)
            if points:
                fractions = (repr(value / size[at % 2]) for at, value in enumerate(points))
                lines.append(f"{instance.category} {' '.join(fractions)}\n")
            if change := _change(instance, size, bool(points)):
                box = ", ".join(f"{side:g}" for side in instance.box)
                notes.append(f"| {sample.name} | {subset.classes[instance.category].name} | {box} | {change} |\n")
        yield joined(subset.name, "labels", portion.split, f"{sample.stem}.txt"), "".join(lines).encode()
    if notes:
        yield (
            joined(subset.name, f"README-{portion.split}.md"),
            "".join([NOTE.format(split=portion.split), *notes]).encode(),
        )


def _description(portion: SubsetSplit) -> bytes:
    splits = {portion.split, *portion.other_splits}
    train = "train" if "train" in splits else min(splits)
    tests = sorted(splits - {"train", "val", "unlabelled"})
    folders = {"train": train, "val": "val" if "val" in splits else train} | ({"test": tests[0]} if tests else {})
    settings = {key: f"images/{name}" for key, name in folders.items()}
    names = {"names": {index: category.name for index, category in enumerate(portion.subset.classes)}}
    return yaml.safe_dump(settings | names, sort_keys=False, allow_unicode=True).encode()


def _change(instance: Instance, size: Size, written: bool) -> str:
    if instance.crowd or instance.difficult:
        return f"Left out: {'a crowd' if instance.crowd else 'difficult'}"
    if not written:
        return "Left out: nothing of it is inside the image"
    return "" if _is_inside(instance, size) else "Cut off at the edge"


def _is_inside(instance: Instance, size: Size) -> bool:
    """To within the rounding of fractions, which is how a YOLO source gave it."""
    x, y, across, down = instance.box
    return min(x, y, size[0] - x - across, size[1] - y - down) > -1e-9


def _clipped_box(instance: Instance, size: Size) -> list[float]:
    """Its centre and sides."""
    x, y, across, down = instance.box
    if not _is_inside(instance, size):
        right, bottom = min(x + across, size[0]), min(y + down, size[1])
        x, y = max(x, 0), max(y, 0)
        across, down = right - x, bottom - y
    return [x + across / 2, y + down / 2, across, down] if across > 0 and down > 0 else []


def _clipped_outline(instance: Instance, size: Size) -> list[float]:
    """YOLO has one ring, so further ones hang on bridges of no width."""
    assert isinstance(instance.shape, list)
    clipped = [_clipped_ring(ring, size) for ring in instance.shape]
    rings = [ring for ring in clipped if ring]
    if not rings:
        return []
    first, *others = rings
    return first + [value for ring in others for value in (*first[:2], *ring, *ring[:2])]


def _clipped_ring(ring: list[float], size: Size) -> list[float]:
    """Sutherland and Hodgman's method. Moving the corners inside would tilt the sides that cross the edge."""
    points = [(x, y) for x, y in batched(ring, 2, strict=True)]
    for axis, edge, inward in ((0, 0, 1), (1, 0, 1), (0, size[0], -1), (1, size[1], -1)):
        kept: list[Point] = []
        for start, end in zip(points[-1:] + points[:-1], points, strict=True):
            depth_before, depth = (inward * (point[axis] - edge) for point in (start, end))
            if depth_before * depth < 0:
                along = depth_before / (depth_before - depth)
                across = start[1 - axis] + along * (end[1 - axis] - start[1 - axis])
                kept.append((across, edge) if axis else (edge, across))
            if depth >= 0:
                kept.append(end)
        points = kept
    return [value for point in points for value in point] if len(points) > 2 else []
