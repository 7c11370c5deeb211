"""The site's own account of a downloaded split.

A layout can lose what a score depends on: YOLO has no image ids, crowds or boxes past the edge, and label maps have no
instances. So every archive also holds the labels as the site has them, in a folder that dataset readers pass over.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec

from flawboard_eval.datasets.export.writers import File, Info
from flawboard_eval.datasets.model import MODALITIES, WHOLE, Dataset, Labels, Sample, Subset, split_order
from flawboard_eval.io.names import DOWNLOAD_RECORDS, PHOTO_SUFFIXES
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief, misfit

ENDING = ".labels.json"
NOT_LABELS = (".yaml", ".md")  # People edit data.yaml to suit their machine.


class ListedImage(msgspec.Struct, frozen=True, omit_defaults=True):
    """A `Sample`, with the paths of its pictures by modality."""

    subset: str
    name: str
    id: int | str | None
    width: int
    height: int
    paths: dict[str, str]
    labels: Labels | None = None
    part: str = WHOLE
    group: int | None = None
    metadata: dict[str, str] = {}
    brightness: float | None = None


class Manifest(msgspec.Struct, frozen=True):
    info: Info
    split: str
    other_splits: tuple[str, ...]
    subsets: list[Subset]
    images: list[ListedImage]
    checksums: dict[str, int]  # The CRC-32 of each label file, by path.

    @property
    def dataset_name(self) -> str:
        return self.info.description.partition(":")[0]

    @property
    def has_labels(self) -> bool:
        return any(image.labels is not None for image in self.images)

    def dataset_in(self, folder: Path) -> Dataset:
        samples = []
        for image in self.images:
            files = {modality: _entry(folder, path) for modality, path in image.paths.items()}
            public = (image.subset, self.split, image.name, image.id, image.width, image.height)
            samples.append(
                Sample(*public, image.labels, files, image.part, image.group, image.metadata, image.brightness)
            )
        return Dataset("download", self.subsets, samples, other_splits=self.other_splits)

    def changed_files(self, folder: Path) -> list[str]:
        """The label files that have been edited, and the files that are gone."""
        gone = [path for path in (*self._pictures, *self.checksums) if not (folder / path).is_file()]
        if gone:
            return gone
        return [path for path, crc in self.checksums.items() if zlib.crc32((folder / path).read_bytes()) != crc]

    def added_photos(self, folder: Path) -> list[str]:
        """Those that lie among the split's own."""
        listed = {Path(path) for path in self._pictures}
        beside = [
            file.relative_to(folder)
            for parent in {path.parent for path in listed}
            for file in (folder / parent).iterdir()
        ]
        photos = [path for path in beside if path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")]
        return sorted(path.as_posix() for path in photos if path not in listed)

    @property
    def _pictures(self) -> list[str]:
        return [path for image in self.images for path in image.paths.values()]


def _entry(folder: Path, path: str) -> Entry:
    file = folder / path
    return Entry(path, 0, file.read_bytes, location=str(file))


class ManifestBuilder:
    """Is shown an archive's images and label files while they are written."""

    def __init__(self) -> None:
        self._images: list[ListedImage] = []
        self._checksums: dict[str, int] = {}
        self._groups: dict[int, int] = {}  # Numbered afresh, since the site's numbers run through hidden splits too.

    def add_image(self, sample: Sample, paths: Mapping[str, str]) -> None:
        pictures = {modality: path for modality, path in paths.items() if modality in MODALITIES}
        group = None if sample.group is None else self._groups.setdefault(sample.group, len(self._groups))
        public = (sample.subset, sample.name, sample.id, sample.width, sample.height, pictures)
        self._images.append(
            ListedImage(*public, sample.labels, sample.part, group, dict(sample.metadata), sample.brightness)
        )

    def add_label_file(self, path: str, content: bytes) -> None:
        if not path.endswith(NOT_LABELS):
            self._checksums[path] = zlib.crc32(content)

    def file(self, dataset: Dataset, info: Info) -> File:
        split = dataset.samples[0].split
        present = {image.subset for image in self._images}
        subsets = [subset for subset in dataset.subsets if subset.name in present]
        manifest = Manifest(info, split, dataset.other_splits, subsets, self._images, self._checksums)
        return _path_of(split), msgspec.json.encode(manifest)


def _path_of(split: str) -> str:
    return f"{DOWNLOAD_RECORDS}/{quote(split, safe='')}{ENDING}"


def downloaded_splits(folder: Path) -> list[str]:
    names = (unquote(file.name.removesuffix(ENDING)) for file in (folder / DOWNLOAD_RECORDS).glob(f"*{ENDING}"))
    return sorted(names, key=split_order)


def read_manifest(folder: Path, split: str) -> Manifest:
    file = folder / _path_of(split)
    try:
        return msgspec.json.decode(file.read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise Refused(f"{brief(file, 300)} is damaged ({misfit(error)}). Download the split again.") from error
