"""Fill a draft version from its source. Nobody but its owners sees it until it is published."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import batched
from pathlib import Path

import msgspec

from flawboard_eval.datasets import export
from flawboard_eval.datasets.audit import decisions, reading_choices, remedies
from flawboard_eval.datasets.audit.descriptors import Descriptor
from flawboard_eval.datasets.audit.preparing import Prepared, prepare
from flawboard_eval.datasets.audit.summary import summarise
from flawboard_eval.datasets.audit_report import MOST_EXAMPLES
from flawboard_eval.datasets.findings import EXCLUDE, Decision, Finding
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.datasets.revising import adding
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.datasets.roles import by_folder
from flawboard_eval.datasets.splitting.assignment import AssignedDataset, assign_splits
from flawboard_eval.io.tree import Entry, open_tree
from flawboard_eval.progress import Progress
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import events, secrecy, withheld
from flawboard_site.datasets.models import Audit, Change, Image, RoleExample, Version
from flawboard_site.datasets.selectors import lineage
from flawboard_site.datasets.selectors.lineage import Identities
from flawboard_site.datasets.services import change_lists, revisions, role_examples, split_rows
from flawboard_site.datasets.services.split_rows import BATCH
from flawboard_site.events.services import record
from flawboard_site.files import store
from flawboard_site.files.models import StoredFile
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import transaction_under_claim


def run(version: Version, descriptor: Descriptor, progress: Progress, job: Job | None = None) -> None:
    """Leaves the version ready or blocked, or raises Refused."""
    clear(version, job)
    audit = Audit(version=version, changes_listed=True)
    with ExitStack() as files:
        source = [] if version.holds == Version.Holds.MENDS else _opened(version.source, version.source_name, files)
        earlier = [] if version.options.forget_remedies else lineage.decisions_before(version)
        if version.holds in (Version.Holds.LABELS, Version.Holds.MENDS):
            prepared, assigned = revisions.relabelled(version, source, earlier, progress)
            dataset = _store(audit, prepared, assigned, lineage.identities_of(version, prepared), progress, job)
            decided = [*earlier, *revisions.exclusions(version, prepared)]
        else:
            base = revisions.base_for(version) if version.holds == Version.Holds.NEW_IMAGES else None
            prepared = _prepared(version, source, earlier, files, descriptor, progress)
            if base and not prepared.blocked:
                prepared = adding.add_images(base, prepared, store.write, descriptor, progress)
            dataset = prepared.dataset if prepared.blocked else _split_and_store(audit, prepared, base, progress, job)
            kept = {inspection.sha256 for inspection in prepared.inspections.values()}
            decided = decisions.decisions_of(dataset.findings, prepared.plan, prepared.files, kept)
            decided += reading_choices.decisions_of(prepared.plan, source)
            decided += earlier if base else []
        audit.decisions = msgspec.to_builtins(list(dict.fromkeys(decided)))
        audit.roles = msgspec.to_builtins(by_folder(prepared.dataset.roles))
        examples = role_examples.store_thumbnails(audit, prepared, source)
    audit.layout_file = prepared.dataset.layout_file
    audit.findings = msgspec.to_builtins(summarise(dataset.findings, MOST_EXAMPLES))
    version.layout = dataset.layout
    version.tables = msgspec.to_builtins(dataset.subsets)
    version.digest = split_rows.digest_of(version)
    version.status = Version.Status.BLOCKED if _blocks(dataset) else Version.Status.READY
    with transaction_under_claim(job, finish=True):
        audit.save()
        RoleExample.objects.bulk_create(examples)
        version.save()
        _record_end(version)


def _blocks(dataset: Dataset) -> bool:
    return any(finding.blocks for finding in dataset.findings)


def _prepared(
    version: Version,
    source: list[Entry],
    earlier: list[Decision],
    files: ExitStack,
    descriptor: Descriptor,
    progress: Progress,
) -> Prepared:
    """Read and audited under its own plan, and under what it inherits from the version before."""
    labels = _opened(version.labels, version.labels_name, files) if version.labels_name else None
    metadata = _opened(version.metadata, version.metadata_name, files) if version.metadata_name else None
    plan, inherited = reading_choices.inherit(version.options, earlier, source)
    prepared = prepare(
        source,
        plan,
        labels=labels,
        metadata=metadata,
        earlier_metadata={} if version.options.forget_remedies else lineage.metadata_before(version),
        keep=store.write,
        descriptor=descriptor,
        progress=progress,
        earlier=earlier,
    )
    return replace(prepared, dataset=_with_findings(prepared.dataset, inherited))


def _with_findings(dataset: Dataset, findings: list[Finding]) -> Dataset:
    return replace(dataset, findings=[*dataset.findings, *findings])


def _split_and_store(
    audit: Audit, prepared: Prepared, base: Base | None, progress: Progress, job: Job | None
) -> Dataset:
    progress("Splitting", 0, 0)
    identities = lineage.identities_of(audit.version, prepared)
    assigned = _assign_splits(audit.version, prepared, identities)
    if base:
        adding.require_unmoved(base, prepared, assigned)
    return _store(audit, prepared, assigned, identities, progress, job)


def _store(
    audit: Audit,
    prepared: Prepared,
    assigned: AssignedDataset,
    identities: Identities,
    progress: Progress,
    job: Job | None,
) -> Dataset:
    """The dataset as participants will know it. It is stored unless it has a finding that blocks."""
    version = audit.version
    dataset = assigned.dataset
    if not _blocks(dataset):
        version.ranked_split = assigned.ranked
        version.layouts = export.layouts_for(dataset.layout, dataset.samples)
        version.tables = msgspec.to_builtins(dataset.subsets)
        comparisons = split_rows.write_splits(version, prepared, assigned, identities, progress, job)
        audit.comparisons = msgspec.to_builtins(comparisons)
        _store_changes(version, job)
    return dataset


def _assign_splits(version: Version, prepared: Prepared, identities: Identities) -> AssignedDataset:
    """The images in their splits, with a finding for each whose labels must not be opened yet."""
    plan = prepared.plan
    history = revisions.under_present_paths(lineage.history_of(version, identities), prepared)
    hiding = secrecy.phases_hiding(identities, map(Viewer, version.dataset.owners.all()))
    hiding |= dict.fromkeys(withheld.marked_among(identities), "a track that runs models, and withheld for good")
    while True:
        assigned = assign_splits(prepared, plan, version.dataset.secret, history)
        findings = _opened_secrets(prepared, assigned, hiding)
        # These stay in a published audit, which organizers read too, so they name no phase.
        excluded = [
            msgspec.structs.replace(finding, detail="") for finding in findings if plan.remedy_for(finding) == EXCLUDE
        ]
        if not excluded:
            return replace(assigned, dataset=_with_findings(assigned.dataset, findings))
        prepared = replace(prepared, dataset=remedies.apply_by_check(prepared.dataset, excluded, plan))


def _opened_secrets(prepared: Prepared, assigned: AssignedDataset, hiding: Mapping[str, str]) -> list[Finding]:
    findings = []
    for sample, origin in zip(assigned.dataset.samples, assigned.origins, strict=True):
        phases = hiding.get(prepared.inspections[origin].sha256)
        if phases and sample.labels is not None and sample.split not in assigned.hidden:
            findings.append(Finding("opens-hidden-labels", origin, sample.split, f"It is hidden in {phases}."))
    return findings


def _store_changes(version: Version, job: Job | None) -> None:
    for batch in batched(change_lists.find_changes(version), BATCH, strict=False):
        with transaction_under_claim(job):
            Change.objects.bulk_create(batch)


def _record_end(version: Version) -> None:
    record(events.IMPORT_ENDED, version, actor=None, details={"status": str(version.status)})


def fail(version_id: int, message: str) -> None:
    importing = Version.objects.filter(pk=version_id, status=Version.Status.IMPORTING)
    if importing.update(status=Version.Status.FAILED, message=message):
        _record_end(Version.objects.get(pk=version_id))


def clear(version: Version, job: Job | None = None) -> None:
    """Remove what an earlier attempt left in a draft."""
    while batch := list(Image.objects.filter(split__version=version).values_list("pk", flat=True)[:BATCH]):
        with transaction_under_claim(job):
            Image.objects.filter(pk__in=batch).delete()
    with transaction_under_claim(job):
        version.splits.all().delete()
        version.changes.all().delete()
        Audit.objects.filter(version=version).delete()


def _opened(file: StoredFile | None, name: str, files: ExitStack) -> list[Entry]:
    return files.enter_context(open_tree(file.path, name) if file else open_tree(Path(name)))
