"""Label files for images that a version has already."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from flawboard_eval.datasets.model import VISIBLE, WHOLE, Dataset, Sample
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.readers.formats import yolo
from flawboard_eval.datasets.readers.separate_labels import read_masks
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.io.names import PHOTO_SUFFIXES, without_suffix
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief, some


def flat_name(sample: Sample) -> str:
    """A stem that no image of another split or subset has, for tools that keep no folders."""
    return without_suffix(sample.path).replace("/", "__")


def _tails(path: str) -> Iterator[str]:
    """The whole path first, without its file ending."""
    steps = without_suffix(path).casefold().split("/")
    for first in range(len(steps)):
        yield "/".join(steps[first:])


class _Naming:
    """Finds an image by one of the ways to name it. Folders count as far as they tell images apart."""

    def __init__(self, base: Base, names: Mapping[str, str], has_splits: bool = True) -> None:
        self._base = base
        self._has_splits = has_splits
        self._paths: dict[str, list[str]] = defaultdict(list)
        for path, name in names.items():
            for tail in _tails(name):
                self._paths[tail].append(path)

    def candidates(self, name: str, split: str) -> list[str]:
        found = next((self._paths[tail] for tail in _tails(name) if tail in self._paths), [])
        return [path for path in found if split == WHOLE or not self._has_splits or self._was_in(path, split)]

    def _was_in(self, path: str, split: str) -> bool:
        """Each split may have a 001.png, and labels of one must never land on another's."""
        return split == self._base.by_path[path].split or split in self._base.origins[path].split("/")[:-1]


def find_images(base: Base, wanted: Sequence[tuple[str, str]]) -> list[Sample | None]:
    """The image for each name and split. All go by original, public or flat names: whichever finds the most."""
    namings = [
        _Naming(base, base.origins),
        _Naming(base, {path: path for path in base.by_path}),
        _Naming(base, {path: f"{flat_name(sample)}.png" for path, sample in base.by_path.items()}, has_splits=False),
    ]
    readings = [[naming.candidates(name, split) for name, split in wanted] for naming in namings]
    counts = [sum(map(bool, reading)) for reading in readings]
    best, *as_good = (reading for reading, count in zip(readings, counts, strict=True) if count == max(counts))
    for at, (name, _) in enumerate(wanted):
        meant = {path for reading in (best, *as_good) for path in reading[at]}
        if len(meant) > 1:
            images = some((f"{base.origins[path]} (handed out as {path})" for path in sorted(meant)), 3)
            raise Refused(f"“{brief(name)}” could be any of {images}. Name its folder, or import the whole dataset.")
    return [base.by_path[paths[0]] if paths else None for paths in best]


def read_labels(files: list[Entry], base: Base, hints: Hints) -> Dataset:
    """The images that the files label, as the files name them. The photos may come along, and are not read."""
    subset = base.dataset.subsets[0]
    if base.dataset.layout == "images and masks" and not any(file.suffix in (".json", ".xml") for file in files):
        return read_masks(files, subset, hints)
    label_files = [file for file in files if yolo.recognises(file)]
    if label_files and not any(file.suffix in PHOTO_SUFFIXES for file in files):
        # YOLO's labels have neither sizes nor class names of their own.
        names = hints.classes or tuple(category.name for category in subset.classes)
        return read_dataset([*files, *_photos_beside(label_files, base)], replace(hints, classes=names))
    return read_dataset(files, hints)


def _photos_beside(label_files: list[Entry], base: Base) -> Iterator[Entry]:
    """Only theirs, since to YOLO a photo without a label file is defect-free."""
    names = ["/".join([*file.folders, f"{file.stem}.png"]).replace("labels/", "") for file in label_files]
    for file, sample in zip(label_files, find_images(base, [(name, WHOLE) for name in names]), strict=True):
        if sample:
            photo = sample.files[VISIBLE]
            folders = ["images" if folder == "labels" else folder for folder in file.folders]
            yield replace(photo, path="/".join([*folders, file.stem + photo.suffix]))
