"""Fill a draft version from its source. Nobody but its owners sees it until it is published."""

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
from flawboard_eval.datasets.findings import EXCLUDE, Finding
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import by_folder
from flawboard_eval.datasets.splitting.assignment import AssignedDataset, assign_splits
from flawboard_eval.io.tree import Entry, open_tree
from flawboard_eval.progress import Progress
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import secrecy
from flawboard_site.datasets.models import Audit, Change, Image, RoleExample, Version
from flawboard_site.datasets.selectors import changes, lineage
from flawboard_site.datasets.selectors.lineage import Identities
from flawboard_site.datasets.services import role_examples, split_rows
from flawboard_site.datasets.services.split_rows import BATCH
from flawboard_site.files import store
from flawboard_site.files.models import StoredFile
from flawboard_site.jobs.models import Job
from flawboard_site.jobs.queue import transaction_under_claim

MOST_EXAMPLES = 10_000  # Of one kind of finding.


def run(version: Version, descriptor: Descriptor, progress: Progress, job: Job | None = None) -> None:
    """Leaves the version ready or blocked, or raises Refused."""
    clear(version, job)
    audit = Audit(version=version, changes_listed=True)
    with ExitStack() as files:
        source = _opened(version.source, version.source_name, files)
        labels = _opened(version.labels, version.labels_name, files) if version.labels_name else None
        prepared = _prepared(version, source, labels, descriptor, progress)
        dataset = prepared.dataset if prepared.blocked else _split_and_store(audit, prepared, progress, job)
        kept = {look.sha256 for look in prepared.inspections.values()}
        remedied = decisions.decisions_of(dataset.findings, prepared.plan, prepared.files, kept)
        audit.decisions = msgspec.to_builtins([*remedied, *reading_choices.decisions_of(prepared.plan, source)])
        audit.roles = msgspec.to_builtins(by_folder(prepared.dataset.roles))
        examples = role_examples.drawn(audit, prepared, source)
    audit.layout_file = prepared.dataset.layout_file
    audit.findings = msgspec.to_builtins(summarise(dataset.findings, MOST_EXAMPLES))
    version.layout, version.tables = dataset.layout, msgspec.to_builtins(dataset.subsets)
    version.digest = split_rows.digest_of(version)
    version.status = Version.Status.BLOCKED if _blocks(dataset) else Version.Status.READY
    with transaction_under_claim(job, finish=True):
        audit.save()
        RoleExample.objects.bulk_create(examples)
        version.save()


def _blocks(dataset: Dataset) -> bool:
    return any(finding.blocks for finding in dataset.findings)


def _prepared(
    version: Version, source: list[Entry], labels: list[Entry] | None, descriptor: Descriptor, progress: Progress
) -> Prepared:
    """Read and audited under its own plan, and under what it inherits from the version before."""
    plan = Plan.of(version.plan)
    earlier = [] if plan.forget_remedies else lineage.decisions_before(version)
    plan, inherited = reading_choices.inherit(plan, earlier, source)
    prepared = prepare(
        source, plan, labels=labels, keep=store.write, descriptor=descriptor, progress=progress, earlier=earlier
    )
    return replace(prepared, dataset=_with_findings(prepared.dataset, inherited))


def _with_findings(dataset: Dataset, findings: list[Finding]) -> Dataset:
    return replace(dataset, findings=[*dataset.findings, *findings])


def _split_and_store(audit: Audit, prepared: Prepared, progress: Progress, job: Job | None) -> Dataset:
    """The dataset as participants will know it. It is stored unless its splits bring a finding that blocks."""
    version = audit.version
    progress("Splitting", 0, 0)
    identities = lineage.identities_of(version, prepared)
    placed = _placed(version, prepared, identities)
    dataset = placed.dataset
    if not _blocks(dataset):
        version.ranked_split, version.layouts = placed.ranked, export.layouts_for(dataset.layout, dataset.samples)
        version.tables = msgspec.to_builtins(dataset.subsets)
        audit.comparisons = split_rows.write_splits(version, prepared, placed, identities, progress, job)
        _list_changes(version, job)
    return dataset


def _placed(version: Version, prepared: Prepared, identities: Identities) -> AssignedDataset:
    """The images in their splits, with a finding for each whose labels must not be opened yet."""
    history, plan = lineage.history_of(version, identities), prepared.plan
    hiding = secrecy.phases_hiding(identities, map(Viewer, version.dataset.owners.all()))
    while True:
        placed = assign_splits(prepared, plan, version.dataset.secret, history)
        findings = [
            Finding("opens-hidden-labels", origin, sample.split, f"It is hidden in {hiding[sha256]}.")
            for sample, origin in zip(placed.dataset.samples, placed.origins, strict=True)
            if sample.labels is not None
            and sample.split not in placed.hidden
            and (sha256 := prepared.inspections[origin].sha256) in hiding
        ]
        # These stay in a published audit, which organizers read too, so they name no phase.
        excluded = [
            msgspec.structs.replace(found, detail="") for found in findings if plan.remedy_for(found) == EXCLUDE
        ]
        if not excluded:
            return replace(placed, dataset=_with_findings(placed.dataset, findings))
        prepared = replace(prepared, dataset=remedies.apply_by_check(prepared.dataset, excluded, plan))


def _list_changes(version: Version, job: Job | None) -> None:
    previous = version.earlier.last()
    for batch in batched(changes.between(previous, version) if previous else (), BATCH, strict=False):
        with transaction_under_claim(job):
            Change.objects.bulk_create(batch)


def fail(version: int, message: str) -> None:
    Version.objects.filter(pk=version, status=Version.Status.IMPORTING).update(
        status=Version.Status.FAILED, message=message
    )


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
