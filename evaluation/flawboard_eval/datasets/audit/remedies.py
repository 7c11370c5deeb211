"""Apply the organizer's remedies. Each leaves a finding that says so: nothing is changed silently."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

import msgspec

from flawboard_eval.datasets.findings import DROP, EXCLUDE, REMAP, UNFLAG, Finding
from flawboard_eval.datasets.model import Category, Dataset, Sample, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.shapes import moved
from flawboard_eval.refusals import Refused, brief, some


def by_name(dataset: Dataset, plan: Plan) -> Dataset:
    """Exclude the images, and remap or drop the classes, that the plan names."""
    excluded = set()
    for pattern in plan.exclude:
        found = [one for one in dataset.samples if pattern in (one.path, one.name) or fnmatchcase(one.path, pattern)]
        if not found:
            raise Refused(f"No image matches “{brief(pattern)}”. Paths look like {brief(dataset.samples[0].path)}.")
        excluded |= {sample.path for sample in found}
    undeclared = {finding.label for finding in dataset.findings if finding.check == "undeclared-class"}
    dropped = set(plan.drop) | (
        undeclared - set(plan.remap) if plan.remedies.get("undeclared-class") == DROP else set()
    )
    known = {category.name for subset in dataset.subsets for category in subset.classes}
    if unknown := (dropped | set(plan.remap)) - known:
        raise Refused(f"There is no class called {some(sorted(unknown))}. The classes are: {some(sorted(known), 20)}.")
    findings = [Finding.about(sample, "excluded") for sample in dataset.samples if sample.path in excluded]
    findings += [Finding("edited", name, detail=f"Remapped to {target}.") for name, target in plan.remap.items()]
    findings += [Finding("edited", name, detail="Dropped.") for name in sorted(dropped)]
    for finding in dataset.findings:
        remedy = REMAP if finding.label in plan.remap else DROP if finding.label in dropped else ""
        findings.append(msgspec.structs.replace(finding, remedy=EXCLUDE if finding.path in excluded else remedy))
    samples = [sample for sample in dataset.samples if sample.path not in excluded]
    dataset = replace(dataset, samples=samples, findings=findings)
    if not dropped and not plan.remap:
        return dataset
    names = {name: plan.remap.get(name, name) for name in known - dropped}
    return with_classes(dataset, [_renamed(subset, names) for subset in dataset.subsets], names)


def _renamed(subset: Subset, names: dict[str, str]) -> Subset:
    unchanged = {category.name for category in subset.classes if names.get(category.name) == category.name}
    classes: dict[str, Category] = {}
    for category in subset.classes:
        if (name := names.get(category.name)) and (name == category.name or name not in unchanged):
            classes.setdefault(name, Category(category.id, name, category.color))
    return Subset(subset.name, list(classes.values()), subset.background)


def with_classes(dataset: Dataset, subsets: list[Subset], names: dict[str, str] | None = None) -> Dataset:
    """The same labels under other class tables, by name. `names` renames classes, and drops those that it lacks."""
    moves = {}
    tables = {subset.name: {one.name: at for at, one in enumerate(subset.classes)} for subset in subsets}
    for old in dataset.subsets:
        called = (category.name if names is None else names.get(category.name, "") for category in old.classes)
        moves[old.name] = [tables[old.name].get(name) for name in called]
    samples = [
        replace(sample, labels=moved(sample.labels, moves[sample.subset])) if sample.labels else sample
        for sample in dataset.samples
    ]
    return replace(dataset, subsets=subsets, samples=samples)


def by_check(dataset: Dataset, found: Iterable[Finding], plan: Plan) -> Dataset:
    """Add findings, and apply the remedy that the plan gives for their check."""
    chosen = {"repeated": DROP} | plan.remedies  # Dropping an exact copy loses nothing, so nobody need be asked.
    findings = [msgspec.structs.replace(one, remedy=one.remedy or chosen.get(one.check, "")) for one in found]
    excluded = {finding.path for finding in findings if finding.remedy == EXCLUDE}
    edits: dict[str, dict[int, str]] = defaultdict(dict)
    for finding in findings:
        if finding.instance is not None and finding.remedy in (DROP, UNFLAG):
            its = edits[finding.path]
            its[finding.instance] = DROP if its.get(finding.instance) == DROP else finding.remedy
    settled = [
        msgspec.structs.replace(finding, remedy=EXCLUDE) if finding.path in excluded else finding
        for finding in (*dataset.findings, *findings)
    ]
    samples = [_edited(sample, edits.get(sample.path)) for sample in dataset.samples if sample.path not in excluded]
    return replace(dataset, samples=samples, findings=settled)


def _edited(sample: Sample, edits: dict[int, str] | None) -> Sample:
    if not edits or not sample.labels:
        return sample
    instances = [
        msgspec.structs.replace(instance, crowd=False) if index in edits else instance
        for index, instance in enumerate(sample.labels.instances)
        if edits.get(index) != DROP
    ]
    return replace(sample, labels=msgspec.structs.replace(sample.labels, instances=instances))
