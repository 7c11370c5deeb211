"""The version before with other labels. Every image keeps its split, name, id, part, leak group and metadata."""

from dataclasses import dataclass, field, replace

import msgspec

from flawboard_eval.datasets.audit import checks, remedies
from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_eval.datasets.audit.inspection import StoreFile
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.findings import EXCLUDED, Finding
from flawboard_eval.datasets.label_geometry import remap_classes
from flawboard_eval.datasets.model import MASK, PUBLIC, Dataset, Labels, Sample, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.readers.separate_labels import index_in
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.datasets.revising.label_files import find_images
from flawboard_eval.datasets.splitting.assignment import AssignedDataset, class_tables
from flawboard_eval.datasets.splitting.history import History
from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused, some


@dataclass(frozen=True)
class Relabelling:
    """Images go by their paths in the version before."""

    subsets: list[Subset]  # Its class tables, with any new classes at their ends.
    labels: dict[str, Labels]
    left_out: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def match_labels(given: Dataset, base: Base) -> Relabelling:
    """Give each labelled image of `given` to the version's image of that name. Classes are matched by name."""
    tables = {subset.name: list(subset.classes) for subset in base.dataset.subsets}
    given_classes = {subset.name: subset.classes for subset in given.subsets}
    findings = [finding for finding in given.findings if finding.blocks or finding.check == "orphan-labels"]
    labels: dict[str, Labels] = {}
    with_labels = [sample for sample in given.samples if sample.labels is not None]
    found = find_images(base, [(sample.path, sample.split) for sample in with_labels])
    for labelled, sample in zip(with_labels, found, strict=True):
        assert labelled.labels is not None
        if sample is None:
            findings.append(Finding("orphan-labels", labelled.path, detail="The version has no such image."))
            continue
        if sample.path in labels:
            raise Refused(f"The files label {base.origins[sample.path]} twice. Keep one of the two.")
        if labelled.width and (labelled.width, labelled.height) != (sample.width, sample.height):
            sizes = f"{labelled.width}×{labelled.height}; the image is {sample.width}×{sample.height}"
            findings.append(Finding.about(sample, "wrong-size", f"The labels are for {sizes}."))
        used = labelled.labels.categories
        classes = enumerate(given_classes[labelled.subset])
        moves = [index_in(tables[sample.subset], category) if at in used else None for at, category in classes]
        labels[sample.path] = remap_classes(labelled.labels, moves)
    if not labels and not any(finding.blocks for finding in findings):
        examples = some(base.origins.values(), 2)
        raise Refused(f"None of these labels is for an image of the version. Its images have names like {examples}.")
    subsets = [Subset(subset.name, tables[subset.name], subset.background) for subset in base.dataset.subsets]
    return Relabelling(subsets, labels, findings=findings)


def relabel(
    base: Base, change: Relabelling, plan: Plan, history: History, keep: StoreFile | None, progress: Progress
) -> tuple[Prepared, AssignedDataset]:
    """Only the new labels are audited, since the images and the other labels have been."""
    left_out = set(change.left_out)
    samples = [
        _with_labels(sample, change.labels.get(path), base)
        for path, sample in base.by_path.items()
        if path not in left_out
    ]
    dataset = replace(base.dataset, subsets=change.subsets, samples=samples)
    changed = [sample for sample in samples if sample.path in change.labels]
    findings = [Finding.about(base.by_path[path], EXCLUDED) for path in change.left_out]
    findings += [*change.findings, *checks.check_labels(replace(dataset, samples=changed))]
    dataset = remedies.apply_by_name(dataset, Plan(exclude=plan.exclude))
    dataset = remedies.apply_by_check(dataset, findings, plan)
    dataset = remedies.with_classes(dataset, class_tables(dataset, plan, history))
    dataset = remedies.for_empty_classes(dataset, plan)
    if not any(sample.split == base.ranked and sample.part == PUBLIC for sample in dataset.samples):
        raise Refused(f"No image would be left in the public part of `{base.ranked}`, so the board would be empty.")
    dataset = remedies.apply_by_check(dataset, checks.check_parts(dataset, base.hidden | {base.ranked}), plan)
    inspections = base.inspect(dataset.samples, keep, LIGHT, progress)
    prepared = Prepared(dataset, inspections, base.as_stored, plan, recorded_paths=base.origins)
    return prepared, AssignedDataset(dataset, list(inspections), base.hidden, base.ranked)


def _with_labels(sample: Sample, labels: Labels | None, base: Base) -> Sample:
    if labels is None or labels == sample.labels:
        return sample
    files = {role: file for role, file in sample.files.items() if role != MASK}
    is_newly_scored = sample.labels is None and sample.split not in base.hidden
    return replace(sample, labels=labels, files=files, part=PUBLIC if is_newly_scored else sample.part)


def encode(change: Relabelling) -> bytes:
    return msgspec.msgpack.encode(change)


def decode(stored: bytes) -> Relabelling:
    return msgspec.msgpack.decode(stored, type=Relabelling)
