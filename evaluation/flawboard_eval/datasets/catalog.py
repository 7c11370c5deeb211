"""What participants can see of a split: its images and classes.

Readers of predictions are given this and never the labels, so that no refusal can depend on one.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from flawboard_eval.datasets.affixes import Affixes, shared_affixes
from flawboard_eval.datasets.model import WHOLE, Dataset, split_named
from flawboard_eval.io.coco_records import Id, plain_id
from flawboard_eval.io.names import PHOTO_SUFFIXES, name_key, under, without_suffix
from flawboard_eval.refusals import Refused, brief, some

ELSEWHERE = -1  # An image of another split or version, or a subset that is not scored.
PADDED = re.compile(r"0\d")
SUFFIXES = (*PHOTO_SUFFIXES, ".npy", ".txt", ".json")
PROBES = 5  # The names that an affix is tried on before it is tried on all.


def _no_suffix(name: str) -> str:
    return without_suffix(name, SUFFIXES)


def _steps(path: str) -> list[str]:
    return [step for step in re.split(r"[/\\]", unicodedata.normalize("NFC", path).strip().casefold()) if step] or [""]


def _failures(found: Iterable[int | Refused]) -> int:
    return sum(isinstance(image, Refused) for image in found)


class Catalog:
    """A split's images, in the order of `dataset.samples`, and ways to find one from what a file calls it."""

    def __init__(self, dataset: Dataset) -> None:
        samples = dataset.samples
        self.subsets = dataset.subsets
        self.split = samples[0].split
        self.other_splits = set(dataset.other_splits)
        position = {subset.name: index for index, subset in enumerate(self.subsets)}
        self.subset = np.array([position[sample.subset] for sample in samples], np.int32)
        self.width = np.array([sample.width for sample in samples], np.int64)
        self.height = np.array([sample.height for sample in samples], np.int64)
        self.names = [under(sample.subset, sample.name) for sample in samples]
        self.keypoint_numbers = [dataset.keypoint_numbers.get(subset.name, 0) for subset in self.subsets]
        self.ids = [sample.id for sample in samples]
        findable = [*samples, *dataset.withdrawn]
        self._subset_of = np.array([position.get(sample.subset, ELSEWHERE) for sample in findable], np.int32)
        gone = {sample.subset for sample in dataset.withdrawn} - {*position, *dataset.other_subsets}
        self._withdrawn_subsets = {_steps(name)[-1] for name in gone if name}
        self._subset_named = {_steps(name)[-1]: ELSEWHERE for name in (*dataset.other_subsets, *gone) if name}
        self._subset_named |= {_steps(name)[-1]: index for name, index in position.items() if name}
        self._by_id: dict[Id, list[int]] = defaultdict(list)
        self._by_tail: dict[tuple[str | int, ...], list[int]] = defaultdict(list)
        for index, sample in enumerate(findable):
            if sample.id is not None:
                self._by_id[sample.id].append(index)
            *folders, name = _steps(sample.name)
            stem = _no_suffix(name)
            for last in {name, stem, plain_id(stem)}:  # Spreadsheets and Ultralytics turn 0007 into 7.
                for depth in range(len(folders) + 1):
                    self._by_tail[*folders[depth:], last].append(index)

    def __len__(self) -> int:
        return len(self.names)

    def size(self, image: int) -> tuple[int, int]:
        return int(self.height[image]), int(self.width[image])

    def subset_in(self, path: str) -> int | None:
        """The subset that a file's name or folders give: Cable.segm.json, or Cable/predictions.json."""
        if not self._subset_named:
            return None
        *folders, name = _steps(path)
        stems = [name.rsplit(".", cuts)[0] for cuts in range(3)]
        return self._first_subset([*stems, *reversed(folders)])

    def _first_subset(self, steps: Iterable[str]) -> int | None:
        return next((self._subset_named[step] for step in steps if step in self._subset_named), None)

    def by_id(self, value: Id, subset: int | None = None) -> int:
        found = self._by_id.get(value) or self._by_id.get(plain_id(value), [])
        return self._only_image(found, subset, "image_id {}", value)

    def by_name(self, value: Id, subset: int | None = None) -> int:
        """The image that a name, stem or path means. Folders count only as far as they tell images apart."""
        *folders, name = _steps(value if isinstance(value, str) else str(plain_id(value)))
        subset = self._first_subset(reversed(folders)) if subset is None else subset
        if subset == ELSEWHERE and self._withdrawn_subsets.intersection(folders):
            return ELSEWHERE
        if subset == ELSEWHERE:
            raise Refused(f"“{brief(value)}” is in a subset that is not scored. Leave that subset out.")
        folders = [folder for folder in folders if not split_named(folder)][-8:]
        stem = _no_suffix(name)
        for depth in range(len(folders) + 1):
            for last in (name, stem, _no_suffix(stem), plain_id(stem), stem.replace("\xa0", " ")):
                found = self._by_tail.get((*folders[depth:], last), [])
                if found and (subset is None or subset in self._subset_of[found]):
                    return self._only_image(found, subset, "“{}”", value)
        return self._only_image([], subset, "“{}”", value)

    def by_paths(self, paths: Sequence[str]) -> list[int | Refused]:
        """As `by_name`, for the files of an archive that may hold other splits as well."""
        found: list[int | Refused] = [ELSEWHERE] * len(paths)
        by_subset: dict[int | None, list[int]] = defaultdict(list)
        for position, path in enumerate(paths):
            folders = _steps(path)[:-1]
            splits = [split for split in map(split_named, folders) if split]
            if not splits or splits[-1] not in self.other_splits:
                by_subset[self._first_subset(reversed(folders))].append(position)
        for positions in by_subset.values():
            images = [self._attempt(True, paths[position], None) for position in positions]
            images = self._without_affixes([(paths[position], None) for position in positions], images)
            for position, image in zip(positions, images, strict=True):
                found[position] = image
        return found

    def _without_affixes(
        self, names: Sequence[tuple[Id | None, int | None]], found: list[int | Refused]
    ) -> list[int | Refused]:
        """Where no name is an image's, try them without a prefix and suffix that they all share.

        That reading is taken if it finds most of the images, and no other one finds as many different ones.
        """
        if not all(isinstance(image, Refused) for image in found) or not names:
            return found
        steps = [_steps(name) for name, _ in names if isinstance(name, str)]
        if len(steps) < len(names):
            return found
        stems = [_no_suffix(path[-1]) for path in steps]

        def read(affixes: Affixes, count: int) -> list[int | Refused]:
            stripped = ("/".join([*steps[at][:-1], affixes.strip(stems[at])]) for at in range(min(count, len(names))))
            return [self._attempt(True, name, subset) for name, (_, subset) in zip(stripped, names, strict=False)]

        readings = {}
        for affixes in shared_affixes(stems):
            if any(self._may_strip(affixes, image) for image in read(affixes, PROBES) if isinstance(image, int)):
                images = read(affixes, len(names))
                readings[tuple(image if isinstance(image, int) else None for image in images)] = images
        misses = sorted(reading.count(None) for reading in readings)
        if not misses or 2 * misses[0] >= len(names) or misses.count(misses[0]) > 1:
            return found
        return readings[min(readings, key=lambda reading: reading.count(None))]

    def _may_strip(self, affixes: Affixes, image: int) -> bool:
        """Not if it names another split or subset: train_001 is not the test image 001."""
        splits = {split_named(word) for word in affixes.words}
        text = f"{affixes.prefix} {affixes.suffix}"
        subsets = {
            subset
            for name, subset in self._subset_named.items()
            if re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text)
        }
        other_splits = {"train", "val", *self.other_splits} - {self.split}
        return not splits & other_splits and (not subsets or self.subset[image] in subsets)

    def _only_image(self, found: Sequence[int], subset: int | None, spelling: str, value: Id) -> int:
        found = found if subset is None else [image for image in found if self._subset_of[image] == subset]
        if found and min(found) >= len(self):
            return ELSEWHERE
        found = [image for image in found if image < len(self)]
        if len(found) == 1:
            return found[0]
        called = spelling.format(brief(value))
        if len(found) > 1:
            apart = len({self.subset[image] for image in found}) > 1
            cure = "Send a file or folder for each subset, named after it" if apart else "Include its folder"
            raise Refused(f"{called} could be any of {some((self.names[image] for image in found), 3)}. {cure}.")
        example = int(np.searchsorted(self.subset, subset or 0))
        example_id = "" if self.ids[example] is None else f", id {brief(self.ids[example])}"
        split = "the truth" if self.split == WHOLE else f"the `{self.split}` split"
        raise Refused(
            f"{called} is not an image of {split}, whose first is {brief(self.names[example])}{example_id}. "
            "Predict on those images, and keep their file names."
        )

    def identify(self, keys: Sequence[tuple[Id | None, Id | None, int | None]]) -> list[int | Refused]:
        """The image for each (name, id, subset), or why there is none. A name decides.

        Ids are read one way for the whole file: as COCO ids if they all are, and otherwise as stems, which is what
        Ultralytics writes. Leading zeros mark them as stems. A name that is no image's may likewise be an id.
        """
        if len(keys) > 4 * len(self) + 1000:
            raise Refused(f"The predictions name {len(keys):,} different images, but there are only {len(self):,}.")
        first = [self._attempt(name is not None, id if name is None else name, subset) for name, id, subset in keys]
        padded = any(
            PADDED.match(id) and id not in self._by_id for name, id, _ in keys if name is None and isinstance(id, str)
        )
        if not padded and not _failures(first):
            return first
        second = [self._attempt(name is None, id if name is None else name, subset) for name, id, subset in keys]
        both = any(name is not None and id is not None for name, id, _ in keys)
        if (_failures(second) < _failures(first) or (padded and not _failures(second))) and not both:
            return second
        return self._without_affixes([(id if name is None else name, subset) for name, id, subset in keys], first)

    def _attempt(self, as_name: bool, value: object, subset: int | None) -> int | Refused:
        if not isinstance(value, (int, float, str)):
            return Refused("it names no image. Give image_id or file_name.")
        try:
            return self.by_name(value, subset) if as_name else self.by_id(value, subset)
        except Refused as error:
            return error.with_traceback(None)

    def has_name(self, word: str) -> bool:
        """Whether an image, a subset or a class is called so."""
        classes = {name_key(category.name) for subset in self.subsets for category in subset.classes}
        name = _steps(word)[-1]
        return (name,) in self._by_tail or name in self._subset_named or name_key(word) in classes

    def class_table(self, subset: int) -> str:
        return some((f"{category.id} {category.name}" for category in self.subsets[subset].classes), 12)
