"""A version's way from draft to published, and its owners' other decisions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Max

from flawboard_eval.datasets.findings import REMAP
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.datasets import importing, secrecy
from flawboard_site.datasets.models import Dataset, Image, Split, Version
from flawboard_site.errors import Denied
from flawboard_site.files.models import StoredFile
from flawboard_site.files.store import Received
from flawboard_site.jobs import queue

INHERITED = ("classes", "colors", "serial", "descriptor", "open", "hide", "keep_names", "public_share", "ratios")


@transaction.atomic
def new_draft(
    dataset: Dataset, source: Received | Path, labels: Received | Path | None, plan: Mapping[str, Any]
) -> Version:
    """How the last version was read and hidden carries over, unless the plan says otherwise."""
    Dataset.objects.select_for_update().get(pk=dataset.pk)
    if draft := dataset.versions.exclude(status=Version.Status.PUBLISHED).first():
        raise Denied(f"Version {draft.number} of {dataset.slug} is still a draft. Publish or discard it first.")
    number = dataset.versions.aggregate(last=Max("number", default=0))["last"]
    before = dataset.versions.get(number=number).plan if number else {}
    version = Version(dataset=dataset, number=number + 1)
    version.plan = {key: before[key] for key in INHERITED if key in before} | dict(plan)
    if before.get("resplit") or before.get("keep_splits"):  # The splits carry over, not the wish to make new ones.
        version.plan["keep_splits"] = True
    Plan.of(version.plan)
    version.source, version.source_name = _file_and_name(source)
    version.labels, version.labels_name = _file_and_name(labels) if labels else (None, "")
    version.save()
    return version


def _file_and_name(source: Received | Path) -> tuple[StoredFile | None, str]:
    return (None, str(source)) if isinstance(source, Path) else (source.file, source.name)


def _idle_draft(version: Version) -> None:
    version.refresh_from_db(from_queryset=Version.objects.select_for_update())
    if version.status == Version.Status.PUBLISHED:
        raise Denied("A published version never changes. Import a new one.")
    job = queue.latest(queue.IMPORT, version.pk)
    if job and not job.finished_at:
        raise Denied("The import is still running. Wait for it to end.")


@transaction.atomic
def start_import(version: Version, changes: Mapping[str, Any]) -> Version:
    """Import a draft, or import it again under a changed plan."""
    _idle_draft(version)
    version.plan = {key: value for key, value in (version.plan | dict(changes)).items() if value is not None}
    Plan.of(version.plan)
    version.status, version.message = Version.Status.IMPORTING, ""
    version.save()
    queue.enqueue(queue.IMPORT, version.pk)
    return version


def remedy(version: Version, check: str, remedy: str, label: str = "", to: str = "") -> Version:
    """Choose a remedy for every finding of a check, or for one class of labels."""
    if remedy == REMAP:
        if not label or not to:
            raise Refused("Name the label to remap, and the class to remap it to.")
        return start_import(version, {"remap": version.plan.get("remap", {}) | {label: to}})
    if label and remedy == "drop":
        return start_import(version, {"drop": [*version.plan.get("drop", []), label]})
    return start_import(version, {"remedies": version.plan.get("remedies", {}) | {check: remedy}})


@transaction.atomic
def publish(version: Version) -> Version:
    _idle_draft(version)
    if version.status != Version.Status.READY:
        raise Denied(f"A version that is {version.status} cannot be published. Its page says what to mend.")
    secrecy.require_none_hidden(Image.objects.filter(split__version=version, split__access=Split.Access.LABELLED))
    version.status, version.source, version.labels = Version.Status.PUBLISHED, None, None  # Their files are all kept.
    version.save()
    return version


def discard(version: Version) -> None:
    with transaction.atomic():
        _idle_draft(version)
        Version.objects.filter(pk=version.pk).update(status=Version.Status.FAILED, message="It was being discarded.")
    importing.clear(version)
    version.delete()


@transaction.atomic
def release(split: Split) -> None:
    """Open a hidden split's labels, names and parts."""
    if split.access != Split.Access.HIDDEN:
        raise Denied("This split is not hidden.")
    secrecy.require_none_hidden(split.images.all())
    split.released = True
    split.save()


def accept_terms(dataset: Dataset, user: User) -> None:
    if not dataset.acceptances.filter(user=user, terms=dataset.terms).exists():
        dataset.acceptances.create(user=user, terms=dataset.terms)
