"""From the regions that a labelling tool drew on one image to that image's instances."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from flawboard_eval import limits
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.readers.formats import outlines
from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box, Rle
from flawboard_eval.io.names import name_key, plain_name
from flawboard_eval.refusals import Refused, some


@dataclass(frozen=True)
class Region:
    label: str
    box: Box
    shape: rle.Shape | None = None  # None: an upright box, which says nothing of the defect's outline.
    group: Hashable = None  # Regions of one class and one group are one defect.
    difficult: bool = False

    @classmethod
    def outlined(cls, label: str, shape: rle.Shape) -> Region:
        return cls(label, outlines.bounds(shape), shape)

    @classmethod
    def turned(cls, label: str, box: Box, degrees: float, pivot: outlines.Point | None = None) -> Region:
        return cls.outlined(label, outlines.rotated_box(box, degrees, pivot)) if degrees % 360 else cls(label, box)

    @property
    def outline(self) -> rle.Shape:
        return self.shape or outlines.rotated_box(self.box, 0)


class ClassNames:
    """A file's classes in the order of their first mention. Names that look alike are one."""

    def __init__(self, declared: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self._indices: dict[str, int] = {}
        for name in declared:
            self.index(name)

    def index(self, name: str) -> int:
        key = name_key(name)
        if key not in self._indices:
            self._indices[key] = len(self.names)
            self.names.append(plain_name(name))
        return self._indices[key]


def image_size(width: float | None, height: float | None) -> tuple[int, int]:
    """Width and height as a file states them, or zeros where it does not."""
    if not width or not height:
        return 0, 0
    if not (width >= 1 and height >= 1 and width * height <= limits.PIXELS):
        raise Refused(f"its size is given as {width:g}×{height:g}; the limit is {limits.PIXELS:,} pixels.")
    return round(width), round(height)


def to_instances(
    regions: Sequence[Region], tags: Sequence[str], classes: ClassNames, width: int, height: int
) -> list[Instance]:
    """One instance for each defect. `tags` are labels of the whole image."""
    if not regions and tags and not any(map(is_good, tags)):
        raise Refused(
            f"it is tagged “{some(tags)}” but nothing is drawn on it, so it may not be defect-free. "
            "Draw the defect, or remove the tag. For classification, put the images in a folder for each class."
        )
    groups: dict[Hashable, list[Region]] = {}
    for position, region in enumerate(regions):
        _check(region, width, height)
        key = position if region.group is None else (name_key(region.label), region.group)
        groups.setdefault(key, []).append(region)
    return [_instance(group, classes, width, height) for group in groups.values()]


def _check(region: Region, width: int, height: int) -> None:
    if not name_key(region.label):
        raise Refused("a shape has no label. Give it one, or delete it.")
    if not all(map(math.isfinite, region.box)):
        raise Refused("a shape has a coordinate that is not a finite number.")
    if region.shape is not None and not isinstance(region.shape, Rle) and width:
        rle.perimeter(region.shape, height, width)


def _instance(group: list[Region], classes: ClassNames, width: int, height: int) -> Instance:
    first = group[0]
    box = first.box
    shape = first.shape
    if len(group) > 1:
        joined = outlines.union([region.outline for region in group], width, height)
        box = outlines.bounds(joined)
        shape = joined if any(region.shape is not None for region in group) else None
    return Instance(classes.index(first.label), box, shape, difficult=all(region.difficult for region in group))
