"""Leak-free train, val and test splits, for a dataset that has no test split or whose owner wants new ones."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from flawboard_eval.datasets.audit.inspection import Look
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import DECOY, Dataset, Sample
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.splitting.stratification import LEFT_OVER, deal

SPLITS = ("train", "val", "test")
ABOUT_OLD_SPLITS = ("duplicate", "duplicate-across", "leak")


def held_out(dataset: Dataset) -> str | None:
    """The labelled split that came with the data for testing, if any."""
    labelled = {sample.split for sample in dataset.samples if sample.labels is not None}
    return next((split for split in ("test", "test_private", "inference", "test_public") if split in labelled), None)


def resplit(
    dataset: Dataset, looks: Mapping[str, Look], plan: Plan, seed: int, settled: Mapping[str, str]
) -> tuple[Dataset, list[str]]:
    """The dataset in new splits, and each sample's path in the old one. `settled` gives some of those a split."""
    findings = [finding for finding in dataset.findings if finding.remedy or finding.check not in ABOUT_OLD_SPLITS]
    first: dict[tuple[str, str], Sample] = {}
    labelled = []
    for sample in dataset.samples:
        if sample.labels is not None:
            original = first.setdefault((sample.subset, looks[sample.path].sha256), sample)
            if original is not sample and sample.labels.agree_with(original.labels):
                findings.append(Finding.about(sample, "duplicate-dropped", f"Same bytes as {original.path}."))
                continue
            if original is not sample:  # Neither's labels can be thrown away; the group keeps them together.
                findings.append(
                    Finding.about(sample, "duplicate", f"Same bytes as {original.path}, with other labels.")
                )
            labelled.append(sample)
    fixed = {at: SPLITS.index(settled[one.path]) for at, one in enumerate(labelled) if settled.get(one.path) in SPLITS}
    bins = deal(labelled, plan.caps or plan.ratios, seed, fixed, capped=plan.caps is not None)
    placed = [
        (
            sample,
            replace(sample, split="test", part=DECOY) if chosen == LEFT_OVER else replace(sample, split=SPLITS[chosen]),
        )
        for sample, chosen in zip(labelled, bins, strict=True)
    ]
    placed += [(sample, replace(sample, split="unlabelled")) for sample in dataset.samples if sample.labels is None]
    # Images of two old splits may now meet under one name, or one id.
    paths = Counter(new.path for _, new in placed)
    ids = Counter((new.subset, new.split, new.id) for _, new in placed)
    clashing = {(subset, split) for (subset, split, id), count in ids.items() if count > 1}
    samples = []
    for old, new in placed:
        folder, slash, file = new.name.rpartition("/")
        name = f"{folder}{slash}{old.split}_{file}" if paths[new.path] > 1 else new.name
        samples.append(replace(new, name=name, id=None if (new.subset, new.split) in clashing else new.id))
    return replace(dataset, samples=samples, findings=findings), [old.path for old, _ in placed]
