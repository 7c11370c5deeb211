"""Give each image its split, part, id and public name. These belong to the dataset, and outlive a version."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

import msgspec
import numpy as np

from flawboard_eval.datasets.audit import checks, remedies, traces
from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.findings import LAYOUTS_READ, Finding
from flawboard_eval.datasets.model import DECOY, PRIVATE, PUBLIC, Dataset, Sample, Subset, split_named
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.splitting.history import EarlierImage, History, match_earlier_images, pasts_of
from flawboard_eval.datasets.splitting.names import how_names_reveal_labels
from flawboard_eval.datasets.splitting.resplitting import held_out, resplit
from flawboard_eval.datasets.splitting.stratification import stratify
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.refusals import Refused, some

PARTS = (PUBLIC, PRIVATE)


@dataclass(frozen=True)
class AssignedDataset:
    dataset: Dataset  # As participants know it: under public names, and in an order that says nothing.
    origins: list[str]  # For each sample.
    hidden: set[str]  # Splits.
    ranked: str  # The split that a track ranks on, unless it says otherwise.


def assign_splits(prepared: Prepared, plan: Plan, secret: int, history: History) -> AssignedDataset:
    dataset = prepared.dataset
    inspections = prepared.inspections
    if not any(sample.labels is not None for sample in dataset.samples):
        raise Refused(f"No image has labels, so there is nothing to score against. {LAYOUTS_READ}")
    earlier_images = match_earlier_images(prepared, history)
    origins = [sample.path for sample in dataset.samples]
    if plan.resplit or plan.hold_out or plan.keep_splits or not (plan.hide or held_out(dataset)):
        seed = secret if plan.seed is None else plan.seed
        dataset, origins = resplit(dataset, inspections, plan, seed, pasts_of(prepared, history, earlier_images))
    tested = held_out(dataset) or "test"
    ranked = [split_named(split) or split for split in plan.hide] or [tested]
    labelled = {sample.split for sample in dataset.samples if sample.labels is not None and sample.part != DECOY}
    if missing := set(ranked) - labelled:
        raise Refused(
            f"There is no labelled split called {some(missing)}; there are only {some(sorted(labelled))}. "
            "If it was to be made by a re-split, there are too few unrelated images for it."
        )
    hidden = set() if plan.open else set(ranked)
    dataset = remedies.with_classes(dataset, class_tables(dataset, plan, history))
    dataset = remedies.for_empty_classes(dataset, plan)
    by_split: dict[str, list[tuple[str, Sample]]] = defaultdict(list)
    for origin, sample in zip(origins, dataset.samples, strict=True):
        by_split[sample.split].append((origin, sample))
    numbers = _hidden_numbers(dataset.samples, hidden, history)
    assigned: list[tuple[str, Sample]] = []
    for split, members in sorted(by_split.items()):
        paths = [origin for origin, _ in members]
        samples = [sample for _, sample in members]
        earlier = {at: earlier_images[path] for at, path in enumerate(paths) if path in earlier_images}
        # Releasing one split shows how it was shuffled and divided, so no other split or version may share its seed.
        seed = int.from_bytes(hashlib.sha256(f"{secret} {split} {len(history.earlier_images)}".encode()).digest())
        if not plan.parts:
            samples = _with_earlier_decoys(samples, earlier)
        if split in hidden:
            earlier = {at: before for at, before in earlier.items() if before.hidden}
            samples = _assign_parts(replace(dataset, samples=samples), earlier, plan, seed, history)
        else:
            samples = [replace(sample, part=DECOY if _is_decoy(sample) else PUBLIC) for sample in samples]
        if split in hidden and not plan.keep_names:
            samples = _with_hidden_names(samples, earlier, numbers, seed)
        else:
            _require_silent_names(samples if split in hidden else [], dataset.subsets)
            in_same_split = {at: before for at, before in earlier.items() if before.sample.split == split}
            samples = _with_ids(samples, in_same_split)
        assigned += sorted(zip(paths, samples, strict=True), key=lambda pair: _public_order(pair[1]))
    dataset = replace(dataset, samples=[sample for _, sample in assigned])
    dataset = replace(dataset, findings=[*dataset.findings, *checks.check_parts(dataset, set(ranked))])
    origins = [origin for origin, _ in assigned]
    dataset = traces.hand_out(dataset, [inspections[origin] for origin in origins], hidden, plan)
    return AssignedDataset(dataset, origins, hidden, tested if tested in ranked else ranked[0])


def trace_findings(prepared: Prepared, plan: Plan) -> list[Finding]:
    """What the hidden files of a first version would tell. Nothing, if the import would stop before it assigns them."""
    try:
        findings = [] if prepared.blocked else assign_splits(prepared, plan, 0, History()).dataset.findings
    except Refused:
        return []
    return [finding for finding in findings if finding.check in (traces.TELLTALE, traces.SUGGESTIVE)]


def _is_decoy(sample: Sample) -> bool:
    return sample.labels is None or sample.part == DECOY


def _with_earlier_decoys(samples: list[Sample], earlier: Mapping[int, EarlierImage]) -> list[Sample]:
    """An image that was a decoy in spite of its labels stays one."""
    samples = list(samples)
    for at, before in earlier.items():
        if before.sample.part == DECOY and before.labelled and before.sample.split == samples[at].split:
            samples[at] = replace(samples[at], part=DECOY)
    return samples


def _stem_as_id(sample: Sample) -> int | str:
    return plain_id(sample.stem.rpartition("/")[2])


def _hidden_numbers(samples: list[Sample], hidden: set[str], history: History) -> count[int]:
    """From 101, 1001 or so: clear of the open splits', so that predictions for one of those cannot pass for these."""
    earlier_ids = [before.sample.id for before in history.earlier_images if before.hidden]
    used = [id for id in earlier_ids if isinstance(id, int)]
    if used:
        return count(1 + max(used))
    open_samples = [sample for sample in samples if sample.split not in hidden]
    known = [sample.id for sample in open_samples] + list(map(_stem_as_id, open_samples))
    taken = [id for id in known if isinstance(id, int)]
    start = 10 ** len(str(len(samples)))
    while any(start < id <= start + len(samples) for id in taken):
        start *= 10
    return count(1 + start)


