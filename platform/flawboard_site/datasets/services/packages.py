"""Downloads: a split as one archive, in a chosen layout, with its class table."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
from django.conf import settings
from django.db import transaction

from flawboard_eval.datasets import export
from flawboard_eval.datasets.export.hidden import as_plain_copies
from flawboard_eval.datasets.export.writers import File, Info
from flawboard_eval.datasets.model import Sample
from flawboard_eval.datasets.slices import metadata_columns
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.plain_files import JPEG_ENDINGS
from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import previews
from flawboard_site.datasets.access import sees_labels
from flawboard_site.datasets.models import Package, Split, Version
from flawboard_site.datasets.selectors.classes import class_csv
from flawboard_site.datasets.selectors.samples import dataset_of
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.web import spreadsheets
from flawboard_site.web.errors import Denied, Forbidden

PACKER = 3  # Raise it whenever downloads are mended. Each archive is then packed again when it is next asked for.
AT_ONCE_BYTES = 128 << 20  # A larger archive is made in the background.
AT_ONCE_IMAGES = 1000  # So is one of more images, or of a large one, since packing may decode them.
SAMPLE_SIZE = 12  # Images.


def prepare_download(
    viewer: Viewer, split: Split, layout: str | None = None, good_only: bool = False, hidden_labels: bool = False
) -> Package:
    """A secret split comes with its labels only where they are asked for, and the viewer may see them."""
    if split.version.status != Version.Status.PUBLISHED:
        raise Denied("A version can be downloaded once it is published.")
    if hidden_labels and not sees_labels(viewer, split):
        raise Forbidden("This split's labels are hidden.")
    return prepare_package(split, layout, labelled=hidden_labels or not split.secret, good_only=good_only)


def prepare_preview(split: Split, layout: str | None) -> Package:
    """A few images, with their labels only if participants get them."""
    return prepare_package(split, layout, labelled=not split.secret, good_only=False, sample=True)


def prepare_package(split: Split, layout: str | None, labelled: bool, good_only: bool, sample: bool = False) -> Package:
    """The archive, whose file is missing for as long as it is being made."""
    layouts = split.version.layouts
    if layout and layout not in layouts:
        raise Refused(f"This dataset can be had as: {some(layouts)}.")
    if good_only and not labelled:
        raise Refused("Only a split with open labels can be narrowed to its defect-free images.")
    key = {"layout": layout or layouts[0], "labelled": labelled, "good_only": good_only, "sample": sample}
    package = split.packages.filter(**key, packer=PACKER).first()
    if package and package.file:
        return package
    size = _expected_size(split)
    store.require_room(0 if sample else size, max(size, settings.DATASET_BYTES))
    at_once = size <= AT_ONCE_BYTES and split.size <= AT_ONCE_IMAGES and not split.images.large().exists()
    with transaction.atomic():
        split.packages.filter(**key, file__isnull=False).exclude(packer=PACKER).delete()
        package, created = split.packages.get_or_create(**key, defaults={"packer": PACKER})
        if created and not at_once:
            queue.enqueue(queue.PACKAGE, package.pk)
    if at_once:
        build(package)
    return package


def _expected_size(split: Split) -> int:
    """Hidden files other than JPEGs go out uncompressed, which mostly takes up to three bytes a pixel."""
    hidden = split.access == Split.Access.HIDDEN
    total = 0
    rows = split.images.values_list("name", "width", "height", "visible__size", "thermal__size", "range__size")
    for name, width, height, *sizes in rows.iterator():
        least = 3 * width * height if hidden and not name.lower().endswith(JPEG_ENDINGS) else 0
        total += sum(max(size, least) for size in sizes if size)
    return total


def file_name(package: Package) -> str:
    version = package.split.version
    split = package.split.name + "-good" * package.good_only + "-sample" * package.sample
    return f"{version.dataset.slug}-v{version.number}-{split}-{package.layout}.zip"


def build(package: Package, job: Job | None = None) -> None:
    with store.scratch() as file:
        export.write_zip(_files(package), file)
        file.flush()
        package.file = store.keep(Path(file.name))
    if package.sample:
        package.contents = msgspec.to_builtins(previews.files_in(package.file))
    package.packer = PACKER
    with queue.transaction_under_claim(job, finish=True):
        package.save()


def fail(package: int, message: str) -> None:
    Package.objects.filter(pk=package, file=None).delete()  # The next request tries afresh.


def _files(package: Package) -> Iterator[File]:
    split = package.split
    version = split.version
    dataset = dataset_of(split, package.labelled)
    hidden = split.access == Split.Access.HIDDEN
    as_stored = set(split.images.filter(as_stored=True).values_list("subset", "name"))
    if hidden:
        samples = as_plain_copies(dataset.samples, as_stored)
    else:
        samples = [
            as_plain_copies([sample], as_stored)[0] if (sample.subset, sample.name) in as_stored else sample
            for sample in dataset.samples
        ]
    if package.good_only:
        samples = [sample for sample in samples if sample.labels is not None and not sample.labels.defective]
    if package.sample:  # Only now, since a hidden file's format depends on all the others.
        samples = samples[:: math.ceil(len(samples) / SAMPLE_SIZE)]
    yield "classes.csv", class_csv(version).encode()
    yield f"{split.name}-images.csv", _image_table(split, samples, hidden and package.labelled).encode()
    if columns := metadata_columns(samples):  # Samples have theirs only where they have their labels.
        rows = ([sample.subset, sample.name, *map(sample.metadata.get, columns)] for sample in samples)
        yield f"{split.name}-metadata.csv", spreadsheets.for_spreadsheets(["subset", "image", *columns], rows).encode()
    info = Info(f"{version.dataset.slug}: {split.name}", str(version.number), version.created_at.date().isoformat())
    yield from export.files_of(replace(dataset, samples=samples), package.layout, info)


def _image_table(split: Split, samples: list[Sample], with_secrets: bool) -> str:
    header = ["subset", "id", "file_name", "width", "height"]
    rows = [[sample.subset, sample.id, sample.name, sample.width, sample.height] for sample in samples]
    if not with_secrets:
        return spreadsheets.as_csv(header, rows)
    stored = split.images.values_list("subset", "public_id", "origin")
    origins: dict[tuple[str, object], str] = {(subset, plain_id(id)): origin for subset, id, origin in stored}
    for row, sample in zip(rows, samples, strict=True):
        row += [sample.part, origins[sample.subset, sample.id]]
    return spreadsheets.as_csv([*header, "part", "original"], rows)
