"""The data-generation track, as VISION's Track 2: an entry is a training set, and the model is fixed."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from math import prod

import msgspec
import numpy as np
from django.db import transaction
from django.utils import timezone

from flawboard_eval.datasets.audit import remedies
from flawboard_eval.datasets.audit.content import THUMBNAIL_SIZE
from flawboard_eval.datasets.audit.copies import copied, fingerprint
from flawboard_eval.datasets.audit.inspection import StoreFile
from flawboard_eval.datasets.audit.preparing import Prepared, prepare
from flawboard_eval.datasets.audit.summary import summarise
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.tree import open_tree
from flawboard_eval.kernels import parallel_map
from flawboard_eval.recipes.catalog import RECIPES
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_site.baselines import runs
from flawboard_site.baselines.models import Run
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.models import Image
from flawboard_site.datasets.services import packages
from flawboard_site.files.places import path_of
from flawboard_site.files.store import Received
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import services
from flawboard_site.submissions.models import Submission
from flawboard_site.web.errors import Denied

UNCHANGED = "Unchanged training set"
Status = Submission.Status

# A training set is handed out to nobody, so its pictures may look as they like.
REMEDIES = {"zero-area": "drop", "outside": "drop", "label-like-picture": "accept", "marked-picture": "accept"}


def most_images(track: Track) -> int:
    assert track.generation
    original = Image.objects.filter(
        split__version=track.version, split__name="train", subset__in=[one.name for one in track.scored_subsets]
    )
    return int(track.generation["size_cap"] * original.count())


def expected_time(track: Track) -> timedelta | None:
    """For one entry, by the runs on this track so far."""
    assert track.generation
    outcomes = Run.objects.filter(phase__track=track, entry__isnull=False, status=Run.Status.DONE).values_list(
        "outcome", flat=True
    )[:20]
    seconds = [outcome["training_seconds"] for outcome in outcomes]
    return timedelta(seconds=round(float(np.median(seconds)) * track.generation["seeds"])) if seconds else None


@contextmanager
def training_set(entry: Submission, keep: StoreFile | None = None) -> Iterator[tuple[Dataset, Prepared]]:
    """The uploaded set, audited as any dataset is, under the track's subsets and classes. Raises Refused."""
    assert entry.file
    track = entry.phase.track
    with open_tree(entry.file.path, entry.file_name) as files:
        if len(files) == 1:
            raise Refused(f"{entry.file_name} is one file. This track takes a training set: images and labels, zipped.")
        whole = Image.objects.filter(split__version=track.version, split__name="train").count()
        if len(files) > 4 * max(most_images(track), whole) + 100:  # Before any is decoded.
            raise Refused(f"{entry.file_name} holds {len(files):,} files; the cap is {most_images(track):,} images.")
        prepared = prepare(files, Plan(similarity=2, remedies=REMEDIES), keep=keep)
        faults = Faults()
        for finding in summarise(prepared.dataset.findings, 3):
            for example in finding.examples if finding.blocks else ():
                faults.add(finding.check, f"{finding.title}: {brief(example.path, 200)}. {example.detail}")
        faults.raise_any()
        yield _fitted(prepared.dataset, track), prepared


def _fitted(dataset: Dataset, track: Track) -> Dataset:
    wanted = {subset.name: subset for subset in track.scored_subsets}
    # Whoever starts from the whole download may leave the other subsets in.
    others = {one.name for one in track.version.subsets if len(dataset.subsets) > 1} - set(wanted)
    subsets = [one for one in dataset.subsets if one.name not in others]
    samples = [one for one in dataset.samples if one.labels is not None and one.subset not in others]
    if len(samples) > most_images(track):
        raise Refused(f"It holds {len(samples):,} labelled images; the cap is {most_images(track):,}.")
    # With one subset to train, folders such as real/ and synthetic/ are all for it.
    serves = {one.name: next(iter(wanted)) if len(wanted) == 1 else one.name for one in subsets}
    if set(serves.values()) != set(wanted):
        raise Refused(f"It needs a folder for each of these subsets, and no other: {some(wanted, 20)}.")
    names = {one.name: one.classes for one in subsets}
    used: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        assert sample.labels
        used[serves[sample.subset]] |= {names[sample.subset][index].name for index in sample.labels.categories}
        if not track.kind.can_score(sample.labels):
            raise Refused(f"The {track.task} task needs {track.kind.needs}, which {brief(sample.path, 200)} lacks.")
    for name, table in wanted.items():
        known = [category.name for category in table.classes]
        if not used[name]:
            raise Refused(f"{name or 'It'} has no labelled defect to learn from.")
        if strange := sorted(used[name] - set(known)):
            raise Refused(f"It labels {some(strange)}, but the classes are: {some(known, 20)}.")
    tables = [msgspec.structs.replace(wanted[serves[one.name]], name=one.name) for one in subsets]
    return remedies.with_classes(replace(dataset, subsets=subsets, samples=samples), tables)


