"""The content checks on hidden splits that are already published, which an earlier release imported without them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from flawboard_eval.datasets.audit.content import check_stored
from flawboard_eval.datasets.findings import ACCEPT, CHECKS, Finding
from flawboard_eval.refusals import brief, some
from flawboard_site.datasets.models import Split, Version
from flawboard_site.datasets.selectors.samples import dataset_of


@dataclass(frozen=True)
class Suspicion:
    """The images of one hidden split that one check objects to."""

    split: Split
    check: str
    images: list[str]  # Each under its public name and its original path.

    def __str__(self) -> str:
        version = self.split.version
        where = f"{version.dataset.slug} {version.number}, split {self.split.name}"
        return f"{where}: {CHECKS[self.check].title}: {len(self.images):,}, such as {some(self.images, 5)}."


def hidden_splits() -> list[Split]:
    splits = Split.objects.filter(access=Split.Access.HIDDEN, released=False, version__status=Version.Status.PUBLISHED)
    return list(splits.select_related("version__dataset"))


def suspicions(splits: list[Split]) -> Iterator[Suspicion]:
    """What the owner has accepted in the audit is left out."""
    # Versions often share a hidden split, and it is decoded only once.
    by_truth: dict[tuple[str, str], list[Finding]] = {}
    for split in splits:
        dataset = dataset_of(split)
        key = (split.name, split.truth_hash)
        if key not in by_truth:
            by_truth[key] = check_stored(dataset.samples)
        rows = split.images.order_by("position").values_list("origin", flat=True)
        origins = {sample.path: origin for sample, origin in zip(dataset.samples, rows, strict=True)}
        decisions = split.version.audit.decisions_made
        accepted = {(decision.check, decision.path) for decision in decisions if decision.remedy == ACCEPT}
        images = defaultdict(list)
        for finding in by_truth[key]:
            origin = origins.get(finding.path, finding.path)
            if (finding.check, origin) not in accepted:
                images[finding.check].append(f"{brief(finding.path, 40)} (from {brief(origin, 70)})")
        yield from (Suspicion(split, check, named) for check, named in images.items())
