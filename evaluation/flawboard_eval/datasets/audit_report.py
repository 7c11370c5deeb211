"""The import's report, without an import."""

from collections import defaultdict
from typing import Protocol

import msgspec

from flawboard_eval.datasets.audit import checks, statistics
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.audit.statistics import SplitComparison, SplitFigures, SplitStatistics
from flawboard_eval.datasets.audit.summary import FindingSummary, summarise
from flawboard_eval.datasets.findings import LAYOUTS_READ, Finding
from flawboard_eval.datasets.model import Dataset, Labels, split_order
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import FolderRole, by_folder
from flawboard_eval.datasets.splitting.assignment import trace_findings
from flawboard_eval.datasets.splitting.resplitting import held_out, resplit
from flawboard_eval.io.names import under

MOST_EXAMPLES = 10_000  # Of one kind of finding.


class LabelRequirement(Protocol):
    """What the audit asks of a task."""

    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> str: ...

    def can_score(self, labels: Labels, /) -> bool: ...


class AuditReport(msgspec.Struct, frozen=True):
    roles: list[FolderRole]
    layout: str
    layout_file: str
    classes: list[str]
    images: int
    leak_groups: int
    blocked: bool
    findings: list[FindingSummary]
    splits: dict[str, SplitFigures]
    comparisons: list[SplitComparison]


def audit_report(prepared: Prepared, plan: Plan, task: LabelRequirement | None) -> AuditReport:
    """Of the splits as they lie, or with a re-split or a hold-out of the new ones."""
    dataset = prepared.dataset
    origins = [sample.path for sample in dataset.samples]
    if (plan.resplit or plan.hold_out) and not prepared.blocked:
        dataset, origins = resplit(dataset, prepared.inspections, plan, plan.seed or 0, {})
    described = _describe_splits(dataset, origins, prepared)
    findings = [*dataset.findings, *checks.check_parts(dataset, {held_out(dataset) or ""})]
    findings += trace_findings(prepared, plan)
    if not prepared.blocked and all(sample.labels is None for sample in dataset.samples):
        findings.append(Finding("no-labels", dataset.layout, detail=LAYOUTS_READ))
    for sample in dataset.samples:
        if task and sample.labels and not task.can_score(sample.labels):
            findings.append(Finding.about(sample, "too-coarse", f"The {task.name} task needs {task.needs}."))
    return AuditReport(
        roles=by_folder(prepared.dataset.roles),
        layout=dataset.layout,
        layout_file=prepared.dataset.layout_file,
        classes=[under(subset.name, category.name) for subset in dataset.subsets for category in subset.classes],
        images=len(dataset.samples),
        leak_groups=len({sample.group for sample in dataset.samples}),
        blocked=any(finding.blocks for finding in findings),
        findings=summarise(findings, MOST_EXAMPLES),
        splits={name: split.figures for name, split in described.items()},
        comparisons=statistics.compare(described),
    )


def _describe_splits(dataset: Dataset, origins: list[str], prepared: Prepared) -> dict[str, SplitStatistics]:
    members = defaultdict(list)
    for sample, origin in zip(dataset.samples, origins, strict=True):
        members[sample.split].append((sample, prepared.instances(sample, origin), prepared.inspections[origin]))
    return {name: statistics.describe(members[name], dataset.subsets) for name in sorted(members, key=split_order)}
