"""Read each subset by the kind of labels that it has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import RANGE, THERMAL, Sample, Subset
from flawboard_eval.datasets.readers.assigning import SubsetFiles
from flawboard_eval.datasets.readers.boxes_and_masks import combined
from flawboard_eval.datasets.readers.class_lists import is_background
from flawboard_eval.datasets.readers.formats.declaration import (
    ListingFormat,
)
from flawboard_eval.datasets.readers.instances import InstanceReader
from flawboard_eval.datasets.readers.layout import Hints, parse_colors
from flawboard_eval.datasets.readers.masks import MaskedImage, with_masks
from flawboard_eval.datasets.readers.photos import UNLISTED, Photos, images_by_folder, images_by_listing
from flawboard_eval.datasets.readers.reading import Reading
from flawboard_eval.datasets.roles import Role
from flawboard_eval.refusals import Refused, some


def read_subsets(all_files: list[SubsetFiles], hints: Hints, reading: Reading) -> tuple[list[Subset], list[Sample]]:
    subsets: list[Subset] = []
    samples: list[Sample] = []
    # What the values in masks mean is decided once for all the subsets that share their classes.
    masked: dict[tuple[tuple[str, ...], tuple[int, ...]], list[MaskedImage]] = defaultdict(list)
    for files in all_files:
        photos = Photos(files, reading)
        classes = hints.classes or tuple(files.layout.classes)
        colors = hints.colors or parse_colors(files.layout.colors)
        if any(isinstance(format, ListingFormat) for format in files.labels):
            masked[classes, colors] += images_by_listing(photos)
        elif files.labels:
            subset, labelled = _with_label_files(photos, Hints(classes, colors))
            subsets.append(_colored(subset, hints.colors))
            samples += labelled
        else:
            masked[classes, colors] += images_by_folder(photos).values()
        if files.layout.defects and not files.layout.good:
            reading.findings.append(Finding("no-good-folder", some(files.layout.defects)))
    for (classes, colors), images in masked.items():
        if images:
            found, labelled = with_masks(images, Hints(classes, colors), reading)
            has_masks = any(item.masks for item in images)
            subsets += [_colored(subset, colors if has_masks else ()) for subset in found]
            samples += labelled
    reading.findings += [Finding.about(sample, "unlisted") for sample in samples if sample.split == UNLISTED]
    reading.findings += _missing_frames(samples)
    subsets.sort(key=lambda subset: subset.name)
    return subsets, samples


def _with_label_files(photos: Photos, given: Hints) -> tuple[Subset, list[Sample]]:
    images = images_by_folder(photos)
    good = {photo for photo, item in images.items() if item.sorted_by_folder and not item.kind}
    subset, read = InstanceReader(photos, given.classes, good).read()
    samples = [sample for _, sample in read]
    with_own = [
        MaskedImage(replace(sample, files=images[photo].sample.files), images[photo].masks, False, None)
        for photo, sample in read
        if photo and images[photo].masks
    ]
    if not with_own:
        return subset, samples
    named = bool(given.classes) and is_background(given.classes[0])
    (masked,), painted = with_masks(with_own, given if named else Hints(), photos.reading)
    labelled = {sample.path for sample in painted}
    findings = photos.reading.findings
    findings[:] = [finding for finding in findings if finding.check != "missing-labels" or finding.path not in labelled]
    return combined(subset, samples, _colored(masked, given.colors if named else ()), painted, named)


def _colored(subset: Subset, colors: tuple[int, ...]) -> Subset:
    if not colors:
        return subset
    classes = [subset.background, *subset.classes]
    if len(colors) != len(classes):
        names = some(category.name for category in classes)
        raise Refused(f"--colors gives {len(colors)} colours for {len(classes)} classes ({names}).")
    background, *rest = (
        msgspec.structs.replace(category, color=color) for category, color in zip(classes, colors, strict=True)
    )
    return Subset(subset.name, rest, background)


def _missing_frames(samples: list[Sample]) -> Iterator[Finding]:
    for modality in (THERMAL, RANGE):
        having = {sample.subset for sample in samples if modality in sample.files}
        for sample in samples:
            if sample.subset in having and modality not in sample.files:
                yield Finding.about(sample, "missing-frame", f"No {modality} frame.")


def describe(all_files: list[SubsetFiles]) -> str:
    """The layout's name, such as “COCO and YOLO”."""
    names = []
    for files in all_files:
        if files.labels:
            names += [format.title for format, _ in files.labels_by_preference()]
        elif files.layout.good:
            names.append("good and defective folders")
        elif files.layout.defects:
            names.append("a folder for each class")
        elif files.pictures[Role.MASK]:
            names.append("images and masks")
    distinct = list(dict.fromkeys(names))
    return "several layouts" if len(distinct) > 2 else " and ".join(distinct) or "images without labels"
