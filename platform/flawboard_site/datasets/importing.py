"""Fill a draft version from its source. Rows go in by short batches, and nobody sees them until it is published."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from flawboard_eval.datasets import export
from flawboard_eval.datasets.audit import statistics
from flawboard_eval.datasets.audit.descriptors import Descriptor
from flawboard_eval.datasets.audit.inspection import THUMBNAIL
from flawboard_eval.datasets.audit.preparing import Prepared, prepare, summarise
from flawboard_eval.datasets.model import DECOY, MASK, RANGE, THERMAL, VISIBLE, Instance, Sample, split_order
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.shapes import border_distance
from flawboard_eval.datasets.splitting.assignment import Placed, place
from flawboard_eval.datasets.splitting.history import History, Seat
from flawboard_eval.io.tree import Entry, open_tree
from flawboard_eval.progress import Progress
from flawboard_eval.tasks import TASKS
from flawboard_site.datasets import secrecy
from flawboard_site.datasets.loading import sample_of
from flawboard_site.datasets.models import Audit, Image, Split, Statistics, Version
from flawboard_site.files import store
from flawboard_site.files.models import StoredFile
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import holding

BATCH = 250  # SQLite has one writer, and a score must not wait for it.
MOST_EXAMPLES = 10_000  # Of one kind of finding.
MOST_BOXES = 50


def run(version: Version, descriptor: Descriptor, progress: Progress, job: Job | None = None) -> None:
    """Leaves the version ready or blocked, or raises Refused."""
    plan = Plan.of(version.plan)
    clear(version, job)
    with ExitStack() as files:
        source = _opened(version.source, version.source_name, files)
        labels = _opened(version.labels, version.labels_name, files) if version.labels_name else None
        prepared = prepare(source, plan, labels=labels, keep=store.write, descriptor=descriptor, progress=progress)
    dataset, audit = prepared.dataset, Audit(version=version)
    if not prepared.blocked:
        progress("Splitting", 0, 0)
        placed = place(prepared, plan, version.dataset.secret, _history(version, prepared))
        dataset, audit.comparisons = placed.dataset, _write(version, prepared, placed, progress, job)
        audit.changes = _changes(version)
        version.ranked_split, version.layouts = placed.ranked, export.layouts_for(dataset.layout, dataset.samples)
    audit.findings = summarise(dataset.findings, MOST_EXAMPLES)
    version.layout, version.tables = dataset.layout, msgspec.to_builtins(dataset.subsets)
    version.digest = _hash([version.tables, *version.splits.values_list("name", "access", "truth_hash")])
    version.status = Version.Status.BLOCKED if prepared.blocked else Version.Status.READY
    with holding(job, finish=True):
        audit.save()
        version.save()


def fail(version: int, message: str) -> None:
    Version.objects.filter(pk=version, status=Version.Status.IMPORTING).update(
        status=Version.Status.FAILED, message=message
    )


def clear(version: Version, job: Job | None = None) -> None:
    """Remove what an earlier attempt left in a draft."""
    while batch := list(Image.objects.filter(split__version=version).values_list("pk", flat=True)[:BATCH]):
        with holding(job):
            Image.objects.filter(pk__in=batch).delete()
    with holding(job):
        version.splits.all().delete()
        Audit.objects.filter(version=version).delete()


def _opened(file: StoredFile | None, name: str, files: ExitStack) -> list[Entry]:
    return files.enter_context(open_tree(file.path, name) if file else open_tree(Path(name)))


def _hash(items: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(msgspec.msgpack.encode(item))
    return digest.hexdigest()


def _history(version: Version, prepared: Prepared) -> History:
    earlier = version.dataset.versions.filter(status=Version.Status.PUBLISHED).order_by("number")
    seats: dict[tuple[object, ...], Seat] = {}
    for split in Split.objects.filter(version__in=earlier).order_by("version__number"):
        hidden = split.access == Split.Access.HIDDEN
        for image in split.images.defer("labels", "boxes", "traits").iterator():
            public = sample_of(image, split.name, labelled=False)
            sample = Sample(public.subset, public.split, public.name, public.id, part=image.part, group=image.group)
            key = (split.name, image.subset, image.public_id, hidden)
            seats.pop(key, None)  # So that the newest goes last.
            seats[key] = Seat(image.origin, image.visible_id, sample, hidden, image.defective is not None)
    last = earlier.last()
    ours = {look.sha256 for look in prepared.looks.values()}
    secret, opened = (ours.intersection(images.iterator()) for images in (secrecy.still_hidden(), secrecy.opened()))
    return History(list(seats.values()), last.subsets if last else [], secret - opened, opened)


def _write(version: Version, prepared: Prepared, placed: Placed, progress: Progress, job: Job | None) -> list[Any]:
    """Returns the comparisons between the splits."""
    members: dict[str, list[tuple[Sample, str]]] = defaultdict(list)
    for sample, origin in zip(placed.dataset.samples, placed.origins, strict=True):
        members[sample.split].append((sample, origin))
    described, done = {}, 0
    for name in sorted(members, key=split_order):
        items = [
            (sample, prepared.instances(sample, origin), prepared.looks[origin]) for sample, origin in members[name]
        ]
        described[name] = statistics.describe(items, placed.dataset.subsets)
        scored = [sample.labels for sample, _ in members[name] if sample.labels is not None and sample.part != DECOY]
        content = (
            (one.subset, one.name, str(one.id), one.width, one.height, one.part, one.group, one.labels, look.sha256)
            for one, _, look in items
        )
        with holding(job):
            split = version.splits.create(
                name=name,
                access="hidden" if name in placed.hidden else "labelled" if scored else "unlabelled",
                size=len(items),
                tasks=[task.name for task in TASKS.values() if scored and all(map(task.can_score, scored))],
                truth_hash=_hash([placed.dataset.subsets, _hash(content)]),
            )
            Statistics.objects.create(split=split, figures=described[name].figures)
        rows = _rows(split, members[name], prepared)
        while batch := list(islice(rows, BATCH)):
            store.register(dict(file for row in batch for file in prepared.looks[row.origin].files.values()))
            with holding(job):
                Image.objects.bulk_create(batch)
            progress("Saving", done := done + len(batch), len(placed.origins))
    return statistics.compare(described)


def _rows(split: Split, members: list[tuple[Sample, str]], prepared: Prepared) -> Iterator[Image]:
    for position, (sample, origin) in enumerate(members, 1):
        look, instances = prepared.looks[origin], prepared.instances(sample, origin)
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


def _changes(version: Version) -> dict[str, Any]:
    """How many images differ from the version before, in each way, with the first few."""
    before = version.dataset.versions.filter(status=Version.Status.PUBLISHED).order_by("number").last()
    if before is None:
        return {}

    def content(of: Version) -> dict[str, tuple[Any, ...]]:
        rows = Image.objects.filter(split__version=of).values_list("origin", "visible_id", "split__name", "labels")
        return {origin: (file, split, _hash([labels])) for origin, file, split, labels in rows.iterator()}

    old, new = content(before), content(version)
    paths = {"added": new.keys() - old.keys(), "removed": old.keys() - new.keys()}
    for index, change in enumerate(("replaced", "moved", "relabelled")):
        paths[change] = {path for path in old.keys() & new.keys() if old[path][index] != new[path][index]}
    return {change: {"count": len(its), "examples": sorted(its)[:10]} for change, its in paths.items() if its}
