"""An imported dataset as a version's splits and images. Rows go in by short batches."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched

import msgspec

from flawboard_eval.datasets.audit import statistics
from flawboard_eval.datasets.audit.inspection import THUMBNAIL, Inspection
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.audit.statistics import SplitComparison
from flawboard_eval.datasets.label_geometry import remap_classes
from flawboard_eval.datasets.model import (
    DECOY,
    MASK,
    RANGE,
    THERMAL,
    VISIBLE,
    Instance,
    Labels,
    Sample,
    Subset,
    split_order,
)
from flawboard_eval.datasets.slices import Partition, usual_partitions
from flawboard_eval.datasets.splitting.assignment import AssignedDataset
from flawboard_eval.datasets.traits import ImageTraits
from flawboard_eval.progress import Progress
from flawboard_eval.scoring.task import TASKS
from flawboard_site.datasets.models import Image, Split, Statistics, Version
from flawboard_site.datasets.selectors.lineage import Identities
from flawboard_site.files import store
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import transaction_under_claim

BATCH = 250  # SQLite has one writer, and a score must not wait for it.
MOST_BOXES = 50


@dataclass(frozen=True)
class ImportedImage:
    sample: Sample
    origin: str  # Its path in the imported files.
    inspection: Inspection
    defects: list[Instance]  # With the classes of the version's table.


def digest_of(version: Version) -> str:
    """Frames are no part of a split's truth, so they are added here. A new one then rescores no entry."""
    framed = Image.objects.filter(split__version=version).exclude(thermal=None, range=None)
    frames = framed.order_by("split", "position").values_list("split__name", "position", "thermal", "range")
    return _hash([version.tables, *version.splits.values_list("name", "access", "truth_hash"), *frames])


def _hash(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(msgspec.msgpack.encode(item))
    return digest.hexdigest()


def write_splits(
    version: Version,
    prepared: Prepared,
    assigned: AssignedDataset,
    identities: Identities,
    progress: Progress,
    job: Job | None,
) -> list[SplitComparison]:
    subsets = assigned.dataset.subsets
    described = {}
    done = 0
    for name, images in _by_split(prepared, assigned).items():
        items = [(image.sample, image.defects, image.inspection) for image in images]
        described[name] = statistics.describe(items, subsets)
        split = _split_row(version, name, images, subsets, hidden=name in assigned.hidden)
        partitions = usual_partitions([image.sample for image in images])
        slices = msgspec.to_builtins([count for partition in partitions for count in partition.counts()])
        with transaction_under_claim(job):
            split.save()
            Statistics.objects.create(split=split, figures=msgspec.to_builtins(described[name].figures), slices=slices)
        for batch in batched(enumerate(images, 1), BATCH, strict=False):
            sizes: dict[str, int] = {}
            for _, image in batch:
                sizes.update(image.inspection.files.values())
            store.register(sizes)
            rows = [_image_row(split, position, image, prepared, identities, partitions) for position, image in batch]
            with transaction_under_claim(job):
                Image.objects.bulk_create(rows)
            done += len(batch)
            progress("Saving", done, len(assigned.origins))
    return statistics.compare(described)


def _by_split(prepared: Prepared, assigned: AssignedDataset) -> dict[str, list[ImportedImage]]:
    moves = _class_moves(prepared, assigned)
    images = defaultdict(list)
    for sample, origin in zip(assigned.dataset.samples, assigned.origins, strict=True):
        defects = prepared.instances(sample, origin)
        if sample.labels and sample.labels.pixels:  # A mask's were found before its classes got their places.
            defects = remap_classes(Labels(defects), moves[sample.subset]).instances
        images[sample.split].append(ImportedImage(sample, origin, prepared.inspections[origin], defects))
    return {name: images[name] for name in sorted(images, key=split_order)}


def _class_moves(prepared: Prepared, assigned: AssignedDataset) -> dict[str, list[int | None]]:
    """For each subset, where its classes as they were read stand in the version's table."""
    tables = {subset.name: subset.classes for subset in assigned.dataset.subsets}
    moves = {}
    for subset in prepared.dataset.subsets:
        indices = {category.name: index for index, category in enumerate(tables[subset.name])}
        moves[subset.name] = [indices.get(category.name) for category in subset.classes]
    return moves


def _split_row(
    version: Version, name: str, images: Sequence[ImportedImage], subsets: list[Subset], hidden: bool
) -> Split:
    samples = [image.sample for image in images]
    scored = [sample.labels for sample in samples if sample.labels is not None and sample.part != DECOY]
    open_access = Split.Access.LABELLED if scored else Split.Access.UNLABELLED
    return Split(
        version=version,
        name=name,
        access=Split.Access.HIDDEN if hidden else open_access,
        size=len(images),
        tasks=[task.name for task in TASKS.values() if scored and all(map(task.can_score, scored))],
        truth_hash=_hash([subsets, _hash(map(_truth_of, images))]),
    )


def _truth_of(image: ImportedImage) -> tuple[object, ...]:
    sample = image.sample
    public = (sample.subset, sample.name, str(sample.id), sample.width, sample.height)
    # Slices are scored from the metadata. An image without any keeps the hash that release 0.1.0 gave it.
    metadata = sorted(sample.metadata.items())
    return *public, sample.part, sample.group, sample.labels, image.inspection.sha256, *metadata


def _image_row(
    split: Split,
    position: int,
    image: ImportedImage,
    prepared: Prepared,
    identities: Identities,
    partitions: list[Partition],
) -> Image:
    sample = image.sample
    slices = [partition.key_of(position - 1) for partition in partitions]
    files = {role: sha256 for role, (sha256, _) in image.inspection.files.items()}
    return Image(
        split=split,
        position=position,
        subset=sample.subset,
        name=sample.name,
        public_id=str(sample.id),
        width=sample.width,
        height=sample.height,
        visible_id=files[VISIBLE],
        thumbnail_id=files[THUMBNAIL],
        thermal_id=files.get(THERMAL),
        thermal_suffix=sample.files[THERMAL].suffix if THERMAL in files else "",
        thermal_in_alpha=image.inspection.thermal_in_alpha,
        range_id=files.get(RANGE),
        range_suffix=sample.files[RANGE].suffix if RANGE in files else "",
        as_stored=image.origin in prepared.as_stored,
        origin=prepared.recorded_paths.get(image.origin, image.origin),
        identity=identities[image.inspection.sha256],
        part=sample.part,
        group=sample.group or 0,
        mask_id=files.get(MASK),
        labels=None if sample.labels is None else msgspec.msgpack.encode(sample.labels),
        defective=None if sample.labels is None else sample.labels.defective,
        traits=msgspec.to_builtins(ImageTraits.of(sample, image.defects, slices), order="deterministic"),
        boxes=_thumbnail_boxes(image.defects),
        metadata=dict(sample.metadata),
        brightness=sample.brightness,
    )


def _thumbnail_boxes(instances: Sequence[Instance]) -> list[list[float]]:
    boxes = []
    for instance in instances[:MOST_BOXES]:
        if not (instance.crowd or instance.difficult):
            boxes.append([round(side, 1) for side in instance.box])
    return boxes
