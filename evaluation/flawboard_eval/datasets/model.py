"""The one in-memory form of a dataset. Every layout is read into it, and every task's truth derives from it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import msgspec

from flawboard_eval.datasets.findings import OF_METADATA, Finding
from flawboard_eval.datasets.roles import FileRole
from flawboard_eval.io.geometry import Box, Polygons, Rle
from flawboard_eval.io.names import without_suffix
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, some

# The keys of a sample's files.
VISIBLE = "visible"
THERMAL = "thermal"
RANGE = "range"
MASK = "mask"
MODALITIES = (VISIBLE, THERMAL, RANGE)  # Those that participants get.
IGNORE = 255  # In a label map.
WHOLE = "all"  # The split of a dataset that has none, and the one part of a split that is scored whole.
# The parts of a hidden split.
PUBLIC = "public"
PRIVATE = "private"
DECOY = "decoy"  # The part that is never scored.


class Instance(msgspec.Struct, frozen=True, omit_defaults=True):
    """One defect."""

    category: int  # Index into its subset's classes.
    box: Box
    shape: Polygons | Rle | None = None
    area: float | None = None  # As the labels state it; COCO's size ranges go by this.
    crowd: bool = False
    difficult: bool = False  # Pascal VOC's: finding it earns nothing and missing it costs nothing.


class LabelMap(msgspec.Struct, frozen=True):
    """A class for each pixel, as runs along the rows. 0 is the background and k is the class at index k - 1."""

    height: int
    width: int
    ends: bytes  # Little-endian uint32: the flat position after each run.
    values: bytes  # uint8


class Labels(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known about one image. Empty labels mean that it is defect-free."""

    instances: list[Instance] = []
    pixels: LabelMap | None = None
    kind: int | None = None  # The class that the image's folder gives it.

    @property
    def categories(self) -> set[int]:
        painted = set(self.pixels.values) - {0, IGNORE} if self.pixels else set()
        named = set() if self.kind is None else {self.kind}
        return {value - 1 for value in painted} | {instance.category for instance in self.instances} | named

    @property
    def defective(self) -> bool:
        return bool(self.categories)

    def agree_with(self, other: Labels | None) -> bool:
        """Whether they mark the same defects, to the pixel: exporters round two copies of an image differently."""
        if other is None or (self.kind, self.pixels) != (other.kind, other.pixels):
            return False
        if len(self.instances) != len(other.instances):
            return False
        pairs = zip(self._sorted_boxes(), other._sorted_boxes(), strict=True)
        return all(first[:2] == second[:2] and math.dist(first[2], second[2]) <= 2 for first, second in pairs)

    def _sorted_boxes(self) -> list[tuple[int, bool, Box]]:
        return sorted((instance.category, instance.crowd, instance.box) for instance in self.instances)

    @property
    def located(self) -> bool:
        """Whether the labels say where the defects are, if there are any."""
        return self.kind is None or self.pixels is not None or bool(self.instances)

    @property
    def outlined(self) -> bool:
        """Whether they say so to the pixel."""
        return self.pixels is not None or (
            self.located and all(instance.shape is not None for instance in self.instances)
        )


