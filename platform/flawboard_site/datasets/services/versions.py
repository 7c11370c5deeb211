"""A version's way from draft to published, and its owners' other decisions."""

from collections.abc import Mapping
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from flawboard_eval.datasets.audit.traces import SUGGESTIVE, TELLTALE
from flawboard_eval.datasets.findings import CHECKS, DECOMPRESS, DROP, REMAP
from flawboard_eval.datasets.roles import Role
from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import events, plans, secrecy
from flawboard_site.datasets.models import Audit, Dataset, Split, Version
from flawboard_site.datasets.plans import GivenOptions
from flawboard_site.datasets.services import imports, screen_pictures, withholding
from flawboard_site.events.services import record
from flawboard_site.events.types import EventType
from flawboard_site.files.models import StoredFile
from flawboard_site.files.store import Received
from flawboard_site.jobs import queue
from flawboard_site.web.errors import Denied

type Source = Received | Path  # An upload, or a folder or archive on the server.


@transaction.atomic
def create_draft(
    dataset: Dataset,
    source: Source,
    labels: Source | None,
    options: GivenOptions,
    actor: User | None = None,
    metadata: Source | None = None,
    holds: str = Version.Holds.EVERYTHING,
) -> Version:
    """How the last version was read and hidden carries over, unless the options say otherwise."""
    Dataset.objects.select_for_update().get(pk=dataset.pk)
    last = dataset.versions.order_by("number").last()
    if last and last.status != Version.Status.PUBLISHED:
        raise Denied(f"Version {last.number} of {dataset.slug} is still a draft. Publish or discard it first.")
    if holds != Version.Holds.EVERYTHING and not last:
        raise Refused(f"{dataset.slug} has no version to build on yet. Import the whole dataset first.")
    if holds == Version.Holds.LABELS and (labels or metadata):
        raise Refused("A version from labels alone takes them as its archive, and keeps the metadata that it has.")
    version = Version(dataset=dataset, number=last.number + 1 if last else 1, holds=holds)
    version.plan = plans.merged(plans.inherited_from(last), options)
    version.source, version.source_name = _file_and_name(source)
    if labels:
        version.labels, version.labels_name = _file_and_name(labels)
    if metadata:
        version.metadata, version.metadata_name = _file_and_name(metadata)
    version.save()
    # Organizers read a version's log too, so it does not tell where on the server a folder lies.
    given = {"source": source, "labels": labels, "metadata": metadata}
    details = {kind: file.name for kind, file in given.items() if file}
    if holds != Version.Holds.EVERYTHING:
        details["holds"] = str(holds)
    record(events.IMPORT_STARTED, version, actor=actor, changes=plans.changes({}, version.plan), details=details)
    return version


def _file_and_name(source: Source) -> tuple[StoredFile | None, str]:
    return (None, str(source)) if isinstance(source, Path) else (source.file, source.name)


@transaction.atomic
def start_import(
    dataset: Dataset,
    source: Source,
    labels: Source | None,
    options: GivenOptions,
    actor: User,
    metadata: Source | None = None,
    holds: str = Version.Holds.EVERYTHING,
) -> Version:
    """Create a draft, and have a worker fill it."""
    version = create_draft(dataset, source, labels, options, actor, metadata, holds)
    queue.enqueue(queue.IMPORT, version.pk, actor.pk)
    return version


def _lock_idle_draft(version: Version) -> None:
    version.refresh_from_db(from_queryset=Version.objects.select_for_update())
    if version.status == Version.Status.PUBLISHED:
        raise Denied("A published version never changes. Import a new one.")
    job = queue.latest(queue.IMPORT, version.pk)
    if job and not job.finished_at:
        raise Denied("The import is still running. Wait for it to end.")


def _import_again(
    version: Version,
    options: GivenOptions,
    event_type: EventType[Version],
    actor: User | None,
    details: Mapping[str, str] | None = None,
) -> Version:
    """The draft must be locked."""
    before = version.plan
    version.plan = plans.merged(before, options)
    version.status = Version.Status.IMPORTING
    version.message = ""
    version.save()
    record(event_type, version, actor=actor, changes=plans.changes(before, version.plan), details=details)
    queue.enqueue(queue.IMPORT, version.pk, actor.pk if actor else None)
    return version


@transaction.atomic
def change_options(version: Version, options: GivenOptions, actor: User | None) -> Version:
    _lock_idle_draft(version)
    return _import_again(version, options, events.OPTIONS_CHANGED, actor)


