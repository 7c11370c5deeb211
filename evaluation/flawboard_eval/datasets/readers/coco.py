"""COCO JSON: one file, Roboflow's exports, COCO's own annotations folder, and VISION's folder per subset."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from flawboard_eval import limits
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import (
    THERMAL,
    VISIBLE,
    WHOLE,
    Category,
    Dataset,
    Instance,
    Labels,
    Sample,
    Subset,
    split_named,
)
from flawboard_eval.datasets.readers.places import place_of, short_names
from flawboard_eval.datasets.readers.scan import Scan
from flawboard_eval.datasets.shapes import polygon_bounds
from flawboard_eval.io import jsons, rle
from flawboard_eval.io.coco_records import CocoAnnotation, CocoCategory, CocoFile, CocoImage, plain_id, shape_of
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.io.tree import Buffer, Entry
from flawboard_eval.refusals import Refused, brief


@dataclass(frozen=True)
class Source:
    entry: Entry
    subset: str
    split: str


class ClassTable:
    """One subset's classes, merged by name across its files. The first file read keeps its ids."""

    def __init__(self) -> None:
        self.ids: dict[tuple[str, int], int] = {}  # By name, and by occurrence of that name in a file.

    def add(self, categories: list[CocoCategory]) -> dict[int, int]:
        """Take a file's categories in, and return the table's id for each of the file's."""
        seen: Counter[str] = Counter()
        translated = {}
        for category in categories:
            name = str(category.id if category.name is None else category.name)
            key = (name, seen[name])
            seen[name] += 1
            if key not in self.ids:
                taken = self.ids.values()
                self.ids[key] = max(taken) + 1 if category.id in taken else category.id
            translated[category.id] = self.ids[key]
        return translated

    @property
    def classes(self) -> list[Category]:
        named = (Category(id, f"{name} ({nth + 1})" if nth else name) for (name, nth), id in self.ids.items())
        return sorted(named, key=lambda category: category.id)


def read(scan: Scan) -> Dataset | None:
    sources = _sources(scan)
    if not sources:
        return None
    photos: dict[str, list[Entry]] = defaultdict(list)
    visible = set(scan.pictures[VISIBLE])
    # Whatever the ending of its name suggests, a picture that a file lists is a photo.
    for photo in scan.ending_in(*PHOTO_SUFFIXES):
        if place_of(photo.folders).role in (None, VISIBLE) or photo in visible:
            photos[photo.name.casefold()].append(photo)
    tables: dict[str, ClassTable] = defaultdict(ClassTable)
    samples: dict[str, Sample] = {}
    for source in sources:
        for sample in _read_file(source, tables[source.subset], photos, scan):
            first = samples.setdefault(sample.path, sample)
            if first.labels is None:  # Hidden truth may come in a file of its own.
                samples[sample.path] = sample
            elif sample.labels not in (None, first.labels):
                scan.note(first, "second-label-file", f"{source.entry} was not used.")
    subsets = [Subset(name, table.classes) for name, table in sorted(tables.items())]
    index = {subset.name: {category.id: at for at, category in enumerate(subset.classes)} for subset in subsets}
    found = [_by_index(sample, index[sample.subset]) for sample in samples.values()]
    found += _unlisted(scan, found, sources)
    listed = {sample.files.get(VISIBLE) for sample in found}
    thermal = scan.thermal_of(scan.pictures[VISIBLE])
    for sample in found:
        if VISIBLE in sample.files and (frame := thermal.get(sample.files[VISIBLE])) and frame not in listed:
            sample.files[THERMAL] = frame
    return Dataset("COCO", subsets, found)


