"""Small corrections of one image's labels, in whichever form it has them."""

import math

import msgspec
import numpy as np

from flawboard_eval.datasets.label_geometry import instances_of, pack, paint, remap_classes, runs_of
from flawboard_eval.datasets.model import IGNORE, Instance, LabelMap, Labels
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box

SAME_BOX = 0.05  # Pixels. Evidence keeps its boxes in single precision.


def same_box(first: Box, second: Box) -> bool:
    return math.dist(first, second) <= SAME_BOX


def reclassified(labels: Labels, category: int, box: Box | None, to: int | None) -> Labels:
    """The label in that box, or without one all labels of that class, with another class. None removes them."""
    if box is None:
        classes = range(1 + max(labels.categories | {category}))
        return remap_classes(labels, [to if index == category else index for index in classes])
    defects = instances_of(labels)
    target = next((defect for defect in defects if defect.category == category and same_box(defect.box, box)), None)
    if target is None:
        return labels
    instances = [instance for instance in labels.instances if instance is not target or to is not None]
    if to is not None:
        changed = msgspec.structs.replace(target, category=to)
        instances = [changed if instance is target else instance for instance in instances]
    pixels = labels.pixels and _repainted(labels.pixels, target, category + 1, 0 if to is None else to + 1)
    mended = Labels(instances, pixels)
    return msgspec.structs.replace(mended, kind=kind_for(mended, labels.kind))


def kind_for(located: Labels, kind: int | None) -> int | None:
    """The class of an image's folder, once its defects are those."""
    if kind is None or kind in located.categories:
        return kind
    return min(located.categories, default=None)


def with_defect(labels: Labels, category: int, box: Box, size: tuple[int, int], outlined: bool) -> Labels:
    """One more defect. Where labels are outlines, the box is its outline. `size` is width and height."""
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], size[0]), min(box[1] + box[3], size[1])
    outline = [[left, top, right, top, right, bottom, left, bottom]] if outlined else None
    defect = Instance(category, (left, top, right - left, bottom - top), outline)
    is_only_painted = labels.pixels is not None and outlined and not labels.instances
    instances = [] if is_only_painted else [*labels.instances, defect]
    return Labels(instances, labels.pixels and _repainted(labels.pixels, defect, 0, category + 1), labels.kind)


def without_defects(labels: Labels) -> Labels:
    return remap_classes(labels, [None] * (1 + max(labels.categories, default=0)))


def _repainted(pixels: LabelMap, defect: Instance, old: int, new: int) -> LabelMap:
    height, width = pixels.height, pixels.width
    x, y, across, down = defect.box
    shape = defect.shape or [[x, y, x + across, y, x + across, y + down, x, y + down]]
    canvas = paint(Labels(pixels=pixels), height, width)
    canvas[rle.draw(rle.compress(shape, height, width), height, width) & (canvas == old)] = new
    return pack(height, width, *runs_of(canvas))


def painted_over(pixels: LabelMap, drawn: list[Instance]) -> LabelMap:
    """A label map of just those outlines, which ignores the same pixels as before."""
    canvas = paint(Labels(drawn), pixels.height, pixels.width)
    ignored = paint(Labels(pixels=pixels), pixels.height, pixels.width) == IGNORE
    return pack(pixels.height, pixels.width, *runs_of(np.where(ignored & (canvas == 0), np.uint8(IGNORE), canvas)))
