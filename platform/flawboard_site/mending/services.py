"""Deciding on suspects, having them redrawn, and making the next version's draft from that."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import msgspec
from django.db import transaction
from django.utils import timezone

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.findings import CHECKS
from flawboard_eval.datasets.model import Labels, Sample
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.revising import redrawing, relabelling
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.datasets.revising.redrawing import Tool
from flawboard_eval.io.tree import open_tree
from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Phase, Track
from flawboard_site.datasets.models import Dataset, Image, Split, Version
from flawboard_site.datasets.selectors.changes import labels_in_short
from flawboard_site.datasets.selectors.samples import base_of, labels_of, sample_of
from flawboard_site.datasets.services import versions
from flawboard_site.events.changes import Change
from flawboard_site.events.services import record
from flawboard_site.files import store
from flawboard_site.mending import events, selectors
from flawboard_site.mending.models import Mend, Redrawing
from flawboard_site.mending.selectors import Suspect
from flawboard_site.web.errors import Denied


def obstacle_to_mending(version: Version) -> str:
    """Why its labels cannot be mended, or nothing."""
    published = version.dataset.versions.filter(status=Version.Status.PUBLISHED)
    if newest := published.filter(number__gt=version.number).order_by("number").last():
        return f"Version {newest.number} has followed this one. Mend labels on a track that uses it."
    return ""


def _lock_for_mending(version: Version) -> None:
    Dataset.objects.select_for_update().get(pk=version.dataset_id)
    if obstacle := obstacle_to_mending(version):
        raise Denied(obstacle)


def get_suspect(phase: Phase, key: str) -> Suspect:
    for suspect in selectors.suspects_of(phase):
        if suspect.key == key:
            return suspect
    raise Denied("The boards have changed, and no longer point to that suspect. List the suspects again.")


@transaction.atomic
def decide(phase: Phase, suspect: Suspect, decision: str, class_name: str, actor: User) -> None:
    """It replaces an earlier decision. An empty one undoes that, or else the image's redrawing."""
    split = phase.split
    image = suspect.image
    _lock_for_mending(split.version)
    if suspect.redrawn and not decision and suspect.decision != Mend.Decision.LEAVE_OUT:
        Redrawing.objects.filter(image=image).delete()
        record(events.REDRAWING_UNDONE, split, actor=actor, details={"image": image.origin})
        return
    if suspect.redrawn and decision not in ("", Mend.Decision.LEAVE_OUT):
        raise Denied("This image has been redrawn, which settles its labels. Undo that first.")
    adds_label = not suspect.suspicion.has_label and decision in (Mend.Decision.CONSENSUS, Mend.Decision.DEFECTIVE)
    if decision != Mend.Decision.CLASS and not adds_label:
        class_name = ""
    earlier = image.mends.filter(key=suspect.key)
    before = earlier.values_list("decision", "class_name").first() or ("", "")
    if before == (decision, class_name):
        return
    earlier.delete()
    if decision:
        suspicion = msgspec.to_builtins(suspect.suspicion)
        image.mends.create(key=suspect.key, suspicion=suspicion, decision=decision, class_name=class_name)
    _require_scorable(selectors.mended_labels(image, selectors.has_outlines(split)), image)
    change = Change("decision", selectors.describe(*before), selectors.describe(decision, class_name))
    details = {"image": image.origin, "suspect": f"{suspect.suspicion.doubt} {suspect.suspicion.label}".strip()}
    record(events.DECIDED, split, actor=actor, changes=[change], details=details)


def _require_scorable(labels: Labels, image: Image) -> None:
    """One label that says too little would keep a whole track from the next version."""
    for track in Track.objects.filter(version=image.split.version_id):
        if track.kind.can_score(labels_of(image) or Labels()) and not track.kind.can_score(labels):
            raise Refused(
                f"A track on this version needs {track.kind.needs}, which {brief(image.origin)} would then lack. "
                "Export the suspects and draw the defect, or leave the image out."
            )


def _suspected_images(phase: Phase) -> tuple[Base, dict[str, Image]]:
    """With their labels as they are decided so far, and their rows by path."""
    split = phase.split
    rows = split.images.filter(pk__in=[suspect.image.pk for suspect in selectors.suspects_of(phase)])
    images = {sample_of(image, split.name, labelled=False).path: image for image in rows}
    if not images:
        raise Denied("There is no suspect label to redraw.")
    base = base_of(split.version, rows)
    outlined = selectors.has_outlines(split)
    samples = [
        replace(sample, labels=selectors.mended_labels(images[path], outlined)) for path, sample in base.by_path.items()
    ]
    return replace(base, dataset=replace(base.dataset, samples=samples)), images


