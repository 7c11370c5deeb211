"""The audit's checks of labels and images. The layouts' readers add what they meet on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import msgspec

from flawboard_eval.datasets.audit.inspection import Inspection
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import DECOY, WHOLE, Dataset, Instance, Sample
from flawboard_eval.io import rle
from flawboard_eval.io.names import under
from flawboard_eval.limits import DEFAULT_CAP


def check_image(sample: Sample, inspection: Inspection) -> Iterator[Finding]:
    if (pages := max(trace.header.pages for trace in inspection.traces.values())) > 1:
        yield Finding.about(sample, "several-pages", f"It has {pages}.")
    stated = (sample.width, sample.height)
    sizes = f"The labels are for {sample.width}×{sample.height}; the image is {inspection.size[0]}×{inspection.size[1]}"
    if stated == inspection.size:
        if inspection.turn != 1:
            yield Finding.about(sample, "turned", f"Orientation {inspection.turn}.")
    elif inspection.turn > 4 and stated == inspection.size[::-1]:
        yield Finding.about(sample, "wrong-orientation", f"{sizes} once turned.")
    elif sample.labels is not None:
        yield Finding.about(sample, "wrong-size", f"{sizes}.")


def check_frames(sample: Sample, inspection: Inspection) -> Iterator[Finding]:
    for modality, summary in inspection.summaries.items():
        if summary.size != inspection.size:
            sizes = f"{summary.size[0]}×{summary.size[1]}; the photo is {inspection.size[0]}×{inspection.size[1]}"
            yield Finding.about(sample, "wrong-frame-size", f"Its {modality} frame is {sizes}.")


def check_labels(dataset: Dataset) -> Iterator[Finding]:
    ordinary = set()  # The splits that have a label which is no crowd.
    for sample in dataset.samples:
        if sample.labels and not all(instance.crowd for instance in sample.labels.instances):
            ordinary.add(sample.split)
    for sample in dataset.samples:
        instances = sample.labels.instances if sample.labels else []
        seen = set()
        for index, instance in enumerate(instances):
            spelt = msgspec.msgpack.encode(instance)
            checks = ["repeated"] if spelt in seen else _geometry(instance, sample)
            if instance.crowd:
                checks.append("crowd" if sample.split in ordinary else "all-crowd")
            seen.add(spelt)
            for check in checks:
                yield Finding.about(sample, check, f"Box {[round(side, 2) for side in instance.box]}.", instance=index)


def _geometry(instance: Instance, sample: Sample) -> list[str]:
    x, y, across, down = instance.box
    if not across or not down:
        return ["zero-area"]
    if not sample.width or not sample.height:
        return []
    if x >= sample.width or y >= sample.height or x + across <= 0 or y + down <= 0:
        return ["outside"]
    if instance.shape is not None:
        edges = rle.edges_of(rle.compress(instance.shape, sample.height, sample.width))
        if not rle.area_of(edges):
            return ["zero-area"]
    return ["sticks-out"] if min(x, y, sample.width - x - across, sample.height - y - down) < -1 else []


def check_cap(sample: Sample, instances: list[Instance]) -> Iterator[Finding]:
    for _, count in Counter(instance.category for instance in instances).most_common(1):
        if count > DEFAULT_CAP:
            yield Finding.about(sample, "over-cap", f"{count:,} of one class.")


def check_duplicates(samples: list[Sample], inspections: Mapping[str, Inspection]) -> Iterator[Finding]:
    """A finding for each copy after the first. Training images come first, so that a leak is laid at the other."""
    first: dict[str, Sample] = {}
    for sample in sorted(samples, key=lambda sample: sample.split != "train"):
        if (original := first.setdefault(inspections[sample.path].sha256, sample)) is not sample:
            differ = " Their labels differ." if sample.labels and not sample.labels.agree_with(original.labels) else ""
            check = "duplicate" if original.split == sample.split else "duplicate-across"
            yield Finding.about(sample, check, f"Same bytes as {original.path}.{differ}")


def check_parts(dataset: Dataset, scored: set[str]) -> Iterator[Finding]:
    present: dict[tuple[str, str, str], set[int]] = defaultdict(set)
    states: dict[tuple[str, str], dict[str, set[bool]]] = defaultdict(lambda: defaultdict(set))
    for sample in dataset.samples:
        if sample.split in scored and sample.part != DECOY and sample.labels:
            states[sample.subset, sample.split][sample.part].add(sample.labels.defective)
            present[sample.subset, sample.split, sample.part] |= sample.labels.categories
    for (subset, split), parts in sorted(states.items()):
        for part, found_states in sorted(parts.items()):
            for state in set().union(*parts.values()) - found_states:
                detail = f"No {'defective' if state else 'good'} image in the {part} part."
                yield Finding("one-sided-part", under(subset, split), split, detail)
    classes = {subset.name: subset.classes for subset in dataset.subsets}
    for (subset, split, part), found in sorted(present.items()):
        for index, category in enumerate(classes[subset]):
            if index not in found:
                yield Finding(
                    "absent-class",
                    under(subset, split),
                    split,
                    f"No {category.name} in {'the split' if part == WHOLE else f'the {part} part'}.",
                )