def _public_order(sample: Sample) -> tuple[str, int, str]:
    return sample.subset, sample.id if isinstance(sample.id, int) else 0, sample.name


def class_tables(dataset: Dataset, plan: Plan, history: History) -> list[Subset]:
    """A class keeps its index and id for good. New ones are numbered index + 1, as Ultralytics writes them.

    Data that is already distributed keeps the ids that it was distributed with.
    """
    before = {subset.name: subset.classes for subset in history.subsets}
    tables = []
    for subset in dataset.subsets:
        classes = list(before.get(subset.name, []))
        for category in subset.classes:
            if category.name not in {known.name for known in classes}:
                ids = {known.id for known in classes}
                keeps = (plan.keep_names or plan.open) and category.id not in ids
                id = category.id if keeps else max(ids, default=0) + 1
                classes.append(msgspec.structs.replace(category, id=id))
        tables.append(Subset(subset.name, classes, subset.background))
    return tables


def _assign_parts(
    split: Dataset, earlier: Mapping[int, EarlierImage], plan: Plan, seed: int, history: History
) -> list[Sample]:
    """The hidden split's samples in their parts. An image whose labels are unknown is a decoy."""
    samples = split.samples
    parts = {at: DECOY for at, sample in enumerate(samples) if _is_decoy(sample)}
    if plan.parts:
        catalog = Catalog(split)
        listed = {catalog.by_name(name): part for name, part in plan.parts.items()}
        parts = {at: parts.get(at) or listed.get(at, DECOY) for at in range(len(samples))}
    kept = {at: before.sample.part for at, before in earlier.items() if before.sample.part in PARTS}
    if moved := [samples[at].path for at, part in kept.items() if parts.get(at, DECOY) not in (part, DECOY)]:
        raise Refused(f"An image keeps its part across versions, but the lists move {some(moved, 3)}.")
    scored = [at for at in range(len(samples)) if at not in parts]
    scored_groups = {(samples[at].subset, samples[at].group) for at in scored}
    groups = Counter(subset for subset, _ in scored_groups)
    # A subset that is one leak group cannot be divided or resampled by groups, so its images stand alone.
    alone = count(1 + max(sample.group or 0 for sample in samples))
    samples = [replace(sample, group=next(alone)) if groups[sample.subset] == 1 else sample for sample in samples]
    fixed = {position: PARTS.index(kept[at]) for position, at in enumerate(scored) if at in kept}
    bins = stratify([samples[at] for at in scored], (plan.public_share, 1 - plan.public_share), seed, fixed)
    parts |= {at: PARTS[chosen] for at, chosen in zip(scored, bins, strict=True)}
    if PUBLIC not in parts.values():
        raise Refused("No labelled image is in the public part, so the board would be empty.")
    # Groups come from labels, so they are kept too: a corrected private label must not move a public interval.
    offset = 1 + max((before.sample.group or 0 for before in history.earlier_images), default=-1)
    known = {samples[at].group: before.sample.group for at, before in earlier.items()}
    return [
        replace(
            sample,
            part=parts[at],
            group=earlier[at].sample.group if at in earlier else known.get(sample.group, offset + (sample.group or 0)),
        )
        for at, sample in enumerate(samples)
    ]