class Category(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int  # What predictions call it.
    name: str
    color: int | None = None  # 0xRRGGBB in label maps.
    palette_color: int | None = None  # How the truth's palette shows it, where its indices are the classes.


class Subset(msgspec.Struct, frozen=True):
    """One product, with its own classes. A dataset of one product has one subset, whose name is empty."""

    name: str
    classes: list[Category]
    background: Category = Category(0, "background")


@dataclass(frozen=True, slots=True)
class Sample:
    """One image, with a file for each modality."""

    subset: str
    split: str
    name: str  # Unique within the subset's split, such as "hole/003.png".
    id: int | str | None = None  # COCO's image id.
    width: int = 0  # 0 until measured.
    height: int = 0
    labels: Labels | None = None  # None: unknown, which is not the same as defect-free.
    files: dict[str, Entry] = field(default_factory=dict)
    part: str = WHOLE
    group: int | None = None  # Images that could leak into one another share a group.
    # By column, such as {"loom": "7"}. Numbers and dates have one spelling, and an empty cell is left out.
    metadata: Mapping[str, str] = field(default_factory=dict)
    brightness: float | None = None  # The mean grey level, 0 to 255, once it is measured.

    @property
    def stem(self) -> str:
        """The name without its file ending."""
        return without_suffix(self.name)

    @property
    def path(self) -> str:
        """What messages and remedies call it."""
        return "/".join(step for step in (self.subset, self.split != WHOLE and self.split, self.name) if step)

    def is_called(self, pattern: str) -> bool:
        return pattern in (self.path, self.name) or fnmatchcase(self.path, pattern)


@dataclass(frozen=True)
class Dataset:
    layout: str
    subsets: list[Subset]
    samples: list[Sample]
    findings: list[Finding] = field(default_factory=list)
    other_splits: tuple[str, ...] = ()  # Those that were left out of `samples`.
    other_subsets: tuple[str, ...] = ()  # Likewise.
    withdrawn: tuple[Sample, ...] = ()  # Images that only other versions have. Predictions for them are ignored.
    roles: dict[str, FileRole] = field(default_factory=dict)  # Of every file that it was read from, by path.
    keypoint_numbers: dict[str, int] = field(default_factory=dict)  # After each box of a YOLO pose set, by subset.
    layout_file: str = ""  # The YAML that gave those roles.

    @property
    def splits(self) -> list[str]:
        return sorted({sample.split for sample in self.samples}, key=split_order)

    def only_subsets(self, names: Sequence[str]) -> Dataset:
        subsets = [subset for subset in self.subsets if subset.name in names]
        if unknown := set(names) - {subset.name for subset in subsets}:
            known = some((subset.name for subset in self.subsets if subset.name), 20) or "none"
            raise Refused(f"There is no subset called {some(sorted(unknown))}. The subsets are: {known}.")
        samples = [sample for sample in self.samples if sample.subset in names]
        others = tuple(subset.name for subset in self.subsets if subset.name not in names)
        return replace(self, subsets=subsets, samples=samples, other_subsets=others)

    def only(self, split: str | None) -> Dataset:
        """One split: by default `test`, or the only one, or the only labelled test split."""
        splits = self.splits
        if split is None:
            labelled = {sample.split for sample in self.samples if sample.labels is not None}
            tests = [name for name in splits if name in labelled and name.startswith("test")]
            choices = ["test"] if "test" in splits else splits if len(splits) == 1 else tests
            if len(choices) != 1:
                raise Refused(f"The truth has no `test` split. Name one with --split: {some(splits)}.")
            split = choices[0]
        chosen = split if split in splits else split_named(split)
        if chosen not in splits:
            raise Refused(f"The truth has no split called {some([split])}. Its splits are: {some(splits)}.")
        samples = [sample for sample in self.samples if sample.split == chosen]
        present = {sample.subset for sample in samples}
        return replace(
            self,
            subsets=[subset for subset in self.subsets if subset.name in present],
            samples=samples,
            findings=[finding for finding in self.findings if finding.split == chosen or finding.check in OF_METADATA],
            other_splits=tuple(name for name in (*splits, *self.other_splits) if name != chosen),
        )


SPLIT_WORDS = {
    "train": r"train(ing)?",
    "val": r"val(id(ation)?)?",
    "test": r"test(ing)?",
    "inference": r"inference",
    "unlabelled": r"unlabell?ed",
}


def split_named(word: str) -> str | None:
    """The split that a folder's name stands for: `Valid` and `val2017` are `val`; `test_public` stays itself."""
    word = word.lower()
    for split, pattern in SPLIT_WORDS.items():
        if re.fullmatch(rf"({pattern})([_ -]?(\d{{4}}|set|data))?", word):
            return split
    return word.replace("-", "_") if re.fullmatch(r"test[_-](public|private|dev)(_mixed)?", word) else None


def split_order(split: str) -> tuple[int, str]:
    return (["train", "val"].index(split) if split in ("train", "val") else 2, split)
