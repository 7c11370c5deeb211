"""One subset's photos as samples, with their names, splits and frames."""

from collections import Counter, defaultdict
from dataclasses import replace

from flawboard_eval.datasets.model import MASK, RANGE, THERMAL, VISIBLE, WHOLE, Sample, split_named
from flawboard_eval.datasets.readers.assigning import SubsetFiles
from flawboard_eval.datasets.readers.formats.annotations import ListedImage
from flawboard_eval.datasets.readers.formats.declaration import (
    ListingFormat,
)
from flawboard_eval.datasets.readers.inventory import is_picture
from flawboard_eval.datasets.readers.masks import MaskedImage
from flawboard_eval.datasets.readers.pairing import Partners, PathIndex
from flawboard_eval.datasets.readers.places import shared_start
from flawboard_eval.datasets.readers.reading import Reading
from flawboard_eval.datasets.readers.split_lists import listed_splits
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

UNLISTED = "unlisted"
MODALITIES = {Role.THERMAL: THERMAL, Role.RANGE: RANGE}


class Photos:
    """Without photos, each label file of one image, or else each mask, stands for its own."""

    def __init__(self, files: SubsetFiles, reading: Reading) -> None:
        self.files = files
        self.reading = reading
        self.are_real = bool(files.pictures[Role.PHOTO])
        label_files = [
            file for format, listed in files.labels_by_preference() if format.one_file_per_image for file in listed
        ]
        is_listed = any(not format.one_file_per_image for format in files.labels)
        self.entries = files.pictures[Role.PHOTO] or label_files or ([] if is_listed else files.pictures[Role.MASK])
        self.partners = Partners(self.entries, reading.inventory.places)
        self.index = PathIndex(self.entries if is_listed or files.layout.split_lists else (), reading.inventory.places)
        self._split_by_pattern = reading.patterns.by_key(files.layout.splits)
        self.samples = self._samples()

    def split_given(self, entry: Entry) -> str | None:
        """By the layout's patterns, or where it has none, by the names of the folders."""
        layout = self.files.layout
        inventory = self.reading.inventory
        if layout.splits or layout.split_lists:
            split = self._split_by_pattern(entry)
            return split and (split_named(split) or split)
        return inventory.places(entry).split if entry in self._own else inventory.split_of(entry)

    def _samples(self) -> dict[Entry, Sample]:
        layout = self.files.layout
        places = self.reading.inventory.places
        self._own = set(self.entries)
        list_of = self.reading.patterns.by_key(layout.split_lists)
        others = self.reading.inventory.others if layout.split_lists else ()
        split_of = {entry: list_of(entry) for entry in others}
        lists = [(split_named(split) or split, entry) for entry, split in split_of.items() if split]
        listed = listed_splits(lists, self.index)
        wrappers = len(shared_start({places(photo).below for photo in self.entries if not places(photo).split}))
        frames = self._frames()
        samples = {}
        for photo in self.entries:
            place = places(photo)
            split = self.split_given(photo) or listed.get(photo, UNLISTED if layout.splits or lists else WHOLE)
            is_label_file = not is_picture(photo)
            name = "/".join(
                (*place.below[0 if place.split else wrappers :], photo.stem if is_label_file else photo.name)
            )
            files = {VISIBLE: photo} | frames[photo] if self.are_real else {}
            samples[photo] = Sample(layout.name, split, name, files=files)
        paths = Counter(sample.path for sample in samples.values())
        return {  # Two folders with one meaning, such as val and valid, may hold the same name.
            photo: replace(sample, name=photo.path) if paths[sample.path] > 1 else sample
            for photo, sample in samples.items()
        }

    def _frames(self) -> dict[Entry, dict[str, Entry]]:
        frames: dict[Entry, dict[str, Entry]] = defaultdict(dict)
        for role, modality in MODALITIES.items():
            for frame in self.files.pictures[role]:
                photo = self.partners.of_derived(frame, role)
                if photo is None or frames[photo].setdefault(modality, frame) is not frame:
                    self.reading.orphan(frame, f"It is the {role} frame of no photo, or a second one.")
        return frames

    def masks(self) -> dict[Entry, list[Entry]]:
        masks_of: dict[Entry, list[Entry]] = defaultdict(list)
        for mask in self.files.pictures[Role.MASK]:
            photo = mask if mask in self._own else self.partners.of_derived(mask)
            if photo:
                masks_of[photo].append(mask)
            else:
                self.reading.orphan(mask)
        return masks_of


def images_by_folder(photos: Photos) -> dict[Entry, MaskedImage]:
    """Each photo with its masks, and with the class that the layout gives it."""
    layout = photos.files.layout
    kind_of = photos.reading.patterns.by_key(layout.defects | {"": layout.good})
    masks_of = photos.masks()
    marked = {}
    for photo, sample in photos.samples.items():
        kind = kind_of(photo)
        masks = masks_of[photo]
        files = sample.files | ({MASK: masks[0]} if masks else {})
        marked[photo] = MaskedImage(replace(sample, files=files), masks, kind is not None, kind or None)
    return marked


def images_by_listing(photos: Photos) -> list[MaskedImage]:
    """The rows of the subset's tables, and as unlabelled any photos that they do not list."""
    files = photos.files
    reading = photos.reading
    rows: list[tuple[Entry, ListedImage]] = []
    for format, tables in files.labels_by_preference():
        if isinstance(format, ListingFormat):
            for table in tables:
                rows += [(table, image) for image in reading.inventory.listing(table, format)]
    has_subsets = len({image.subset for _, image in rows}) > 1
    masks = PathIndex(files.pictures[Role.MASK], reading.inventory.places)
    marked: dict[str, MaskedImage] = {}
    for file, image in rows:
        photo = photos.index.only(image.path)
        mask = masks.only(image.mask) if image.mask else None
        found = photos.samples[photo].files if photo else {}
        split = image.split or (photo and photos.split_given(photo)) or reading.inventory.split_or_whole(file)
        subset = image.subset if has_subsets else files.layout.name
        sample = Sample(subset, split, image.name, files=found | ({MASK: mask} if mask else {}))
        if sample.path in marked:
            raise Refused(f"{image.row}: {brief(image.path)} is listed twice.")
        if image.mask and not mask:
            reading.note(sample, "unreadable-labels", f"{image.row}: {brief(image.mask)} does not exist.")
        marked[sample.path] = MaskedImage(sample, [mask] if mask else [], sorted_by_folder=True, kind=image.kind)
    used = {file for item in marked.values() for file in item.sample.files.values()}
    for mask in files.pictures[Role.MASK]:
        if mask not in used:
            reading.orphan(mask)
    unlisted = (sample for photo, sample in photos.samples.items() if photo not in used)
    return [*marked.values(), *(MaskedImage(sample, [], False, None) for sample in unlisted)]
