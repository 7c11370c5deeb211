"""A unit is what the line rejects or passes: one image, or all the images of one part."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.comparing.intervals import SampleSize
from flawboard_eval.datasets.slices import column_named, metadata_columns
from flawboard_eval.decisions.line import Line

type Chosen = NDArray[np.bool_]  # (units,)
type Scores = NDArray[np.float64]  # -inf is never rejected.


@dataclass(frozen=True, kw_only=True)
class LabelledImage:
    name: str  # As the entries know it.
    subset: str = ""
    classes: tuple[str, ...] = ()  # Of its defects.
    group: int | None = None  # Its leak group.
    is_public: bool = False  # Whether it is in the public part of a split that has a private one too.
    metadata: Mapping[str, str]
    width: int
    height: int
    brightness: float | None = None


@dataclass(frozen=True)
class Units:
    images: Sequence[LabelledImage]
    of_image: NDArray[np.int64]  # (images,) the unit that each belongs to
    defective: Chosen
    escape_cost: NDArray[np.float64]  # (units,) that of its dearest class; 0 for a good unit
    group: NDArray[np.int64]  # (units,) numbered from 0. Units of one group are not independent.

    @classmethod
    def of(cls, images: Sequence[LabelledImage], line: Line, classes: Iterable[str]) -> Units:
        """`classes` are all those of the dataset."""
        of_image = _numbered(_part_keys(images, line))
        count = int(of_image.max()) + 1
        costs = line.escape_costs(classes)
        escape_cost = np.zeros(count)
        np.maximum.at(
            escape_cost, of_image, [max(map(costs.__getitem__, image.classes), default=0) for image in images]
        )
        defective = np.bincount(of_image, [bool(image.classes) for image in images]) > 0
        if line.part_column:
            return cls(images, of_image, defective, escape_cost, np.arange(count))
        groups = [-1 - at if image.group is None else image.group for at, image in enumerate(images)]
        return cls(images, of_image, defective, escape_cost, _numbered(groups))

    def __len__(self) -> int:
        return len(self.defective)

    @cached_property
    def shows_defect(self) -> NDArray[np.bool_]:
        """(images,)"""
        return np.array([bool(image.classes) for image in self.images])

    def scores(self, image_scores: Scores) -> Scores:
        """A part is rejected if any of its images is."""
        scores = np.full(len(self), -np.inf)
        np.maximum.at(scores, self.of_image, image_scores)
        return scores

    def holding(self, images: NDArray[np.bool_]) -> Chosen:
        """The units that have any of these images."""
        return np.bincount(self.of_image, images, len(self)) > 0

    def only(self, chosen: Chosen) -> Units:
        kept = chosen[self.of_image]
        return Units(
            [image for image, is_kept in zip(self.images, kept, strict=True) if is_kept],
            (np.cumsum(chosen) - 1)[self.of_image[kept]],
            self.defective[chosen],
            self.escape_cost[chosen],
            np.unique(self.group[chosen], return_inverse=True)[1],
        )

    def sample_size(self, chosen: Chosen) -> SampleSize:
        return SampleSize.of(chosen, self.group)

    def has_both_kinds(self, chosen: Chosen) -> bool:
        return bool(self.defective[chosen].any() and not self.defective[chosen].all())

    def one_half(self) -> Chosen:
        """Every other defective group and every other good one, in an order that no entry has a say in."""
        names = np.full(int(self.group.max()) + 1, "", object)
        names[self.group[self.of_image]] = [f"{image.subset}/{image.name}" for image in self.images]
        shuffled = np.argsort([hashlib.sha256(name.encode(errors="replace")).hexdigest() for name in names])
        is_defective = np.bincount(self.group, self.defective)[shuffled] > 0
        return np.isin(self.group, np.append(shuffled[is_defective][1::2], shuffled[~is_defective][1::2]))


def part_column(images: Sequence[LabelledImage], line: Line) -> str:
    """As the metadata spells it. Empty if the line names none."""
    return line.part_column and column_named(line.part_column, metadata_columns(images))


def _part_keys(images: Sequence[LabelledImage], line: Line) -> list[Hashable]:
    """An image without a value is a part of its own."""
    column = part_column(images, line)
    values = [image.metadata.get(column) if column else None for image in images]
    return [(images[at].subset, value) if value else at for at, value in enumerate(values)]


def _numbered(keys: Sequence[Hashable]) -> NDArray[np.int64]:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys], np.int64)