def write_export(phase: Phase, tool: Tool, target: IO[bytes]) -> None:
    base, _ = _suspected_images(phase)
    subsets = {subset.name: subset for subset in base.dataset.subsets}
    write_zip(redrawing.files_for(tool, base.dataset.samples, subsets), target)


def import_redrawn(phase: Phase, upload: store.Received, actor: User) -> int:
    """Keep the labels of each suspected image that differ from those it had. Returns how many there are."""
    base, images = _suspected_images(phase)
    changed = {images[sample.path]: labels for sample, labels in _read_redrawn(upload, base) if labels != sample.labels}
    with transaction.atomic():
        _lock_for_mending(phase.split.version)
        changes = []
        for image, labels in changed.items():
            _require_scorable(labels, image)
            encoded = msgspec.msgpack.encode(labels)
            Redrawing.objects.update_or_create(image=image, defaults={"labels": encoded})
            redrawn = Image(split=phase.split, subset=image.subset, labels=encoded)
            changes.append(Change(image.origin, labels_in_short(image), labels_in_short(redrawn)))
        if changes:
            record(events.REDRAWN, phase.split, actor=actor, changes=changes, details={"file": upload.name})
    return len(changed)


def _read_redrawn(upload: store.Received, base: Base) -> Iterator[tuple[Sample, Labels]]:
    with open_tree(upload.file.path, upload.name) as files:
        documents = [file for file in files if file.suffix in (".xml", ".json")]
        if not documents:
            raise Refused("Give CVAT's export as “CVAT for images 1.1”, or a zip of labelme's JSON files.")
        change = relabelling.match_labels(read_dataset(documents, Hints()), base)
    for finding in change.findings:
        if finding.blocks:
            about = f"{brief(finding.path)}. {brief(finding.label or finding.detail, 300)}"
            raise Refused(f"{CHECKS[finding.check].title}: {about}")
    known = {category.name for subset in base.dataset.subsets for category in subset.classes}
    for old, new in zip(base.dataset.subsets, change.subsets, strict=True):
        if added := [category.name for category in new.classes[len(old.classes) :]]:
            raise Refused(f"There is no class called {some(added)}. The classes are: {some(sorted(known), 20)}.")
    for path, labels in change.labels.items():
        yield base.by_path[path], redrawing.redrawn(base.by_path[path], labels.instances)


def make_draft(version: Version, actor: User) -> Version:
    """From all that is decided on the version, on any track. It replaces a draft that was made from fewer decisions."""
    change = _relabelling(version)
    if not change.labels and not change.left_out:
        raise Denied("No decision changes a label yet, so the next version would be the same.")
    with store.scratch() as file:
        file.write(relabelling.encode(change))
        file.flush()
        source = store.Received(store.keep(Path(file.name)), "the mended labels", timezone.now())
    draft = selectors.later_version(version)
    if draft and draft.holds == Version.Holds.MENDS and not obstacle_to_mending(version):
        if draft.source == source.file and draft.status != Version.Status.FAILED:
            return draft
        versions.discard(draft, actor)
    with transaction.atomic():
        _lock_for_mending(version)
        return versions.start_import(version.dataset, source, None, {}, actor, holds=Version.Holds.MENDS)


def is_outdated(draft: Version) -> bool:
    """Whether it was made from decisions that have changed since."""
    previous = draft.earlier.last()
    if draft.holds != Version.Holds.MENDS or not draft.source or not previous:
        return False
    return draft.source.path.read_bytes() != relabelling.encode(_relabelling(previous))


def _relabelling(version: Version) -> relabelling.Relabelling:
    change = relabelling.Relabelling(version.subsets, {})
    for split in Split.objects.filter(version=version).select_related("version"):
        images = split.images.filter(pk__in=selectors.mended_images(version)).order_by("position")
        outlined = images.exists() and selectors.has_outlines(split)
        for image in images.prefetch_related("mends"):
            path = sample_of(image, split.name, labelled=False).path
            labels = selectors.mended_labels(image, outlined)
            if selectors.is_left_out(image.mends.all()):
                change.left_out.append(path)
            elif labels != labels_of(image):
                change.labels[path] = labels
    return change
