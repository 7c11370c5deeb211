"""Give a subset's photos the boxes and outlines that its label files hold, whatever their formats."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.label_geometry import label_map_of, remap_classes
from flawboard_eval.datasets.model import WHOLE, Labels, Sample, Subset
from flawboard_eval.datasets.readers.class_lists import is_background
from flawboard_eval.datasets.readers.class_table import ClassTable
from flawboard_eval.datasets.readers.formats import yolo
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations
from flawboard_eval.datasets.readers.formats.declaration import (
    CollectionFormat,
    LabelFormat,
    PerImageFormat,
)
from flawboard_eval.datasets.readers.photos import Photos
from flawboard_eval.datasets.readers.places import Folders
from flawboard_eval.io.names import name_key
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

type Key = tuple[Entry | str, str]  # A photo, or the name of one that is missing, and its split.


class InstanceReader:
    def __init__(self, photos: Photos, classes: Sequence[str], good: set[Entry]) -> None:
        self.photos = photos
        self.classes = classes
        self.good = good
        self.reading = photos.reading
        self.inventory = photos.reading.inventory
        self.table = ClassTable()
        self.samples: dict[Key, Sample] = {}
        self.taken: set[Entry] = set()
        self.paths: set[str] = set()
        self.yolo_splits: set[str] = set()  # In these, a photo without a label file is defect-free.
        self.covered_folders: dict[Folders, str] = {}  # Likewise a photo that no file lists. With their splits.

    def read(self) -> tuple[Subset, list[tuple[Entry | None, Sample]]]:
        for format, files in self.photos.files.labels_by_preference():
            if isinstance(format, CollectionFormat):
                self._read_collections(format, files)
            elif isinstance(format, PerImageFormat):
                self._read_each(format, files)
            elif format is yolo.FORMAT:
                self._read_yolo(files)
        self._add_the_rest()
        classes, order = self.table.in_order()
        self.reading.findings += self.table.findings()
        samples = [
            replace(sample, labels=remap_classes(sample.labels, order)) if sample.labels else sample
            for sample in self.reading.measure(list(self.samples.values()))
        ]
        photos = [photo if isinstance(photo, Entry) else None for photo, _ in self.samples]
        return Subset(self.photos.files.layout.name, classes), list(zip(photos, samples, strict=True))

    def _read_collections(self, format: CollectionFormat, files: list[Entry]) -> None:
        """The test split's file gives the classes their ids, and one among its images wins a disagreement."""
        splits = {file: self.photos.split_given(file) for file in files}
        for file in sorted(files, key=lambda file: (splits[file] != "test", not self.inventory.places(file).split)):
            annotations = self.inventory.annotations(file, format, self.photos.index)
            indices = self._indices(annotations, format)
            photos = self.inventory.photos_listed_in(file, format, self.photos.index)
            for image, photo, name in zip(annotations.images, photos, _short_names(annotations.images), strict=True):
                sample = self._listed(photo, name, splits[file] or image.split)
                self._put(photo, self._labelled(sample, image, indices, annotations.undeclared, format), file)
                if photo and format.omits_good_photos:
                    self.covered_folders[photo.folders] = sample.split
            split = splits[file] or WHOLE
            self.reading.findings += [Finding("orphan-labels", file.path, split, name) for name in annotations.orphans]
            parents = (Finding("unused-parent", brief(name)) for name in annotations.unused_parents)
            self.reading.findings += [finding for finding in parents if finding not in self.reading.findings]

    def _indices(self, annotations: Annotations, format: CollectionFormat) -> list[int]:
        if annotations.class_ids is None:
            self.table.add_unnumbered(self._declared())
            return self.table.add_unnumbered(annotations.classes)
        names = annotations.classes
        if format.numbers_classes:
            declared = dict(enumerate(self._declared(), 1))
            pairs = zip(annotations.class_ids, names, strict=True)
            names = [declared.get(id, name) if name == f"class {id}" else name for id, name in pairs]
        return self.table.add_numbered(names, annotations.class_ids)

    def _declared(self) -> list[str]:
        """The class list without the background, which only label maps have."""
        return [name for at, name in enumerate(self.classes) if name and not (at == 0 and is_background(name))]

    def _listed(self, photo: Entry | None, name: str, file_split: str | None) -> Sample:
        if photo is None:
            return Sample(self.photos.files.layout.name, file_split or WHOLE, name)
        sample = self.photos.samples[photo]
        own_split = self.photos.split_given(photo) if self.photos.files.layout.splits else None
        return replace(sample, name=name, split=own_split or file_split or sample.split)

    def _labelled(
        self, sample: Sample, image: AnnotatedImage, indices: list[int], undeclared: frozenset[int], format: LabelFormat
    ) -> Sample:
        sample = replace(sample, id=image.id, width=image.width, height=image.height)
        if image.fault:
            self.reading.note(sample, "unreadable-labels", image.fault)
        if image.instances is None:
            return sample
        for index in sorted(undeclared & {instance.category for instance in image.instances}):
            self.reading.note(sample, "undeclared-class", label=self.table.categories[indices[index]].name)
        labels = remap_classes(Labels(image.instances), list(indices))
        if isinstance(format, CollectionFormat) and format.merges_defects and image.instances:
            labels = Labels(pixels=label_map_of(labels, image.height, image.width))
        return replace(sample, labels=labels)

    def _put(self, photo: Entry | None, sample: Sample, file: Entry) -> None:
        key = (photo or sample.name, sample.split)
        first = self.samples.get(key)
        if first is None and photo and sample.path in self.paths:
            sample = replace(sample, name=photo.path)
        if first is None or first.labels is None:  # Hidden truth may come in a file of its own.
            self.samples[key] = sample
            self.paths.add(sample.path)
            self.taken.update([photo] if photo else [])
        elif sample.labels is not None and not sample.labels.agree_with(first.labels):
            self.reading.note(first, "second-label-file", f"{file} was not used.")

    def _photo_of(self, file: Entry, format: LabelFormat) -> Entry | None:
        if not self.photos.are_real:
            return file
        found = self.inventory.photos_named_like(file, format, self.photos.partners)
        if not found:
            self.reading.orphan(file)
        for photo in found if len(found) > 1 else ():
            detail = f"{file} could be for any of {len(found)} photos of that name. Rename them, or leave some out."
            self.reading.note(self.photos.samples[photo], "unreadable-labels", detail)
        return found[0] if len(found) == 1 else None

    def _read_each(self, format: PerImageFormat, files: list[Entry]) -> None:
        parsed = {file: self.inventory.annotations_of_one(file, format) for file in files}
        declared = set(self.table.add_unnumbered(self._declared()))
        spellings = Counter(name for annotations in parsed.values() for name in annotations.classes)
        rarest_first = sorted(spellings, key=lambda name: (spellings[name], name.isascii(), name))
        usual = {name_key(name): name for name in rarest_first}
        self.table.add_unnumbered(sorted(usual.values()))
        # A file that is named after its photo goes before one that only names it inside.
        for file in sorted(files, key=lambda file: not self.photos.partners.candidates(file)):
            annotations = parsed[file]
            if photo := self._photo_of(file, format):
                indices = self.table.add_unnumbered(annotations.classes)
                undeclared = frozenset(at for at, index in enumerate(indices) if declared and index not in declared)
                sample = self._labelled(self.photos.samples[photo], annotations.images[0], indices, undeclared, format)
                self._put(photo, sample, file)

    def _read_yolo(self, files: list[Entry]) -> None:
        photo_of = {file: self._photo_of(file, yolo.FORMAT) for file in files}
        paired = [(file, photo) for file, photo in photo_of.items() if photo]
        self.yolo_splits = {self.photos.samples[photo].split for _, photo in paired}
        wanted = self.reading.wants(sample.split for sample in self.photos.samples.values())
        paired = [(file, photo) for file, photo in paired if self.photos.samples[photo].split in wanted]
        samples = self.reading.measure([self.photos.samples[photo] for _, photo in paired])
        images = [self._yolo_image(file, sample) for (file, _), sample in zip(paired, samples, strict=True)]
        used = {instance.category for image in images for instance in image.instances or ()}
        declared = {index: name for index, name in enumerate(self.classes) if name}
        names = [declared.get(index, f"class {index}") for index in range(max((*used, *declared), default=-1) + 1)]
        indices = self.table.add_numbered(names, range(1, len(names) + 1))
        last = max((at for at, index in enumerate(indices) if indices.index(index) == at), default=0)
        for at in range(last):
            if indices.index(indices[at]) < at:
                self.table.keep_place(names[at], at + 1)
        undeclared = frozenset(used - set(declared) if declared else ())
        for (file, photo), sample, image in zip(paired, samples, images, strict=True):
            self._put(photo, self._labelled(sample, image, indices, undeclared, yolo.FORMAT), file)

    def _yolo_image(self, file: Entry, sample: Sample) -> AnnotatedImage:
        try:
            instances = yolo.read(file, sample.width, sample.height, self.photos.files.layout.keypoints)
        except Refused as error:
            return AnnotatedImage(sample.name, sample.width, sample.height, fault=str(error))
        return AnnotatedImage(sample.name, sample.width, sample.height, instances)

    def _add_the_rest(self) -> None:
        """Photos that no file labels."""
        described = {sample.split for sample in self.samples.values()}
        rest = {photo: sample for photo, sample in self.photos.samples.items() if photo not in self.taken}
        wanted = self.reading.wants({*described, *(sample.split for sample in rest.values())})
        for photo, sample in rest.items():
            sample = replace(sample, split=self.covered_folders.get(photo.folders, sample.split))
            if sample.split not in wanted:
                continue
            if photo in self.good or photo.folders in self.covered_folders:
                sample = replace(sample, labels=Labels())
            elif sample.split in self.yolo_splits:
                sample = replace(sample, labels=Labels())
                self.reading.note(sample, "no-label-file")
            elif sample.split in described:
                self.reading.note(sample, "missing-labels")
            self._put(photo, sample, photo)


def _short_names(images: list[AnnotatedImage]) -> list[str]:
    """The files' own names, unless only their folders tell them apart."""
    paths = [unicodedata.normalize("NFC", image.name.strip()) for image in images]
    bare = [path.rpartition("/")[2] for path in paths]
    return bare if len(set(bare)) == len(bare) else paths
