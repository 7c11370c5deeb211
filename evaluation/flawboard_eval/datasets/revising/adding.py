"""The version before, with more images."""

from dataclasses import replace

import msgspec

from flawboard_eval.datasets.audit import checks, remedies, traces
from flawboard_eval.datasets.audit.descriptors import Descriptor
from flawboard_eval.datasets.audit.inspection import StoreFile
from flawboard_eval.datasets.audit.leaks import check_leaks
from flawboard_eval.datasets.audit.preparing import Prepared, with_leak_groups
from flawboard_eval.datasets.label_geometry import remap_classes
from flawboard_eval.datasets.model import VISIBLE, WHOLE, Dataset, Labels, Sample, Subset
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.readers.separate_labels import index_in
from flawboard_eval.datasets.revising.base import Base
from flawboard_eval.datasets.splitting.assignment import AssignedDataset
from flawboard_eval.progress import Progress
from flawboard_eval.refusals import Refused, some

ACROSS_IMAGES = ("duplicate", "duplicate-across", "leak", "empty-class")  # Checks that are made again on the whole.
INTO_FOLDERS = "Put the new images in folders that are named after their splits"


def add_images(
    base: Base, new: Prepared, keep: StoreFile | None, descriptor: Descriptor, progress: Progress
) -> Prepared:
    """The old images and the new, audited together, and ready to be given their splits and parts."""
    plan = _plan_for(new, base)
    new, subsets = _in_tables_of(base, new)
    old = {path: _as_imported(sample, base, plan) for path, sample in base.by_path.items()}
    recorded_paths = {sample.path: base.origins[path] for path, sample in old.items()}
    if taken := set(new.inspections) & {*recorded_paths, *recorded_paths.values()}:
        raise Refused(f"The version before has {some(sorted(taken), 3)} already. Give the new images new names.")
    stored = base.inspect(base.dataset.samples, keep, descriptor, progress)
    inspections = {old[path].path: inspection for path, inspection in stored.items()} | new.inspections
    findings = [finding for finding in new.dataset.findings if finding.check not in ACROSS_IMAGES]
    excluded = [finding for finding in new.dataset.findings if finding.check in ACROSS_IMAGES and finding.remedy]
    samples = [*old.values(), *new.dataset.samples]
    dataset = replace(
        new.dataset, layout=base.dataset.layout, subsets=subsets, samples=samples, findings=[*findings, *excluded]
    )
    copies = [
        finding for finding in checks.check_duplicates(samples, inspections) if finding.path not in recorded_paths
    ]
    dataset = remedies.apply_by_check(dataset, copies, plan)
    progress("Looking for leaks", 0, 0)
    dataset = with_leak_groups(dataset, inspections, plan, descriptor)
    if not plan.keep_splits:  # Otherwise they are looked for once the new images have their splits.
        dataset = remedies.apply_by_check(dataset, check_leaks(dataset.samples), plan)
    if not plan.open:
        inspections = traces.with_comparable_lengths(dataset.samples, inspections)
    as_stored = new.as_stored | {old[path].path for path in base.as_stored}
    return Prepared(dataset, inspections, as_stored, plan, new.files, recorded_paths)


def _plan_for(new: Prepared, base: Base) -> Plan:
    """Images in no split's folder are dealt by the ratios. The others go where their folders say."""
    splits = set(new.dataset.splits)
    known = base.dataset.splits
    if splits != {WHOLE} and (unknown := splits - set(known)):
        found = "no split's folder" if WHOLE in unknown else some(sorted(unknown))
        raise Refused(f"Some new images are in {found}. {INTO_FOLDERS}: {some(known)}.")
    return msgspec.structs.replace(new.plan, keep_splits=splits == {WHOLE})


def _in_tables_of(base: Base, new: Prepared) -> tuple[Prepared, list[Subset]]:
    """The new images with the version's subset names and class indices, and its tables with any new classes."""
    subsets = {
        subset.name: msgspec.structs.replace(subset, classes=list(subset.classes)) for subset in base.dataset.subsets
    }
    names = {subset.name: _subset_name(subset.name, new.dataset, base) for subset in new.dataset.subsets}
    moves: dict[str, list[int | None]] = {}
    for subset in new.dataset.subsets:
        table = subsets.setdefault(names[subset.name], Subset(subset.name, [], subset.background)).classes
        moves[subset.name] = [index_in(table, category) for category in subset.classes]
    samples = []
    inspections = {}
    as_stored = set()
    for sample in new.dataset.samples:
        labels = sample.labels and remap_classes(sample.labels, moves[sample.subset])
        moved = replace(sample, subset=names[sample.subset], labels=labels)
        inspection = new.inspections[sample.path]
        instances = remap_classes(Labels(inspection.instances), moves[sample.subset]).instances
        samples.append(moved)
        inspections[moved.path] = replace(inspection, instances=instances)
        if sample.path in new.as_stored:
            as_stored.add(moved.path)
    dataset = replace(new.dataset, samples=samples)
    return replace(new, dataset=dataset, inspections=inspections, as_stored=as_stored), list(subsets.values())


def _subset_name(name: str, new: Dataset, base: Base) -> str:
    """Files of a single product are read as one nameless subset, whatever their folder is called."""
    known = {subset.name for subset in base.dataset.subsets}
    if name and known == {""}:
        raise Refused(f"The dataset has one product, but the new images lie in a folder for each. {INTO_FOLDERS}.")
    if name or "" in known:
        return name
    named = known.intersection(*(sample.files[VISIBLE].folders for sample in new.samples))
    if len(named) != 1:
        raise Refused(f"Put the new images in a folder that is named after their subset: {some(sorted(known))}.")
    return named.pop()


def _as_imported(sample: Sample, base: Base, plan: Plan) -> Sample:
    """A hidden image goes by its own name again, since that may say which unit it shows."""
    if sample.split not in base.hidden or plan.keep_names:
        return sample
    name = base.origins[sample.path].removeprefix(f"{sample.subset}/").removeprefix(f"{sample.split}/")
    return replace(sample, name=name)


def require_unmoved(base: Base, prepared: Prepared, assigned: AssignedDataset) -> None:
    """Dealing new images knows only train, val and test. It must not disturb a version that has other splits."""
    before = {base.origins[path]: sample for path, sample in base.by_path.items()}
    for path, sample in zip(assigned.origins, assigned.dataset.samples, strict=True):
        old = before[prepared.recorded_paths[path]] if path in prepared.recorded_paths else sample
        if (old.split, old.id) != (sample.split, sample.id):
            moved = prepared.recorded_paths[path]
            raise Refused(f"Dealing the new images would move {moved}. {INTO_FOLDERS}: {some(base.dataset.splits)}.")