def _with_hidden_names(
    samples: list[Sample], earlier: Mapping[int, EarlierImage], numbers: count[int], seed: int
) -> list[Sample]:
    """Shuffled numbers, under one file ending. The stem is the id, so Ultralytics' output works as it is."""
    endings: dict[str, set[str]] = defaultdict(set)
    for sample in samples:
        endings[sample.subset].add(sample.name.removeprefix(sample.stem).lower().replace(".jpeg", ".jpg"))
    renamed = list(samples)
    for at in np.random.default_rng([seed, 2]).permutation(len(samples)).tolist():
        sample = samples[at]
        before = earlier.get(at)
        id = before.sample.id if before and before.sample.stem == str(before.sample.id) else next(numbers)
        ending = min(endings[sample.subset]) if len(endings[sample.subset]) == 1 else ".png"
        renamed[at] = replace(sample, id=id, name=f"{id}{ending or '.png'}")
    return renamed


def _require_silent_names(samples: list[Sample], subsets: list[Subset]) -> None:
    for subset in subsets:
        labelled = [sample for sample in samples if sample.subset == subset.name and sample.labels is not None]
        if how := how_names_reveal_labels(labelled, subset):
            raise Refused(f"The names cannot be kept, because they reveal the labels: {how}. Leave out --keep-names.")


def _with_ids(samples: list[Sample], earlier: Mapping[int, EarlierImage]) -> list[Sample]:
    """Every image gets an id: its earlier one, its own, its stem if all are distinct numbers, or the next free one."""
    result = list(samples)
    for subset in {sample.subset for sample in samples}:
        members = [at for at, sample in enumerate(samples) if sample.subset == subset]
        stems = {at: _stem_as_id(samples[at]) for at in members}
        numeric = len({stem for stem in stems.values() if isinstance(stem, int)}) == len(members)
        ids = {at: earlier[at].sample.id for at in members if at in earlier}
        taken = set(ids.values())
        free = count(1)
        for at in sorted(set(members) - set(ids), key=lambda at: (samples[at].id is None, samples[at].name)):
            id = samples[at].id if samples[at].id is not None else stems[at] if numeric else None
            while id is None or id in taken:
                id = next(free)
            ids[at] = id
            taken.add(id)
        for at in members:
            result[at] = replace(samples[at], id=ids[at])
    return result
