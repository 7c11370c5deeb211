"""Read a dataset, look at every image, audit it and apply the remedies. `flawboard audit` stops here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from flawboard_eval.datasets.audit import accounting, checks, decisions, remedies, traces
from flawboard_eval.datasets.audit.content import Picture, check_content
from flawboard_eval.datasets.audit.descriptors import LIGHT, Descriptor
from flawboard_eval.datasets.audit.inspection import Inspection, StoreFile, inspect
from flawboard_eval.datasets.audit.leaks import check_leaks, leak_groups
from flawboard_eval.datasets.findings import IGNORE_TAG, Decision, Finding
from flawboard_eval.datasets.model import VISIBLE, Dataset, Instance, Sample
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.readers import read_dataset
from flawboard_eval.datasets.readers.metadata import with_earlier_metadata, with_separate_metadata
from flawboard_eval.datasets.readers.separate_labels import with_labels
from flawboard_eval.datasets.slices import metadata_column
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_eval.progress import Progress, silent
from flawboard_eval.refusals import Refused


@dataclass(frozen=True)
class Prepared:
    dataset: Dataset  # With leak groups, and all the findings.
    inspections: dict[str, Inspection]  # By each sample's path.
    as_stored: set[str]  # The paths whose orientation tag is to be ignored.
    plan: Plan = field(default_factory=Plan)  # With what it inherits.
    files: dict[str, Entry] = field(default_factory=dict)  # By the path that findings call them, excluded ones too.
    recorded_paths: dict[str, str] = field(default_factory=dict)  # The original paths of the version before's images.

    @property
    def blocked(self) -> bool:
        return any(finding.blocks for finding in self.dataset.findings)

    def instances(self, sample: Sample, path: str | None = None) -> list[Instance]:
        """The labelled instances as remedied, or those that the inspection derived from the masks."""
        if sample.labels is None or sample.labels.pixels is None:
            return sample.labels.instances if sample.labels else []
        return self.inspections[path or sample.path].instances


def prepare(
    entries: list[Entry],
    plan: Plan,
    *,
    labels: list[Entry] | None = None,
    metadata: list[Entry] | None = None,
    earlier_metadata: Mapping[str, Mapping[str, str]] | None = None,
    keep: StoreFile | None = None,
    descriptor: Descriptor = LIGHT,
    progress: Progress = silent,
    earlier: Sequence[Decision] = (),
) -> Prepared:
    progress("Reading labels", 0, 0)
    dataset = read_dataset(entries, replace(plan.hints, labels_apart=labels is not None))
    dataset = dataset if labels is None else with_labels(dataset, labels, plan.hints)
    dataset = dataset if metadata is None else with_separate_metadata(dataset, metadata)
    dataset = with_earlier_metadata(dataset, earlier_metadata or {})
    files = decisions.files_by_path(dataset, entries)
    plan = decisions.inherit(plan, earlier, dataset, files)
    for name in plan.group_by:  # Refuse a wrong name before the images are read.
        metadata_column(dataset, name)
    unexplained, for_images = accounting.unexplained(dataset, plan)
    dataset = remedies.apply_by_name(dataset, for_images)
    dataset = remedies.apply_by_check(
        replace(dataset, findings=[]),
        [*dataset.findings, *checks.check_labels(dataset), *_without_metadata(dataset)],
        plan,
    )
    dataset = remedies.for_empty_classes(dataset, plan)
    inspected = _inspect_images(dataset, plan, keep, descriptor, progress)
    inspections = inspected.inspections
    if not unexplained and not any(VISIBLE in sample.files for sample in dataset.samples):
        raise Refused("Labels were found, but none of their images. Give the folder or archive that holds both.")
    dataset = remedies.apply_by_check(replace(dataset, samples=inspected.samples), inspected.findings, plan)
    pictures = [
        Picture(sample, modality, summary)
        for sample in dataset.samples
        for modality, summary in inspections[sample.path].summaries.items()
    ]
    dataset = remedies.apply_by_check(dataset, check_content(pictures), plan)
    dataset = remedies.apply_by_check(dataset, checks.check_duplicates(dataset.samples, inspections), plan)
    if dataset.samples:
        progress("Looking for leaks", 0, 0)
        dataset = with_leak_groups(dataset, inspections, plan, descriptor)
        dataset = remedies.apply_by_check(dataset, check_leaks(dataset.samples), plan)
    if not plan.open:
        inspections = traces.with_comparable_lengths(dataset.samples, inspections)
    return Prepared(accounting.with_final_roles(dataset, unexplained), inspections, inspected.as_stored, plan, files)


def with_leak_groups(
    dataset: Dataset, inspections: dict[str, Inspection], plan: Plan, descriptor: Descriptor
) -> Dataset:
    shared = [metadata_column(dataset, name) for name in plan.group_by]
    groups = leak_groups(dataset.samples, inspections, plan.serial, plan.similarity or descriptor.similarity, shared)
    samples = [replace(sample, group=group) for sample, group in zip(dataset.samples, groups, strict=True)]
    return replace(dataset, samples=samples)


def _without_metadata(dataset: Dataset) -> list[Finding]:
    lacking = [Finding.about(sample, "missing-metadata") for sample in dataset.samples if not sample.metadata]
    return lacking if len(lacking) < len(dataset.samples) else []


@dataclass
class _Inspected:
    samples: list[Sample] = field(default_factory=list)  # Those that could be read.
    inspections: dict[str, Inspection] = field(default_factory=dict)
    as_stored: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


def _inspect_images(
    dataset: Dataset, plan: Plan, keep: StoreFile | None, descriptor: Descriptor, progress: Progress
) -> _Inspected:
    reported = {finding.path for finding in dataset.findings if finding.check == "unreadable-image"}
    inspected = _Inspected()

    def inspect_and_check(sample: Sample) -> tuple[Inspection | Finding, list[Finding]]:
        inspection = inspect(sample, keep, descriptor, upright=True)
        found = [] if isinstance(inspection, Finding) else list(checks.check_image(sample, inspection))
        if any(plan.remedy_for(finding) == IGNORE_TAG for finding in found):
            inspected.as_stored.add(sample.path)
            inspection = inspect(sample, keep, descriptor, upright=False)
        return inspection, found

    results = parallel_map(inspect_and_check, dataset.samples, batch=4)
    for sample, (inspection, found) in zip(dataset.samples, results, strict=True):
        if isinstance(inspection, Inspection):
            inspected.inspections[sample.path] = inspection
            inspected.findings += found
            inspected.findings += checks.check_frames(sample, inspection)
            inspected.findings += checks.check_cap(sample, inspection.instances)
            inspected.samples.append(replace(_with_size(sample, inspection), brightness=inspection.brightness))
        elif sample.path not in reported:
            inspected.findings.append(inspection)
        progress("Reading images", len(inspected.inspections), len(dataset.samples))
    return inspected


def _with_size(sample: Sample, inspection: Inspection) -> Sample:
    """Where the sizes differ, the labels keep theirs until the finding is remedied, unless they place nothing."""
    is_located = sample.labels is not None and (sample.labels.instances or sample.labels.pixels)
    return (
        sample if is_located and sample.width else replace(sample, width=inspection.size[0], height=inspection.size[1])
    )