def _sources(scan: Scan) -> list[Source]:
    """The COCO files, those that should win a disagreement first."""
    files = [entry for entry in scan.ending_in(".json") if not entry.name.startswith(("captions_", "person_keypoints"))]
    places = {}
    for entry in files:
        place = place_of(entry.folders)
        named = split_named(entry.stem) or next(filter(None, map(split_named, re.split(r"[_. -]", entry.stem))), None)
        places[entry] = (place.subset if place.split else "/".join(place.below), place.split or named or WHOLE)
    # A lone file is read whatever it holds, so that the user hears what is wrong with it.
    files = [entry for entry in files if len(scan.entries) == 1 or _looks_like_coco(jsons.read_json(entry))]
    names = short_names({places[entry][0] for entry in files})
    wanted = scan.wants(places[entry][1] for entry in files)
    sources = [Source(entry, names[places[entry][0]], places[entry][1]) for entry in files]
    return sorted(
        (source for source in sources if source.split in wanted),
        key=lambda source: (source.split != "test", place_of(source.entry.folders).split is None),
    )


def _looks_like_coco(raw: Buffer) -> bool:
    return jsons.has_key(raw, "images") and jsons.has_key(raw, "annotations", "categories")


def _read_file(source: Source, table: ClassTable, photos: dict[str, list[Entry]], scan: Scan) -> list[Sample]:
    raw = jsons.read_json(source.entry)
    if jsons.first_token(raw) == b"[":
        raise Refused(f"{source.entry} is a list, like predictions. The truth comes first, and has `images`.")
    document = jsons.decode(raw, CocoFile, source.entry)
    annotations = document.annotations or []
    sides = [side for annotation in annotations for side in annotation.bbox or ()]
    if max(sides, default=2) <= 1.01 and any(side % 1 for side in sides):
        raise Refused(f"{source.entry}: every bbox lies within 0 to 1, so they seem normalised. COCO's are in pixels.")
    used = {annotation.category_id for annotation in annotations}
    if len({category.id for category in document.categories}) < len(document.categories):
        raise Refused(f"{source.entry}: two categories have the same id. Give each its own.")
    undeclared = used - {category.id for category in document.categories}
    ids = table.add(
        _without_parents(document.categories, used, scan)
        + [CocoCategory(id, f"class {id}") for id in sorted(undeclared)]
    )
    by_image: dict[int | str, list[CocoAnnotation]] = defaultdict(list)
    for annotation in annotations:
        by_image[plain_id(annotation.image_id)].append(annotation)
    samples = _images(document.images, source, photos)
    for position, sample in enumerate(scan.measure(samples)):
        instances = []
        for annotation in by_image.pop(sample.id, []) if sample.id is not None else []:
            if annotation.category_id in undeclared:
                scan.note(sample, "undeclared-class", label=f"class {annotation.category_id}")
            try:
                instances.append(_instance(annotation, ids[annotation.category_id], sample))
            except Refused as error:
                scan.note(sample, "unreadable-labels", f"{source.entry}: {error}")
        # A file with no annotation at all lists images whose labels are withheld.
        samples[position] = replace(sample, labels=Labels(instances) if annotations else None)
    for image_id in by_image:
        scan.findings.append(Finding("orphan-labels", source.entry.path, source.split, f"image_id {brief(image_id)}"))
    return samples


def _without_parents(categories: list[CocoCategory], used: set[int], scan: Scan) -> list[CocoCategory]:
    """Roboflow adds a category that is only the parent of the others."""
    parents = {category.supercategory for category in categories}
    unused = [
        category
        for category in categories
        if category.id not in used and category.supercategory == "none" and category.name in parents
    ]
    found = (Finding("unused-parent", brief(category.name)) for category in unused)
    scan.findings += [finding for finding in found if finding not in scan.findings]
    return [category for category in categories if category not in unused]