def _require_no_copies(dataset: Dataset, prepared: Prepared, phase: Phase) -> None:
    """Every evaluation image counts, decoys too, so the refusal says nothing of parts or labels."""

    def prints(images: list[Image]) -> list[np.ndarray]:
        """Of a small image, the thumbnail's compression would show in its print."""
        files = [
            one.visible_id if one.width * one.height <= prod(THUMBNAIL_SIZE) else one.thumbnail_id for one in images
        ]
        return list(parallel_map(lambda file: fingerprint(path_of(file).read_bytes()), files, batch=32))

    held_out = list(phase.split.images.only("visible", "thumbnail", "width", "height"))
    given = list(
        Image.objects.filter(split__version=phase.track.version, split__name="train").only(
            "visible", "thumbnail", "width", "height"
        )
    )
    looks = [prepared.inspections[sample.path] for sample in dataset.samples]
    same = {image.visible_id for image in held_out} - {image.visible_id for image in given}
    alike = copied([look.fingerprint for look in looks], prints(held_out), prints(given))
    found = [
        sample.path
        for sample, look, copy in zip(dataset.samples, looks, alike, strict=True)
        if copy or look.sha256 in same
    ]
    if found:
        raise Refused(f"{len(found):,} of its images are copies of evaluation images: {some(found, 3)}. Remove them.")


def vet(job: Job) -> None:
    """Check an uploaded training set, and queue a training for each seed."""
    pending = Submission.objects.filter(pk=job.subject, status__in=Submission.PENDING)
    with queue.transaction_under_claim(job):
        pending.update(status=Status.SCORING)
    entry, outcome = pending.first(), {}
    if entry:
        try:
            with training_set(entry) as (dataset, prepared):
                _require_no_copies(dataset, prepared, entry.phase)
            warnings = [f"{one.title} ({one.count:,}). {one.outcome}" for one in summarise(dataset.findings, 0)]
            status = Status.VALID if entry.purpose == Submission.Purpose.CHECK else Status.SCORING
            outcome = {"status": status, "warnings": warnings, "counts": {"images": len(dataset.samples)}}
        except Refused as refusal:
            outcome = {"status": Status.REFUSED, "message": str(refusal)}
    with queue.transaction_under_claim(job, finish=True):
        if entry and pending.update(**outcome) and outcome["status"] == Status.SCORING:
            fixed = entry.phase.track.generation
            assert fixed
            recipe = RECIPES[fixed["recipe"]]
            for seed in range(fixed["seeds"]):
                runs.queued(
                    entry.phase, recipe, recipe.settings_with(fixed["settings"]), seed, fixed["gpu"], entry=entry
                )


def enter_unchanged(phase: Phase) -> Submission:
    """The entry that all others are measured against."""
    train = phase.track.version.splits.filter(name="train", access="labelled").first()
    if train is None or "coco" not in phase.track.version.layouts:
        raise Refused("The dataset has no labelled `train` split with boxes or masks.")
    package = packages.prepare_package(train, "coco", labelled=True, good_only=False)
    if package.file is None:
        raise Denied("The training set's archive is being made. Try again in a minute.")
    with transaction.atomic():
        upload = Received(package.file, packages.file_name(package), timezone.now())
        team = runs.baseline_team(phase, UNCHANGED)
        return services.submit(
            phase=phase, team=team, author=None, upload=upload, about={"method": UNCHANGED}, on_behalf=True
        )
