"""A version's way from draft to published, and its owners' other decisions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from flawboard_eval.datasets.audit.traces import SUGGESTIVE, TELLTALE
from flawboard_eval.datasets.findings import CHECKS, DECOMPRESS, DROP, REMAP, REMEDIES
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import Role
from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.models import Challenge
from flawboard_site.datasets import secrecy
from flawboard_site.datasets.models import Audit, Dataset, Image, Split, Version
from flawboard_site.datasets.services import imports
from flawboard_site.files.models import StoredFile
from flawboard_site.files.store import Received
from flawboard_site.jobs import queue
from flawboard_site.web.errors import Denied

INHERITED = ("classes", "colors", "serial", "descriptor", "open", "hide", "keep_names", "public_share", "ratios")


@transaction.atomic
def create_draft(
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
    _log_choices(version, Plan(), None)
    return version


def _log_choices(version: Version, before: Plan, actor: User | None) -> None:
    """Accepting a finding or settling a folder decides what participants get, so the log says who did."""
    plan = Plan.of(version.plan)
    actions = [
        f"{CHECKS[check].title}: {REMEDIES[remedy].lower()}."
        for check, remedy in plan.remedies.items()
        if before.remedies.get(check) != remedy
    ]
    for role in Role:
        patterns = [pattern for pattern, chosen in plan.roles.items() if chosen == role != before.roles.get(pattern)]
        if patterns:
            actions.append(f"{some(patterns, 3)}: {role.label.lower()}.")
    if plan.layout_file != before.layout_file:
        actions.append("Gave a layout file." if plan.layout_file.strip() else "Had the layout detected.")
    for action in actions:
        version.events.create(actor=actor, action=action)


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
def start_import(version: Version, changes: Mapping[str, Any], actor: User | None) -> Version:
    """Import a draft, or import it again under a changed plan."""
    _idle_draft(version)
    before = Plan.of(version.plan)
    version.plan = {key: value for key, value in (version.plan | dict(changes)).items() if value is not None}
    _log_choices(version, before, actor)
    version.status, version.message = Version.Status.IMPORTING, ""
    version.save()
    queue.enqueue(queue.IMPORT, version.pk)
    return version


def remedy(version: Version, actor: User, check: str, remedy: str, label: str = "", to: str = "") -> Version:
    """Choose a remedy for every finding of a check, or for one class of labels."""
    if remedy == REMAP:
        if not label or not to:
            raise Refused("Name the label to remap, and the class to remap it to.")
        return start_import(version, {"remap": version.plan.get("remap", {}) | {label: to}}, actor)
    if label and remedy == DROP:
        return start_import(version, {"drop": [*version.plan.get("drop", []), label]}, actor)
    remedies = version.plan.get("remedies", {})
    if check == TELLTALE and remedies.get(check) == DECOMPRESS:  # Accepting what is left must not bring the JPEGs back.
        remedies = remedies | {SUGGESTIVE: DECOMPRESS}
    return start_import(version, {"remedies": remedies | {check: remedy}}, actor)


@transaction.atomic
def settle_folder(version: Version, actor: User, folder: str, role: str, reason: str | None = None) -> Version:
    """Say what a folder's unexplained pictures are. `reason` picks one row where the folder has several."""
    _idle_draft(version)
    audit = Audit.objects.filter(version=version).first()
    unexplained = [row for row in audit.folder_roles if row.role is Role.UNEXPLAINED] if audit else []
    rows = [row for row in unexplained if row.folder == folder.strip("/") and reason in (None, row.reason)]
    if not rows:
        folders = some(dict.fromkeys(row.folder or "/" for row in unexplained)) or "none"
        raise Refused(f"“{brief(folder)}” has no unexplained pictures. The folders that have some are: {folders}.")
    chosen = {pattern: role for row in rows for pattern in row.patterns}
    return start_import(version, {"roles": version.plan.get("roles", {}) | chosen}, actor)


def follow_layout(version: Version, actor: User, layout_file: str) -> Version:
    """The file takes the place of the choices made for folders, which the one on the page already holds.

    An empty one is a choice too: it has the layout detected, where none would let an earlier version's carry over.
    """
    return start_import(version, {"layout_file": layout_file.strip() + "\n", "roles": None}, actor)


def _labelled_images(version: Version) -> QuerySet[Image]:
    return Image.objects.filter(split__version=version, split__access=Split.Access.LABELLED)


def obstacle(version: Version, viewer: Viewer) -> str:
    """Why a ready draft cannot be published now, or nothing. A phase may have been set up since its import."""
    is_ready = version.status == Version.Status.READY
    return secrecy.refusal_to_open(_labelled_images(version), viewer) if is_ready else ""


@transaction.atomic
def publish(version: Version, viewer: Viewer | None = None) -> Version:
    _idle_draft(version)
    if version.status == Version.Status.BLOCKED:
        raise Denied(f"Version {version.number} is blocked, so it cannot be published.\n{_blocking_findings(version)}")
    if version.status != Version.Status.READY:
        raise Denied(f"A version that is {version.status} cannot be published. Its page says what to mend.")
    secrecy.require_none_hidden(_labelled_images(version), viewer)
    version.status, version.source, version.labels = Version.Status.PUBLISHED, None, None  # Their files are all kept.
    version.save()
    version.events.create(actor=viewer.user if viewer else None, action="Published it.")
    return version


def _blocking_findings(version: Version) -> str:
    lines = []
    for finding in version.audit.findings:
        if finding["blocks"]:
            first = finding["examples"][0]
            example = f"{brief(first['path'], 200)}. {brief(first['detail'], 300)}".strip()
            lines.append(f"{finding['title']}: {finding['count']:,}, such as {example}")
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
    action = "Withdrew its downloads and gallery." if withdrawn else "Reinstated its downloads and gallery."
    version.events.create(actor=actor, action=action)
    details = {"dataset": version.dataset.slug, "version": str(version.number)}
    for challenge in Challenge.objects.filter(tracks__version=version).distinct():
        title = "Withdraw a dataset version" if withdrawn else "Reinstate a dataset version"
        challenge.events.create(actor=actor, action=title, details=details)
    return version


def discard(version: Version) -> None:
    with transaction.atomic():
        _idle_draft(version)
        Version.objects.filter(pk=version.pk).update(status=Version.Status.FAILED, message="It was being discarded.")
    imports.clear(version)
    version.delete()


@transaction.atomic
def release(split: Split, viewer: Viewer | None = None) -> None:
    """Open a hidden split's labels, names and parts."""
    if split.access != Split.Access.HIDDEN:
        raise Denied("This split is not hidden.")
    secrecy.require_none_hidden(split.images.all(), viewer)
    split.released = True
    split.save()


def accept_terms(dataset: Dataset, user: User) -> None:
    if not dataset.acceptances.filter(user=user, terms=dataset.terms).exists():
        dataset.acceptances.create(user=user, terms=dataset.terms)