@transaction.atomic
def remedy(version: Version, actor: User, check: str, remedy: str, label: str = "", to: str = "") -> Version:
    """Choose a remedy for every finding of a check, or for one class of labels."""
    if remedy == REMAP and not (label and to):
        raise Refused("Name the label to remap, and the class to remap it to.")
    _lock_idle_draft(version)
    plan = version.options
    options: GivenOptions
    if remedy == REMAP:
        options = {"remap": plan.remap | {label: to}}
    elif remedy == DROP and label:
        options = {"drop": [*plan.drop, label]}
    elif check == TELLTALE and plan.remedies.get(check) == DECOMPRESS:
        # Accepting what is left must not bring the JPEGs back.
        options = {"remedies": plan.remedies | {SUGGESTIVE: DECOMPRESS, check: remedy}}
    else:
        options = {"remedies": plan.remedies | {check: remedy}}
    return _import_again(version, options, events.REMEDY_CHOSEN, actor, {"finding": CHECKS[check].title})


@transaction.atomic
def settle_folder(version: Version, actor: User, folder: str, role: str, reason: str | None = None) -> Version:
    """Say what a folder's unexplained pictures are. `reason` picks one row where the folder has several."""
    _lock_idle_draft(version)
    audit = Audit.objects.filter(version=version).first()
    unexplained = [row for row in audit.folder_roles if row.role is Role.UNEXPLAINED] if audit else []
    rows = [row for row in unexplained if row.folder == folder.strip("/") and reason in (None, row.reason)]
    if not rows:
        folders = some(dict.fromkeys(row.folder or "/" for row in unexplained)) or "none"
        raise Refused(f"“{brief(folder)}” has no unexplained pictures. The folders that have some are: {folders}.")
    roles = dict(version.options.roles)
    for row in rows:
        roles |= dict.fromkeys(row.patterns, Role(role))
    return _import_again(version, {"roles": roles}, events.ROLES_CHOSEN, actor)


@transaction.atomic
def follow_layout(version: Version, actor: User, layout_file: str) -> Version:
    """The file takes the place of the choices made for folders, which the one on the page already holds.

    An empty one is a choice too: it has the layout detected, where none would let an earlier version's carry over.
    """
    _lock_idle_draft(version)
    options = {"layout_file": layout_file.strip() + "\n", "roles": None}
    return _import_again(version, options, events.LAYOUT_EDITED, actor)


@transaction.atomic
def publish(version: Version, viewer: Viewer | None = None) -> Version:
    """Without a viewer, it is done from the server's shell."""
    _lock_idle_draft(version)
    if version.status == Version.Status.BLOCKED:
        raise Denied(f"Version {version.number} is blocked, so it cannot be published.\n{_blocking_findings(version)}")
    if version.status != Version.Status.READY:
        raise Denied(f"A version that is {version.status} cannot be published. Its page says what to mend.")
    if obstacle := secrecy.publishing_obstacle(version, viewer):
        raise Denied(obstacle)
    version.status = Version.Status.PUBLISHED
    version.source = version.labels = version.metadata = None  # The files in them are all kept.
    version.save()
    actor = viewer.user if viewer else None
    record(events.PUBLISHED, version, actor=actor)
    withholding.apply_to(version, actor)
    screen_pictures.request_all(version.splits.all())
    return version


def _blocking_findings(version: Version) -> str:
    lines = []
    for finding in version.audit.finding_summaries:
        if finding.blocks:
            first = finding.examples[0]
            example = f"{brief(first.path, 200)}. {brief(first.detail, 300)}".strip()
            lines.append(f"{finding.title}: {finding.count:,}, such as {example}")
    return "\n".join(lines)


@transaction.atomic
def set_withdrawn(version: Version, actor: User | None, withdrawn: bool) -> Version:
    """Stop handing out a version's images and downloads, or start again. Its boards and entries are untouched."""
    version.refresh_from_db(from_queryset=Version.objects.select_for_update())
    if version.status != Version.Status.PUBLISHED:
        raise Denied("A draft hands nothing out, so there is nothing to withdraw. Discard it instead.")
    if withdrawn == bool(version.withdrawn_at):
        return version
    version.withdrawn_at = timezone.now() if withdrawn else None
    version.save()
    record(events.WITHDRAWN if withdrawn else events.REINSTATED, events.Withdrawal(version, actor), actor=actor)
    return version


def discard(version: Version, actor: User | None = None) -> None:
    with transaction.atomic():
        _lock_idle_draft(version)
        Version.objects.filter(pk=version.pk).update(status=Version.Status.FAILED, message="It was being discarded.")
    imports.clear(version)
    with transaction.atomic():
        record(events.DISCARDED, version, actor=actor)
        version.delete()


@transaction.atomic
def release(split: Split, viewer: Viewer | None = None) -> None:
    """Open a hidden split's labels, names and parts."""
    if split.access != Split.Access.HIDDEN:
        raise Denied("This split is not hidden.")
    if refusal := secrecy.releasing_obstacle(split, viewer):
        raise Denied(refusal)
    split.released = True
    if Split.objects.filter(pk=split.pk, released=False).update(released=True):
        record(events.LABELS_RELEASED, split, actor=viewer.user if viewer else None)
