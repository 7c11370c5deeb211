"""Runs of one team's entries that differ in a few images. Each step's change of score tells those images' labels."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import msgspec
import numpy as np

from flawboard_eval.integrity.fingerprints import Answers

FEW_IMAGES = 6
FEW_SHARE = 0.02  # On a large split, this share is few too.
FEWER_BY = 4  # Few is also so many times less than two teams usually differ by.
REMEMBERED = 20  # The earlier entries that each is compared with.
SHORTEST_RUN = 3  # In steps.
STRONG_RUN = 5
NAMED_IMAGES = 3


class Step(msgspec.Struct, frozen=True):
    entry: int
    earlier: int
    changed: int  # Images.
    examples: list[str]  # Their names.


class Probing(msgspec.Struct, frozen=True):
    steps: list[Step]
    entries: int  # All of the team's.
    images: int

    @property
    def is_strong(self) -> bool:
        return len(self.steps) >= STRONG_RUN


def few_images(of_teams: Sequence[Answers], images: int) -> int:
    """How many count as few, given an entry of each of some teams. Good models that give only classes differ little."""
    differences = [int(first.differs_from(second).sum()) for first, second in combinations(of_teams, 2)]
    usual = np.quantile([count for count in differences if count] or [images], 0.75)
    return int(max(1, min(max(FEW_IMAGES, FEW_SHARE * images), usual / FEWER_BY)))


def find_probing(entries: Iterable[tuple[int, Answers]], names: Sequence[str], few: int) -> Probing | None:
    """`entries` are one team's ids and answers, in the order in which they came."""
    remembered: dict[int, Answers] = {}  # The one that was last of use stands last.
    steps = []
    count = 0
    for id, answers in entries:
        count += 1
        changes = {earlier: np.flatnonzero(answers.differs_from(other)) for earlier, other in remembered.items()}
        if any(len(changed) == 0 for changed in changes.values()):
            continue
        near = [earlier for earlier, changed in changes.items() if len(changed) <= few]
        near = [earlier for earlier in near if not _differ_by_threshold(answers, remembered[earlier])]
        if near:
            nearest = min(near, key=lambda earlier: len(changes[earlier]))
            examples = [names[image] for image in changes[nearest][:NAMED_IMAGES]]
            steps.append(Step(id, nearest, len(changes[nearest]), examples))
            remembered[nearest] = remembered.pop(nearest)
        remembered[id] = answers
        if len(remembered) > REMEMBERED:
            del remembered[next(iter(remembered))]
    return Probing(steps, count, len(names)) if len(steps) >= SHORTEST_RUN else None


def _differ_by_threshold(first: Answers, second: Answers) -> bool:
    """Whether one of them has dropped the other's lowest scores."""
    return (first.lowest_score - second.lowest_score) * (first.score_count - second.score_count) < 0
