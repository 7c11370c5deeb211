"""Deal whole leak groups into bins, class by class: the splits of a dataset, or the parts of a hidden split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from flawboard_eval.datasets.model import Sample

GOOD = -1  # Defect-free images are dealt as a class of their own.
LEFT_OVER = -1

type Stratum = tuple[str, int]  # subset, class


def deal(
    samples: Sequence[Sample], amounts: Sequence[float], seed: int, fixed: Mapping[int, int], capped: bool = False
) -> list[int]:
    """A bin for each sample. `fixed` gives the bin of those that have one already, and their groups follow them.

    `amounts` are the bins' shares of each class's images. If `capped`, they are instead the most groups of one class
    that each bin takes, and the rest are LEFT_OVER.
    """
    rng = np.random.default_rng(seed)
    members: dict[int | None, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        members[sample.group].append(index)
    groups = list(members.values())
    holds = [Counter(stratum for index in group for stratum in _strata(samples[index])) for group in groups]
    frequency = Counter(stratum for its in holds for stratum in its)
    # A group is dealt for its rarest defect, and rare classes go first, while there is still room for them.
    rarest = [min(its, key=lambda stratum: (stratum[1] == GOOD, frequency[stratum], stratum)) for its in holds]
    pinned = [max((fixed[index] for index in group if index in fixed), default=None) for group in groups]
    luck = rng.permutation(len(groups))
    order = sorted(range(len(groups)), key=lambda at: (pinned[at] is None, frequency[rarest[at]], rarest[at], luck[at]))
    shares = np.array(amounts, np.float64)
    filled: dict[Stratum | str, np.ndarray] = defaultdict(lambda: np.zeros(len(shares)))
    bins = [LEFT_OVER] * len(samples)
    for at in order:
        chosen, stratum = pinned[at], rarest[at]
        if chosen is None and capped:
            room = np.flatnonzero(filled[stratum] < shares)
            chosen = int(rng.choice(room)) if len(room) else LEFT_OVER
        elif chosen is None:
            # The bin furthest behind its share of this class; of equals, the one furthest behind in the whole subset.
            behind = [
                (shares / shares.sum() * (filled[key].sum() + size) - filled[key]).round(9)
                for key, size in ((stratum, holds[at][stratum]), (stratum[0], len(groups[at])))
            ]
            chosen = int(np.lexsort((-np.arange(len(shares)), behind[1], behind[0], shares > 0))[-1])
        if chosen != LEFT_OVER:
            filled[stratum[0]][chosen] += len(groups[at])
            for held, images in holds[at].items():
                filled[held][chosen] += 1 if capped else images
        for index in groups[at]:
            bins[index] = fixed.get(index, chosen)
    return bins


def _strata(sample: Sample) -> list[Stratum]:
    categories = sample.labels.categories if sample.labels else set()
    return [(sample.subset, category) for category in sorted(categories) or [GOOD]]
