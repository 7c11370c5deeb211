"""The files of a dataset, and what each holds. Nothing here is parsed or decoded twice."""

import glob
from collections.abc import Iterable, Sequence
from functools import cached_property

from PIL import Image

from flawboard_eval.datasets.appearance import Appearance, appearance_of
from flawboard_eval.datasets.model import WHOLE
from flawboard_eval.datasets.patterns import steps_of
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations, ListedImage
from flawboard_eval.datasets.readers.formats.declaration import (
    CollectionFormat,
    LabelFormat,
    ListingFormat,
    PerImageFormat,
)
from flawboard_eval.datasets.readers.layout import FILE_NAMES
from flawboard_eval.datasets.readers.pairing import Partners, PathIndex, steps_in
from flawboard_eval.datasets.readers.places import Places, split_within
from flawboard_eval.io.images import upright_size
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.io.photos import decode_photo, without_alpha
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused

ARRAY_SUFFIX = ".npy"  # An array may be a mask or a frame, but needs no explaining if it is neither.


def is_picture(entry: Entry) -> bool:
    return entry.suffix in PHOTO_SUFFIXES or entry.suffix == ARRAY_SUFFIX


class Inventory:
    def __init__(self, entries: list[Entry]) -> None:
        self.layout_files = [entry for entry in entries if entry.name.lower() in FILE_NAMES]
        self.entries = [entry for entry in entries if entry not in self.layout_files]
        self.pictures = [entry for entry in self.entries if is_picture(entry)]
        self.others = [entry for entry in self.entries if not is_picture(entry)]
        self.places = Places({entry.folders for entry in self.entries})
        self._root = "".join(f"{folder}/" for folder in self.places.root)
        self._annotations: dict[Entry, Annotations] = {}
        self._listings: dict[Entry, list[ListedImage]] = {}
        self._appearances: dict[Entry, Appearance] = {}

    def path_of(self, entry: Entry) -> str:
        """As patterns spell it: without the folders around the whole dataset, which an archive may or may not have."""
        return entry.path.removeprefix(self._root)

    def within_root(self, pattern: str) -> str:
        """The pattern without those folders, if it was written with some of them."""
        steps = steps_of(pattern)
        root = self.places.root
        if steps[0] not in self._top_names:
            for start in range(len(root)):
                if steps[: len(root) - start] == root[start:]:
                    return "/".join(steps[len(root) - start :]) or "**"
            if len(self._top_folders) == 1 and not glob.has_magic(steps[0]):  # A README may lie beside the wrapper.
                return "/".join((*map(glob.escape, self._top_folders), *steps))
        return pattern

    @cached_property
    def _top_names(self) -> set[str]:
        return {self.path_of(entry).partition("/")[0] for entry in self.entries}

    @cached_property
    def _top_folders(self) -> set[str]:
        paths = map(self.path_of, self.entries)
        return {path.partition("/")[0] for path in paths if "/" in path}

    def split_of(self, label_file: Entry) -> str | None:
        """The split that the folder or the name of a file gives all the images in it."""
        return self.places(label_file).split or split_within(label_file.stem)[0]

    def split_or_whole(self, entry: Entry) -> str:
        return self.places(entry).split or WHOLE

    def annotations(self, entry: Entry, format: CollectionFormat, photos: PathIndex) -> Annotations:
        def size_by_name(path: str) -> tuple[int, int] | None:
            photo = photos.listed_in(entry, path, self.split_of(entry))
            return (size_of(photo) or (0, 0)) if photo else None  # A damaged one is reported when it is read.

        if entry not in self._annotations:
            self._annotations[entry] = format.read(entry, size_by_name)
        return self._annotations[entry]

    def annotations_of_one(self, entry: Entry, format: PerImageFormat) -> Annotations:
        """A fault in the file is that image's alone."""
        if entry not in self._annotations:
            try:
                self._annotations[entry] = format.read(entry)
            except Refused as error:
                self._annotations[entry] = Annotations([AnnotatedImage("", fault=str(error))], [])
        return self._annotations[entry]

    def listing(self, entry: Entry, format: ListingFormat) -> list[ListedImage]:
        if entry not in self._listings:
            self._listings[entry] = format.read(entry)
        return self._listings[entry]

    def photos_listed_in(self, entry: Entry, format: CollectionFormat, photos: PathIndex) -> list[Entry | None]:
        """The photo of each image that the file names. None where it is missing."""
        split = self.split_of(entry)
        images = self.annotations(entry, format, photos).images
        return [photos.listed_in(entry, image.name, image.split or split) for image in images]

    def photos_named_like(self, entry: Entry, format: LabelFormat, partners: Partners) -> list[Entry]:
        """The photos that a file of one image could equally well be for."""
        found = partners.candidates(entry)
        if found or not isinstance(format, PerImageFormat):
            return found
        # The name inside goes stale when files are renamed, so it only helps where the file's own does not.
        name = self.annotations_of_one(entry, format).images[0].name
        return partners.candidates(entry, stem=steps_in(name)[-1]) if name else []

    def appearance(self, picture: Entry) -> Appearance:
        return self.appearances([picture])[0]

    def appearances(self, pictures: Sequence[Entry]) -> list[Appearance]:
        unseen = [picture for picture in pictures if picture not in self._appearances]
        self._appearances.update(zip(unseen, parallel_map(_appearance, unseen, batch=8), strict=True))
        return [self._appearances[picture] for picture in pictures]


def decoded(picture: Entry) -> Image.Image | None:
    try:
        return decode_photo(picture.read(), picture)
    except Refused:
        return None


def _appearance(picture: Entry) -> Appearance:
    """A damaged file passes for a photo, and is reported when the photos are read."""
    try:
        raw = picture.read()
        return appearance_of(without_alpha(decode_photo(raw, picture)), raw)
    except Refused:
        return Appearance.PHOTO


def by_folder(entries: Iterable[Entry]) -> dict[tuple[str, ...], list[Entry]]:
    grouped: dict[tuple[str, ...], list[Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.folders, []).append(entry)
    return grouped


def evenly_spaced(entries: list[Entry], count: int) -> list[Entry]:
    """At most so many, evenly spread."""
    return entries[:: max(1, -(-len(entries) // count))]


def size_of(picture: Entry) -> tuple[int, int] | None:
    try:
        return upright_size(picture)
    except Refused:
        return None
