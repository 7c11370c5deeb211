"""The import's report, without an import."""

from collections import defaultdict
from typing import Any

import msgspec

from flawboard_eval.datasets.audit import checks, statistics
from flawboard_eval.datasets.audit.preparing import Prepared, summarise
from flawboard_eval.datasets.findings import LAYOUTS_READ, Finding
from flawboard_eval.datasets.model import split_order
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.roles import by_folder
from flawboard_eval.datasets.splitting.assignment import trace_findings
from flawboard_eval.datasets.splitting.resplitting import held_out, resplit
from flawboard_eval.io.names import under
from flawboard_eval.scoring.task import Task


def audit_report(prepared: Prepared, plan: Plan, task: Task | None) -> dict[str, Any]:
    """Of the splits as they lie, or with `plan.resplit` as they would be dealt."""
    dataset, origins = prepared.dataset, [sample.path for sample in prepared.dataset.samples]
    if plan.resplit and not prepared.blocked:
        dataset, origins = resplit(dataset, prepared.looks, plan, plan.seed or 0, {})
    members = defaultdict(list)
    for sample, origin in zip(dataset.samples, origins, strict=True):
        members[sample.split].append((sample, prepared.instances(sample, origin), prepared.looks[origin]))
    described = {name: statistics.describe(members[name], dataset.subsets) for name in sorted(members, key=split_order)}
    findings = [*dataset.findings, *checks.check_parts(dataset, {held_out(dataset) or ""})]
    findings += trace_findings(prepared, plan)
    if not prepared.blocked and all(sample.labels is None for sample in dataset.samples):
        findings.append(Finding("no-labels", dataset.layout, detail=LAYOUTS_READ))
    if task:
        lacking = (sample for sample in dataset.samples if sample.labels and not task.can_score(sample.labels))
        findings += [
            Finding.about(sample, "too-coarse", f"The {task.name} task needs {task.needs}.") for sample in lacking
        ]
    return {
        "roles": msgspec.to_builtins(by_folder(prepared.dataset.roles)),
        "layout": dataset.layout,
        "layout_file": prepared.dataset.layout_file,
        "classes": [under(subset.name, one.name) for subset in dataset.subsets for one in subset.classes],
        "images": len(dataset.samples),
        "leak_groups": len({sample.group for sample in dataset.samples}),
        "blocked": any(finding.blocks for finding in findings),
        "findings": summarise(findings, 10_000),
        "splits": {name: its.figures for name, its in described.items()},
        "comparisons": statistics.compare(described),
    }
