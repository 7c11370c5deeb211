"""Leak-free train, val and test splits, for a dataset that has no test split or whose owner wants new ones."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from flawboard_eval.datasets.audit.inspection import Inspection
from flawboard_eval.datasets.audit.leaks import check_leaks
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import DECOY, Dataset, Sample, split_named
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.splitting.history import Past
from flawboard_eval.datasets.splitting.holding_out import held_out_paths
from flawboard_eval.datasets.splitting.stratification import LEFT_OVER, stratify

SPLITS = ("train", "val", "test")
TRAIN = 0
TEST = 2
ABOUT_OLD_SPLITS = ("duplicate", "duplicate-across", "leak")
TOLERANCE = 0.05  # Of a split's share. Whole groups and small classes miss it by a little in any case.


def held_out(dataset: Dataset) -> str | None:
    """The labelled split that came with the data for testing, if any."""
    labelled = {sample.split for sample in dataset.samples if sample.labels is not None}
    return next((split for split in ("test", "test_private", "inference", "test_public") if split in labelled), None)


def resplit(
    dataset: Dataset, inspections: Mapping[str, Inspection], plan: Plan, seed: int, pasts: Mapping[str, Past]
) -> tuple[Dataset, list[str]]:
    """The dataset in new splits, and each sample's path in the old one. `pasts` goes by those paths.

    Images that an earlier version placed move only if `plan.resplit` asks for that.
    """
    findings = [finding for finding in dataset.findings if finding.remedy or finding.check not in ABOUT_OLD_SPLITS]
    labelled, duplicates = _without_duplicates(dataset.samples, inspections)
    findings += duplicates
    known = [pasts.get(sample.path, Past()) for sample in labelled]
    if labelled and all(past.public for past in known) and not _stays(known, plan):
        known = [Past()] * len(labelled)  # A new split can only be as good as any other.
        if not plan.open:
            detail = "Every image was published with its labels before, so the test split hides nothing new."
            findings.append(Finding("published-labels", "test", "test", detail))
    if plan.hold_out:
        held = held_out_paths(dataset, plan.hold_out)
        assigned = _with_held_out(labelled, known, held, plan, seed)
        findings += _why_not_held_out(labelled, assigned, known, held)
    else:
        assigned = (_moved if plan.resplit else _extended)(labelled, known, plan, seed)
    if not plan.hold_out and any(past != Past() for past in known):
        findings += _what_could_not_move(labelled, assigned, known, plan)
        findings += check_leaks([sample for sample in assigned if sample.part != DECOY])
    unlabelled = [sample for sample in dataset.samples if sample.labels is None]
    old = [*labelled, *unlabelled]
    new = [*assigned, *(replace(sample, split="unlabelled") for sample in unlabelled)]
    return replace(dataset, samples=_without_clashes(old, new), findings=findings), [sample.path for sample in old]


def _without_duplicates(
    samples: Sequence[Sample], inspections: Mapping[str, Inspection]
) -> tuple[list[Sample], list[Finding]]:
    """The labelled ones."""
    first: dict[tuple[str, str], Sample] = {}
    kept = []
    findings = []
    for sample in samples:
        if sample.labels is not None:
            original = first.setdefault((sample.subset, inspections[sample.path].sha256), sample)
            if original is not sample and sample.labels.agree_with(original.labels):
                findings.append(Finding.about(sample, "duplicate-dropped", f"Same bytes as {original.path}."))
                continue
            if original is not sample:  # Neither's labels can be thrown away; the group keeps them together.
                detail = f"Same bytes as {original.path}, with other labels."
                findings.append(Finding.about(sample, "duplicate", detail))
            kept.append(sample)
    return kept, findings


def _stays(pasts: Sequence[Past], plan: Plan) -> bool:
    """Whether an earlier test split carries over, or is the start for a new one that hides nothing."""
    return (plan.open or not plan.resplit) and any(past.split == "test" for past in pasts)


def _extended(samples: list[Sample], pasts: Sequence[Past], plan: Plan, seed: int) -> list[Sample]:
    """Every image stays where it was, and only new ones are assigned."""
    fixed = {}
    for index, past in enumerate(pasts):
        if past.split in SPLITS:
            fixed[index] = SPLITS.index(past.split)
        elif past.secret or past.public:
            fixed[index] = TEST if past.secret else TRAIN
    bins = stratify(samples, plan.caps or plan.ratios, seed, fixed, capped=plan.caps is not None)
    return list(map(_put, samples, bins, strict=True))


def _moved(samples: list[Sample], pasts: Sequence[Past], plan: Plan, seed: int) -> list[Sample]:
    """As few images move as it takes to join each leak group and to meet the ratios."""
    hidden_names = [] if plan.open else [split_named(name) for name in plan.hide or ["test"]]
    hidden = {SPLITS.index(name) for name in hidden_names if name in SPLITS}
    earlier = {index: SPLITS.index(past.split) for index, past in enumerate(pasts) if past.split in SPLITS}
    fixed = {
        index: earlier[index] if earlier.get(index) in hidden else TEST
        for index, past in enumerate(pasts)
        if past.secret
    }
    barred = {index: hidden for index, past in enumerate(pasts) if past.public}
    bins = stratify(samples, plan.caps or plan.ratios, seed, fixed, plan.caps is not None, earlier, barred)
    # One whose labels are out may have to follow its group into a hidden split, but must not be scored there.
    return [
        replace(_put(sample, chosen), part=DECOY) if past.public and chosen in hidden else _put(sample, chosen)
        for sample, past, chosen in zip(samples, pasts, bins, strict=True)
    ]


def _with_held_out(samples: list[Sample], pasts: Sequence[Past], held: set[str], plan: Plan, seed: int) -> list[Sample]:
    """The test split scores the `held` paths and no others. The rest are divided between train and val."""
    pairs = list(zip(samples, pasts, strict=True))
    tested = {sample.group for sample, past in pairs if sample.path in held or past.secret}
    rest = [(sample, past) for sample, past in pairs if sample.group not in tested]
    stay = () if plan.resplit else SPLITS[:TEST]
    fixed = {index: SPLITS.index(past.split) for index, (_, past) in enumerate(rest) if past.split in stay}
    shares = plan.ratios[:TEST] if any(plan.ratios[:TEST]) else (1, 0)
    bins = iter(stratify([sample for sample, _ in rest], shares, seed, fixed))
    assigned = []
    for sample, past in pairs:
        if sample.group not in tested:
            assigned.append(_put(sample, next(bins)))
        else:
            is_scored = sample.path in held and (plan.open or not past.public)
            assigned.append(_put(sample, TEST if is_scored else LEFT_OVER))
    return assigned


def _why_not_held_out(old: list[Sample], new: list[Sample], pasts: Sequence[Past], held: set[str]) -> Iterator[Finding]:
    relatives = {sample.group: sample for sample, past in zip(old, pasts, strict=True) if past.secret}
    relatives |= {sample.group: sample for sample in old if sample.path in held}
    for sample, placed, past in zip(old, new, pasts, strict=True):
        if placed.part != DECOY:
            continue
        relative = relatives[sample.group]
        if sample.path in held:
            cause = "It is held out, but it was published with its labels before, so a hidden split cannot score it."
        elif past.secret:
            cause = "It is not held out, but an unfinished phase hides it, so it cannot be opened."
        elif relative.path in held:
            cause = f"It is in one leak group with {relative.path}, which is held out."
        else:
            cause = f"It is in one leak group with {relative.path}, which an unfinished phase hides."
        yield Finding.about(sample, "not-held-out", cause)


def _put(sample: Sample, chosen: int) -> Sample:
    return replace(sample, split="test", part=DECOY) if chosen == LEFT_OVER else replace(sample, split=SPLITS[chosen])


def _what_could_not_move(old: list[Sample], new: list[Sample], pasts: Sequence[Past], plan: Plan) -> Iterator[Finding]:
    if plan.resplit:
        locked = {sample.group: sample for sample, past in zip(old, pasts, strict=True) if past.secret}
        for sample, past in zip(old, pasts, strict=True):
            if past.public and sample.group in locked and not plan.open:
                yield Finding.about(sample, "set-aside", f"In one group with {locked[sample.group].path}.")
        secret = Counter(sample.split for sample, past in zip(new, pasts, strict=True) if past.secret)
        for split, count in secret.items():
            detail = (
                f"{count:,} cannot leave this split, because an unfinished phase hides them. "
                "They can move once its private board is published."
            )
            yield Finding("immovable", split, split, detail)
        if (count := sum(past.public for past in pasts)) and not plan.open:
            detail = (
                f"{count:,} cannot be scored in a hidden split, because they were published with their labels. "
                "Only new images can make a hidden split larger."
            )
            yield Finding("immovable", "train", "train", detail)
    sizes = Counter(sample.split for sample in new if sample.part != DECOY)
    asked = [ratio / sum(plan.ratios) for ratio in plan.ratios] if not plan.caps else []
    reached = [sizes[split] / max(1, sizes.total()) for split in SPLITS]
    if asked and max(abs(wish - share) for wish, share in zip(asked, reached, strict=True)) > TOLERANCE:
        why = "Not all images can move." if plan.resplit else "Without a re-split, only new images follow the ratios."
        detail = f"Train, val and test hold {_percentages(reached)}, not {_percentages(asked)}. {why}"
        yield Finding("unmet-ratios", "train, val, test", detail=detail)


def _percentages(shares: Sequence[float]) -> str:
    return "{:.0%}, {:.0%} and {:.0%}".format(*shares)


def _without_clashes(old: list[Sample], new: list[Sample]) -> list[Sample]:
    """Images of two old splits may now meet under one name, or one id."""
    paths = Counter(sample.path for sample in new)
    ids = Counter((sample.subset, sample.split, sample.id) for sample in new)
    clashing = {(subset, split) for (subset, split, _), count in ids.items() if count > 1}
    samples = []
    for before, sample in zip(old, new, strict=True):
        folder, slash, file = sample.name.rpartition("/")
        name = f"{folder}{slash}{before.split}_{file}" if paths[sample.path] > 1 else sample.name
        samples.append(replace(sample, name=name, id=None if (sample.subset, sample.split) in clashing else sample.id))
    return samples
