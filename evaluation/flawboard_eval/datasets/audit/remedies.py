"""Apply the organizer's remedies. Each leaves a finding that says so: nothing is changed silently."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import msgspec

from flawboard_eval.datasets.findings import DROP, EDITED, EXCLUDE, EXCLUDED, REMAP, UNFLAG, Finding
from flawboard_eval.datasets.label_geometry import remap_classes
from flawboard_eval.datasets.model import Category, Dataset, Sample, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.io.names import under
from flawboard_eval.refusals import Refused, brief, some


def apply_by_name(dataset: Dataset, plan: Plan) -> Dataset:
    """Exclude the images, and remap or drop the classes, that the plan names."""
    return _edit_classes(_exclude_images(dataset, plan), plan)


def _inherited_paths(plan: Plan, check: str) -> set[str]:
    return {path for path, decisions in plan.inherited.items() for decision in decisions if decision.check == check}


def _exclude_images(dataset: Dataset, plan: Plan) -> Dataset:
    named = set()
    for pattern in plan.exclude:
        found = {sample.path for sample in dataset.samples if sample.is_called(pattern)}
        if not found:
            examples = some(sample.path for sample in dataset.samples[:1])
            raise Refused(f"No image matches “{brief(pattern)}”. Paths look like {examples or 'test/a.png'}.")
        named |= found
    excluded = (named | _inherited_paths(plan, EXCLUDED)) & {sample.path for sample in dataset.samples}
    findings = [
        Finding(EXCLUDED, sample.path, sample.split, inherited=sample.path not in named)
        for sample in dataset.samples
        if sample.path in excluded
    ]
    samples = [sample for sample in dataset.samples if sample.path not in excluded]
    return replace(dataset, samples=samples, findings=[*findings, *_settled(dataset.findings, excluded)])


def _settled(findings: Iterable[Finding], excluded: set[str]) -> list[Finding]:
    """Leaving an image out settles whatever else was wrong with it."""
    return [
        msgspec.structs.replace(finding, remedy=EXCLUDE) if finding.path in excluded else finding
        for finding in findings
    ]


def _edit_classes(dataset: Dataset, plan: Plan) -> Dataset:
    dropped = set(plan.drop)
    if plan.remedies.get("undeclared-class") == DROP:
        undeclared = {finding.label for finding in dataset.findings if finding.check == "undeclared-class"}
        dropped |= undeclared - set(plan.remap)
    if not dropped and not plan.remap:
        return dataset
    known = {category.name for subset in dataset.subsets for category in subset.classes}
    if unknown := (dropped | set(plan.remap)) - known:
        raise Refused(f"There is no class called {some(sorted(unknown))}. The classes are: {some(sorted(known), 20)}.")
    inherited = _inherited_paths(plan, EDITED)
    edits = dict.fromkeys(sorted(dropped), "Dropped.")
    edits |= {name: f"Remapped to {target}." for name, target in plan.remap.items()}
    findings = [Finding(EDITED, name, detail=edit, inherited=name in inherited) for name, edit in edits.items()]
    for finding in dataset.findings:
        if finding.label in edits and not finding.remedy:
            remedy = REMAP if finding.label in plan.remap else DROP
            findings.append(msgspec.structs.replace(finding, remedy=remedy, inherited=finding.label in inherited))
        else:
            findings.append(finding)
    names = {name: plan.remap.get(name, name) for name in known - dropped}
    tables = [_renamed(subset, names) for subset in dataset.subsets]
    return with_classes(replace(dataset, findings=findings), tables, names)


def _renamed(subset: Subset, names: dict[str, str]) -> Subset:
    unchanged = {category.name for category in subset.classes if names.get(category.name) == category.name}
    classes: dict[str, Category] = {}
    for category in subset.classes:
        if (name := names.get(category.name)) and (name == category.name or name not in unchanged):
            classes.setdefault(name, msgspec.structs.replace(category, name=name))
    return Subset(subset.name, list(classes.values()), subset.background)


def for_empty_classes(dataset: Dataset, plan: Plan) -> Dataset:
    """Report the classes that no image has, and take them out of the class tables if the plan says so."""
    used = {(sample.subset, index) for sample in dataset.samples if sample.labels for index in sample.labels.categories}
    reported = {finding.path for finding in dataset.findings if finding.check == "empty-class"}
    findings = list(dataset.findings)
    tables = []
    for subset in dataset.subsets:
        kept = []
        for index, category in enumerate(subset.classes):
            finding = _remedied(Finding("empty-class", under(subset.name, category.name)), plan)
            is_empty = (subset.name, index) not in used
            if is_empty and finding.path not in reported:
                findings.append(finding)
            if not is_empty or finding.remedy != DROP:
                kept.append(category)
        tables.append(Subset(subset.name, kept, subset.background))
    dataset = replace(dataset, findings=findings)
    return dataset if tables == dataset.subsets else with_classes(dataset, tables)


def with_classes(dataset: Dataset, subsets: list[Subset], names: dict[str, str] | None = None) -> Dataset:
    """The same labels under other class tables, by name. `names` renames classes, and drops those that it lacks."""
    moves = {}
    tables = {subset.name: subset.classes for subset in subsets}
    for old in dataset.subsets:
        called = (category.name if names is None else names.get(category.name, "") for category in old.classes)
        index_of = {category.name: index for index, category in enumerate(tables[old.name])}
        moves[old.name] = [index_of.get(name) for name in called]
    samples = [
        replace(sample, labels=remap_classes(sample.labels, moves[sample.subset])) if sample.labels else sample
        for sample in dataset.samples
    ]
    return replace(dataset, subsets=subsets, samples=samples)


def apply_by_check(dataset: Dataset, found: Iterable[Finding], plan: Plan) -> Dataset:
    """Add findings, and apply the remedy that the plan gives for each."""
    findings = [_remedied(finding, plan) for finding in found]
    excluded = {finding.path for finding in findings if finding.remedy == EXCLUDE}
    edits: dict[str, dict[int, str]] = defaultdict(dict)
    for finding in findings:
        if finding.instance is not None and finding.remedy in (DROP, UNFLAG):
            by_instance = edits[finding.path]
            by_instance[finding.instance] = DROP if by_instance.get(finding.instance) == DROP else finding.remedy
    samples = [_edited(sample, edits.get(sample.path)) for sample in dataset.samples if sample.path not in excluded]
    return replace(dataset, samples=samples, findings=_settled([*dataset.findings, *findings], excluded))


def _remedied(finding: Finding, plan: Plan) -> Finding:
    if finding.remedy or finding.check in (EXCLUDED, EDITED):
        return finding
    remedy = plan.remedy_for(finding)
    if not remedy and finding.check == "repeated":  # Dropping an exact copy loses nothing, so nobody need be asked.
        return msgspec.structs.replace(finding, remedy=DROP)
    inherited = bool(remedy) and finding.check not in plan.remedies
    return msgspec.structs.replace(finding, remedy=remedy, inherited=inherited)


def _edited(sample: Sample, edits: dict[int, str] | None) -> Sample:
    if not edits or not sample.labels:
        return sample
    instances = [
        msgspec.structs.replace(instance, crowd=False) if index in edits else instance
        for index, instance in enumerate(sample.labels.instances)
        if edits.get(index) != DROP
    ]
    return replace(sample, labels=msgspec.structs.replace(sample.labels, instances=instances))
