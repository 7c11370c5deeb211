"""A split's rows as the in-memory dataset that scoring and exports work on."""

from dataclasses import replace
from functools import partial

import msgspec
from django.db.models import QuerySet

from flawboard_eval.datasets.model import MASK, RANGE, THERMAL, VISIBLE, Dataset, Labels, Sample
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.tree import Entry
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.files.places import path_of

_labels = msgspec.msgpack.Decoder(Labels)


def _read(sha256: str) -> bytes:
    return path_of(sha256).read_bytes()


def labels_of(image: Image) -> Labels | None:
    return None if image.labels is None else _labels.decode(image.labels)


def sample_of(image: Image, split: str, labelled: bool) -> Sample:
    """Without `labelled` it holds only what participants may know."""
    stored = {
        VISIBLE: (image.visible_id, image.name),
        THERMAL: (image.thermal_id, f"thermal{image.thermal_suffix}"),
        RANGE: (image.range_id, f"range{image.range_suffix}"),
    }
    files = {role: Entry(name, 0, partial(_read, id)) for role, (id, name) in stored.items() if id}
    public = (image.subset, split, image.name, plain_id(image.public_id), image.width, image.height)
    if not labelled:
        return Sample(*public, files=files)
    return Sample(*public, labels_of(image), files, image.part, image.group, image.metadata, image.brightness)


def dataset_of(split: Split, labelled: bool = True) -> Dataset:
    images = split.images.order_by("position").defer("boxes", "traits", "origin", *([] if labelled else ["labels"]))
    samples = [sample_of(image, split.name, labelled) for image in images.iterator()]
    present = {sample.subset for sample in samples}
    others = split.version.splits.exclude(pk=split.pk).values_list("name", flat=True)
    subsets = [subset for subset in split.version.subsets if subset.name in present]
    return Dataset(split.version.layout, subsets, samples, other_splits=tuple(others))


def base_of(version: Version, images: QuerySet[Image] | None = None) -> Base:
    """The whole version, or those of its images, for the next one to build on."""
    rows = Image.objects.filter(split__version=version) if images is None else images
    splits = {split.pk: split for split in version.splits.all()}
    samples = []
    origins = {}
    as_stored = set()
    for image in rows.order_by("split", "position").defer("boxes", "traits").iterator():
        sample = sample_of(image, splits[image.split_id].name, labelled=True)
        # A hidden image's public name may have another ending than its stored file.
        sample.files[VISIBLE] = replace(sample.files[VISIBLE], path=image.origin)
        if image.mask_id:
            sample.files[MASK] = Entry("mask", 0, partial(_read, image.mask_id))
        samples.append(sample)
        origins[sample.path] = image.origin
        if image.as_stored:
            as_stored.add(sample.path)
    hidden = {split.name for split in splits.values() if split.access == Split.Access.HIDDEN}
    return Base(Dataset(version.layout, version.subsets, samples), origins, as_stored, hidden, version.ranked_split)
