"""The data-generation track, as VISION's Track 2: an entry is a training set, and the model is fixed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import msgspec
import numpy as np
from django.db import transaction
from django.utils import timezone

from flawboard_eval.dataset import Dataset, Subset
from flawboard_eval.files.tree import open_tree
from flawboard_eval.hosting import remedies
from flawboard_eval.hosting.copies import copied, fingerprint
from flawboard_eval.hosting.inspection import Keep
from flawboard_eval.hosting.plan import Plan
from flawboard_eval.hosting.preparing import Prepared, prepare, summarise
from flawboard_eval.kernels import spread
from flawboard_eval.recipes import RECIPES
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_site.baselines import runs
from flawboard_site.baselines.models import Run
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets import packages
from flawboard_site.datasets.models import Image
from flawboard_site.errors import Denied
from flawboard_site.files.places import path_of
from flawboard_site.files.store import Received
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import entering
from flawboard_site.submissions.models import Submission

UNCHANGED = "Unchanged training set"
Status = Submission.Status


def subsets_of(track: Track) -> list[Subset]:
    named = track.options.get("subsets")
    return [subset for subset in track.version.subsets if not named or subset.name in named]


def most_images(track: Track) -> int:
    assert track.generation
    original = Image.objects.filter(
        split__version=track.version, split__name="train", subset__in=[one.name for one in subsets_of(track)]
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
def training_set(entry: Submission, keep: Keep | None = None) -> Iterator[tuple[Dataset, Prepared]]:
    """The uploaded set, audited as any dataset is, under the track's subsets and classes. Raises Refused."""
    assert entry.file
    track = entry.phase.track
    with open_tree(entry.file.path, entry.file_name) as files:
        whole = Image.objects.filter(split__version=track.version, split__name="train").count()
        if len(files) > 4 * max(most_images(track), whole) + 100:  # Before any is decoded.
            raise Refused(f"{entry.file_name} holds {len(files):,} files; the cap is {most_images(track):,} images.")
        prepared = prepare(files, Plan(similarity=2, remedies={"zero-area": "drop", "outside": "drop"}), keep=keep)
        faults = Faults()
        for finding in summarise(prepared.dataset.findings, 3):
            for example in finding["examples"] if finding["blocks"] else ():
                faults.add(finding["check"], f"{finding['title']}: {brief(example['path'], 200)}. {example['detail']}")
        faults.raise_any()
        yield _fitted(prepared.dataset, track), prepared


def _fitted(dataset: Dataset, track: Track) -> Dataset:
    wanted = {subset.name: subset for subset in subsets_of(track)}
    samples = [
        one for one in dataset.samples if one.labels is not None and (len(dataset.subsets) == 1 or one.subset in wanted)
    ]
    if len(samples) > most_images(track):
        raise Refused(f"It holds {len(samples):,} labelled images; the cap is {most_images(track):,}.")
    if len(dataset.subsets) > 1:  # Whoever starts from the whole download may leave the other subsets in.
        dataset = replace(dataset, subsets=[one for one in dataset.subsets if one.name in wanted])
    lone = len(wanted) == len(dataset.subsets) == 1
    tables = [
        msgspec.structs.replace(*wanted.values(), name=one.name) if lone else wanted.get(one.name)
        for one in dataset.subsets
    ]
    if None in tables or len(tables) != len(wanted):
        raise Refused(f"It needs a folder for each of these subsets: {some(wanted, 20)}.")
    for given, table in zip(dataset.subsets, tables, strict=True):
        known = [category.name for category in table.classes] if table else []
        labels = [one.labels for one in samples if one.subset == given.name and one.labels]
        used = {given.classes[index].name for its in labels for index in its.categories}
        if not used or not used <= set(known):
            raise Refused(
                f"It labels {some(sorted(used - set(known))) or 'nothing'}, but the classes are: {some(known, 20)}."
            )
        if not all(map(track.kind.can_score, labels)):
            raise Refused(f"The {track.task} task needs {track.kind.needs} for every defect.")
    return remedies.with_classes(replace(dataset, samples=samples), [table for table in tables if table])


def _require_no_copies(dataset: Dataset, prepared: Prepared, phase: Phase) -> None:
    """Every evaluation image counts, decoys too, so the refusal says nothing of parts or labels."""

    def prints(images: list[Image]) -> list[np.ndarray]:
        return list(spread(lambda image: fingerprint(path_of(image.thumbnail_id).read_bytes()), images, batch=32))

    held_out = list(phase.split.images.only("visible", "thumbnail"))
    given = list(
        Image.objects.filter(split__version=phase.track.version, split__name="train").only("visible", "thumbnail")
    )
    looks = [prepared.looks[sample.path] for sample in dataset.samples]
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
    with queue.holding(job):
        pending.update(status=Status.SCORING)
    entry, outcome = pending.first(), {}
    if entry:
        try:
            with training_set(entry) as (dataset, prepared):
                _require_no_copies(dataset, prepared, entry.phase)
            warnings = [
                f"{one['title']} ({one['count']:,}). {one['outcome']}" for one in summarise(dataset.findings, 0)
            ]
            status = Status.VALID if entry.purpose == Submission.Purpose.CHECK else Status.SCORING
            outcome = {"status": status, "warnings": warnings, "counts": {"images": len(dataset.samples)}}
        except Refused as refusal:
            outcome = {"status": Status.REFUSED, "message": str(refusal)}
    with queue.holding(job, finish=True):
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
    package = packages.package_of(train, "coco", labelled=True, good_only=False)
    if package.file is None:
        raise Denied("The training set's archive is being made. Try again in a minute.")
    with transaction.atomic():
        upload = Received(package.file, packages.file_name(package), timezone.now())
        team = runs.baseline_team(phase, UNCHANGED)
        return entering.submit(
            phase=phase, team=team, author=None, upload=upload, about={"method": UNCHANGED}, on_behalf=True
        )