def _images(images: list[CocoImage], source: Source, photos: dict[str, list[Entry]]) -> list[Sample]:
    paths = [(image.file_name or str(plain_id(image.id))).replace("\\", "/") for image in images]
    bare = [path.rpartition("/")[2] for path in paths]
    names = bare if len(set(bare)) == len(bare) else paths
    ids = [plain_id(image.id) for image in images]
    for what, values in (("id", ids), ("file_name", names)):
        for value, count in Counter(values).most_common(1):
            if count > 1:
                raise Refused(f"{source.entry}: {count} images have the {what} {brief(value)}. Give each its own.")
    samples = []
    for image, path, name, id in zip(images, paths, names, ids, strict=True):
        width, height = image.width or 0, image.height or 0
        if not (width >= 0 and height >= 0 and max(width, 1) * max(height, 1) <= limits.PIXELS):
            raise Refused(f"{source.entry}: {brief(name)} is {width}×{height}; the limit is {limits.PIXELS:,} pixels.")
        photo = _photo(path, source, photos)
        files = {VISIBLE: photo} if photo else {}
        samples.append(Sample(source.subset, source.split, name, id, int(width), int(height), files=files))
    return samples


def _photo(path: str, source: Source, photos: dict[str, list[Entry]]) -> Entry | None:
    """The file of that name which is nearest: beside the JSON, or in the same subset and split."""
    here = place_of(source.entry.folders)

    def nearness(photo: Entry) -> tuple[bool, ...]:
        place = place_of(photo.folders)
        return (
            photo.path == "/".join((*source.entry.folders, path)),
            place.plain[: len(here.plain)] == here.plain,
            place.split_or_whole == source.split,
            f"/{photo.path}".endswith(f"/{path}"),
        )

    path = unicodedata.normalize("NFC", path)
    ranked = sorted(photos.get(path.rpartition("/")[2].casefold(), []), key=nearness, reverse=True)
    if not ranked or (len(ranked) > 1 and nearness(ranked[0]) == nearness(ranked[1])):
        return None
    place = place_of(ranked[0].folders)
    elsewhere = place.split not in (None, source.split) and here.split is not None
    other_subset = bool(source.subset) and place.plain[: len(here.plain)] != here.plain
    return None if elsewhere or other_subset else ranked[0]


def _instance(annotation: CocoAnnotation, category: int, sample: Sample) -> Instance:
    shape = shape_of(annotation.segmentation)
    box: Sequence[float]
    if isinstance(shape, Rle):
        shape = Rle(shape.size, counts := rle.checked(shape, sample.height, sample.width))
        box = annotation.bbox or rle.bounds(counts, *shape.size)
    elif shape:
        rle.perimeter(shape, sample.height, sample.width)
        box = annotation.bbox or polygon_bounds(shape)
    else:
        box = annotation.bbox or ()
    if len(box) != 4 or not all(map(math.isfinite, (*box, annotation.area or 0))):
        raise Refused("an annotation needs a bbox of four finite numbers, or a segmentation.")
    x, y, width, height = box
    # A box drawn from right to left has a negative width.
    box = (min(x, x + width), min(y, y + height), abs(width), abs(height))
    area = None if annotation.area is None else abs(annotation.area)
    return Instance(category, box, shape, area, bool(annotation.iscrowd), bool(annotation.difficult))


def _by_index(sample: Sample, index: dict[int, int]) -> Sample:
    if sample.labels is None:
        return sample
    instances = [msgspec.structs.replace(one, category=index[one.category]) for one in sample.labels.instances]
    return replace(sample, labels=Labels(instances))


def _unlisted(scan: Scan, listed: list[Sample], sources: list[Source]) -> list[Sample]:
    """Images that no file mentions. Nothing is known about them, so they are unlabelled."""
    known = {sample.files.get(VISIBLE) for sample in listed}
    subsets, paths = {source.subset for source in sources}, {sample.path for sample in listed}
    described = {(source.subset, source.split) for source in sources}
    has_splits = all(source.split != WHOLE for source in sources)
    extra = []
    for photo, sample in scan.samples(scan.pictures[VISIBLE]).items():
        if photo not in known and sample.split not in scan.skipped:
            if sample.subset not in subsets or sample.path in paths or (sample.split == WHOLE and has_splits):
                scan.findings.append(Finding("stray-image", photo.path, sample.split))
                continue
            if (sample.subset, sample.split) in described:
                scan.note(sample, "missing-labels")
            extra.append(sample)
    return scan.measure(extra)
