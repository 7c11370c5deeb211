"""Divide whole leak groups among bins, class by class: the splits of a dataset, or the parts of a hidden split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.model import Sample

GOOD = -1  # Defect-free images are divided as a class of their own.
LEFT_OVER = -1

type Stratum = tuple[str, int]  # subset, class


@dataclass
class Group:
    members: list[int]
    holds: Counter[Stratum]  # Images.
    rarest: Stratum  # The one that decides its bin.
    allowed: NDArray[np.bool_]  # (bins,)
    earlier: int | None  # The bin that it would rather stay in.
    bin: int | None


class Bins:
    """How full they are. `amounts` and `capped` are those of `stratify`."""

    def __init__(self, amounts: Sequence[float], capped: bool, groups: Sequence[Group]) -> None:
        self.amounts = np.array(amounts, np.float64)
        self.capped = capped
        self.totals = Counter[Stratum]()
        for group in groups:
            self.totals.update(group.holds)
        self.filled: dict[Stratum | str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(len(amounts)))

    def put(self, group: Group, chosen: int) -> None:
        group.bin = chosen
        if chosen != LEFT_OVER:
            self.filled[group.rarest[0]][chosen] += len(group.members)
            for stratum, images in group.holds.items():
                self.filled[stratum][chosen] += 1 if self.capped else images

    def with_room_for(self, group: Group) -> NDArray[np.bool_]:
        quota = self.amounts if self.capped else self.amounts / self.amounts.sum() * self.totals[group.rarest]
        return group.allowed & (self.filled[group.rarest] < quota.round(9))

    def furthest_behind(self, group: Group, among: NDArray[np.bool_]) -> int:
        """Behind its share of the group's class; of equals, the one furthest behind in the whole subset."""
        shares = self.amounts / self.amounts.sum()
        in_class, in_subset = (
            (shares * (self.filled[key].sum() + size) - self.filled[key]).round(9)
            for key, size in ((group.rarest, group.holds[group.rarest]), (group.rarest[0], len(group.members)))
        )
        return int(np.lexsort((-np.arange(len(shares)), in_subset, in_class, shares > 0, among))[-1])


def stratify(
    samples: Sequence[Sample],
    amounts: Sequence[float],
    seed: int,
    fixed: Mapping[int, int],
    capped: bool = False,
    earlier: Mapping[int, int] | None = None,
    barred: Mapping[int, Set[int]] | None = None,
) -> list[int]:
    """A bin for each sample. `fixed` gives the bin of those that have one already, and their groups follow them.

    `amounts` are the bins' shares of each class's images. If `capped`, they are instead the most groups of one class
    that each bin takes, and the rest are LEFT_OVER. Any other group keeps out of the bins that a member is `barred`
    from, and stays in its `earlier` bin unless that is too full.
    """
    rng = np.random.default_rng(seed)
    groups = _groups(samples, len(amounts), fixed, earlier or {}, barred or {})
    frequency = Counter(stratum for group in groups for stratum in group.holds)
    # A group goes by its rarest defect, and rare classes go first, while there is still room for them.
    for group in groups:
        group.rarest = min(group.holds, key=lambda stratum: (stratum[1] == GOOD, frequency[stratum], stratum))
    shuffled = [groups[index] for index in np.argsort(rng.permutation(len(groups)))]
    order = sorted(shuffled, key=lambda group: (frequency[group.rarest], group.rarest))
    bins = Bins(amounts, capped, groups)
    for group in groups:
        if group.bin is not None:
            bins.put(group, group.bin)
    # Those with the fewest bins to choose from stay first, so that those which leave can go where they are needed.
    for group in sorted(order, key=lambda group: (group.allowed.sum(), frequency[group.rarest], len(group.members))):
        if group.bin is None and group.earlier is not None and bins.with_room_for(group)[group.earlier]:
            bins.put(group, group.earlier)
    for group in (group for group in order if group.bin is None):
        room = bins.with_room_for(group)
        if capped:
            bins.put(group, int(rng.choice(np.flatnonzero(room))) if room.any() else LEFT_OVER)
        elif group.earlier is None:
            bins.put(group, bins.furthest_behind(group, group.allowed))
        else:
            bins.put(group, bins.furthest_behind(group, room) if room.any() else group.earlier)
    bin_of = {index: group.bin for group in groups for index in group.members if group.bin is not None} | dict(fixed)
    return [bin_of[index] for index in range(len(samples))]


def _groups(
    samples: Sequence[Sample],
    bins: int,
    fixed: Mapping[int, int],
    earlier: Mapping[int, int],
    barred: Mapping[int, Set[int]],
) -> list[Group]:
    by_group: dict[int | None, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        by_group[sample.group].append(index)
    groups = []
    for members in by_group.values():
        holds = Counter(stratum for index in members for stratum in _strata(samples[index]))
        allowed = np.ones(bins, bool)
        for index in members:
            allowed[list(barred.get(index, ()))] = False
        homes = Counter(earlier[index] for index in members if index in earlier and allowed[earlier[index]])
        home = max(sorted(homes), key=homes.__getitem__, default=None)
        pinned = max((fixed[index] for index in members if index in fixed), default=None)
        groups.append(Group(members, holds, min(holds), allowed, home, pinned))
    return groups


def _strata(sample: Sample) -> list[Stratum]:
    categories = sample.labels.categories if sample.labels else set()
    return [(sample.subset, category) for category in sorted(categories) or [GOOD]]
