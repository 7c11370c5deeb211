"""A placed dataset as a version's splits and images. Rows go in by short batches."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched
from typing import Any

import msgspec
import numpy as np

from flawboard_eval.datasets.audit import statistics
from flawboard_eval.datasets.audit.inspection import THUMBNAIL
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.label_geometry import border_distance, remap_classes
from flawboard_eval.datasets.model import DECOY, MASK, RANGE, THERMAL, VISIBLE, Instance, Labels, Sample, split_order
from flawboard_eval.datasets.splitting.assignment import AssignedDataset
from flawboard_eval.progress import Progress
from flawboard_eval.scoring.task import TASKS
from flawboard_site.datasets.models import Image, Split, Statistics, Version
from flawboard_site.datasets.selectors.lineage import Identities
from flawboard_site.files import store
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import transaction_under_claim

BATCH = 250  # SQLite has one writer, and a score must not wait for it.
MOST_BOXES = 50


def digest_of(version: Version) -> str:
    """Frames are no part of a split's truth, so they are added here. A new one then rescores no entry."""
    framed = Image.objects.filter(split__version=version).exclude(thermal=None, range=None)
    frames = framed.order_by("split", "position").values_list("split__name", "position", "thermal", "range")
    return _hash([version.tables, *version.splits.values_list("name", "access", "truth_hash"), *frames])


def _hash(items: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(msgspec.msgpack.encode(item))
    return digest.hexdigest()


def write_splits(
    version: Version,
    prepared: Prepared,
    placed: AssignedDataset,
    identities: Identities,
    progress: Progress,
    job: Job | None,
) -> list[Any]:
    """Returns the comparisons between the splits."""
    members: dict[str, list[tuple[Sample, str]]] = defaultdict(list)
    for sample, origin in zip(placed.dataset.samples, placed.origins, strict=True):
        members[sample.split].append((sample, origin))
    described, done = {}, 0
    defects_of = partial(_defects, prepared, _class_moves(prepared, placed))
    for name in sorted(members, key=split_order):
        items = [(sample, defects_of(sample, origin), prepared.inspections[origin]) for sample, origin in members[name]]
        described[name] = statistics.describe(items, placed.dataset.subsets)
        scored = [sample.labels for sample, _ in members[name] if sample.labels is not None and sample.part != DECOY]
        content = (
            (one.subset, one.name, str(one.id), one.width, one.height, one.part, one.group, one.labels, look.sha256)
            for one, _, look in items
        )
        with transaction_under_claim(job):
            split = version.splits.create(
                name=name,
                access="hidden" if name in placed.hidden else "labelled" if scored else "unlabelled",
                size=len(items),
                tasks=[task.name for task in TASKS.values() if scored and all(map(task.can_score, scored))],
                truth_hash=_hash([placed.dataset.subsets, _hash(content)]),
            )
            Statistics.objects.create(split=split, figures=msgspec.to_builtins(described[name].figures))
        for batch in batched(_rows(split, members[name], prepared, identities), BATCH, strict=False):
            store.register(dict(file for row in batch for file in prepared.inspections[row.origin].files.values()))
            with transaction_under_claim(job):
                Image.objects.bulk_create(batch)
            progress("Saving", done := done + len(batch), len(placed.origins))
    return list(msgspec.to_builtins(statistics.compare(described)))


def _class_moves(prepared: Prepared, placed: AssignedDataset) -> dict[str, list[int | None]]:
    """For each subset, where its classes as they were read stand in the version's table."""
    tables = {subset.name: [category.name for category in subset.classes] for subset in placed.dataset.subsets}
    return {
        subset.name: [
            tables[subset.name].index(category.name) if category.name in tables[subset.name] else None
            for category in subset.classes
        ]
        for subset in prepared.dataset.subsets
    }


def _defects(prepared: Prepared, moves: dict[str, list[int | None]], sample: Sample, origin: str) -> list[Instance]:
    """Those of a mask were found before its classes got their places in the version's table."""
    instances = prepared.instances(sample, origin)
    return (
        remap_classes(Labels(instances), moves[sample.subset]).instances
        if sample.labels and sample.labels.pixels
        else instances
    )


def _rows(
    split: Split, members: list[tuple[Sample, str]], prepared: Prepared, identities: Identities
) -> Iterator[Image]:
    for position, (sample, origin) in enumerate(members, 1):
        look, instances = prepared.inspections[origin], prepared.instances(sample, origin)
        files = {role: sha256 for role, (sha256, _) in look.files.items()}
        yield Image(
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
            thermal_in_alpha=look.thermal_in_alpha,
            range_id=files.get(RANGE),
            range_suffix=sample.files[RANGE].suffix if RANGE in files else "",
            as_stored=origin in prepared.as_stored,
            origin=origin,
            identity=identities[look.sha256],
            part=sample.part,
            group=sample.group or 0,
            mask_id=files.get(MASK),
            labels=None if sample.labels is None else msgspec.msgpack.encode(sample.labels),
            defective=None if sample.labels is None else sample.labels.defective,
            traits=_traits(sample, instances),
            boxes=[
                [round(side, 1) for side in instance.box]
                for instance in instances[:MOST_BOXES]
                if not (instance.crowd or instance.difficult)
            ],
        )


def _traits(sample: Sample, instances: list[Instance]) -> str:
    words = {f"c{index}" for index in sample.labels.categories} if sample.labels else set()
    boxes = np.array([instance.box for instance in instances]).reshape(-1, 4)
    for area, distance in zip(
        boxes[:, 2] * boxes[:, 3], border_distance(boxes, sample.width, sample.height), strict=True
    ):
        words.add("small" if area < 32**2 else "medium" if area < 96**2 else "large")
        words.add("border" if distance <= 0 else "interior")
    return f" {' '.join(sorted(words))} "
