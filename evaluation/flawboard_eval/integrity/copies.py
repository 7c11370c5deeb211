"""Teams whose entries are the same or nearly so.

Likeness alone says little, since many honest teams start from one public baseline. What counts is that a few teams are
far nearer to one another than anybody else comes.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.integrity.fingerprints import FEWEST_IMAGES, Answers
from flawboard_eval.integrity.neighbours import Sketches, distances_to_teams, nearest_of_each_team

MOST_PARTNERS = 3  # What more teams share is taken for public.
FURTHEST_COPY = 0.2  # Distances run from 0 for the same entry to about 1 for unrelated ones.
NEARER_BY = 3  # Partners are at least so many times nearer than the nearest other team.
WITHOUT_OUTSIDER = 0.3  # The distance that is assumed where there is no other team.
STRONG = 0.1
MOST_CHECKED = 500  # Each takes a pass over all entries.
MOST_CHECKED_PER_TEAM = 5


@dataclass(frozen=True)
class Entry:
    id: int
    team: int
    is_baseline: bool  # The organizers' own.
    digest: bytes  # Equal where the answers are.


class Excuse(StrEnum):
    """Why it says little that some teams' entries are the same."""

    BASELINE = "baseline"
    CONSTANT = "constant"
    CROWD = "crowd"
    COMMON = "common"  # Other teams come close, or there is little to get wrong.


class Copies(msgspec.Struct, frozen=True, kw_only=True):
    entries: list[int]  # One of each team.
    identical: bool
    likeness: float = 1.0  # Between the first and the least alike of the others.
    outsider_likeness: float | None = None  # The same for the nearest entry of any other team.
    own_images: int = 0  # Where they err or score unusually, and that outsider answers otherwise.
    strength: float = 0.0  # Up to 1.
    excuse: Excuse | None = None

    @property
    def is_strong(self) -> bool:
        return self.strength >= STRONG


def find_copies(entries: Sequence[Entry], sketches: Sketches, answers_of: Callable[[int], Answers]) -> list[Copies]:
    """One finding for each set of teams, the strongest first. `answers_of` takes an entry's id."""
    team_of = {entry.id: entry.team for entry in entries}
    found = [*_set_apart(entries, sketches, answers_of), *_identical(entries, answers_of)]
    by_teams: dict[frozenset[int], Copies] = {}
    for copies in sorted(found, key=lambda copies: (-copies.strength, len(copies.entries))):
        by_teams.setdefault(frozenset(team_of[id] for id in copies.entries), copies)
    return list(by_teams.values())


def _margins(distances: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each number of partners, how well they stand apart from the next team. It takes the last axis."""
    partner, outsider = distances[..., :-1], distances[..., 1:]
    outsider = np.where(np.isinf(outsider), WITHOUT_OUTSIDER, np.minimum(outsider, 1))
    margins = (outsider - NEARER_BY * partner) / np.arange(1, MOST_PARTNERS + 1)
    return np.where(partner <= FURTHEST_COPY, margins, 0).astype(np.float32)


def _set_apart(entries: Sequence[Entry], sketches: Sketches, answers_of: Callable[[int], Answers]) -> Iterator[Copies]:
    if not entries:
        return
    teams = np.array([entry.team for entry in entries])
    estimates = _margins(distances_to_teams(sketches, teams, MOST_PARTNERS + 1)).max(axis=1)
    for index in _worth_checking(estimates, teams):
        nearest, distances = nearest_of_each_team(sketches, teams, index, MOST_PARTNERS + 1)
        others = [entries[other] for other in nearest.tolist()]
        if copies := _judge(entries[index], others, distances, answers_of):
            yield copies


def _worth_checking(estimates: NDArray[np.float32], teams: NDArray[np.int64]) -> list[int]:
    chosen = []
    checked: Counter[int] = Counter()
    for index in np.argsort(-estimates, kind="stable")[: np.count_nonzero(estimates > 0)].tolist():
        checked[teams[index]] += 1
        if checked[teams[index]] <= MOST_CHECKED_PER_TEAM:
            chosen.append(index)
    return chosen[:MOST_CHECKED]


def _judge(
    entry: Entry, others: list[Entry], distances: NDArray[np.float32], answers_of: Callable[[int], Answers]
) -> Copies | None:
    """`others` are the nearest entries of the nearest teams."""
    margins = _margins(np.pad(distances, (0, MOST_PARTNERS + 1 - len(distances)), constant_values=np.inf))
    partners = int(margins.argmax()) + 1
    circle = [entry, *others[:partners]]
    answers = answers_of(entry.id)
    if margins.max() <= 0 or answers.constant or any(member.is_baseline for member in circle):
        return None
    has_outsider = len(others) > partners
    telling = answers.telling
    own = telling & answers.differs_from(answers_of(others[partners].id)) if has_outsider else telling
    if own.sum() < FEWEST_IMAGES:
        return None
    identical = len({member.digest for member in circle}) == 1
    return Copies(
        entries=[member.id for member in circle],
        identical=identical,
        likeness=1.0 if identical else 1 - float(distances[partners - 1]),
        outsider_likeness=1 - float(distances[partners]) if has_outsider else None,
        own_images=int(own.sum()),
        strength=float(margins.max() * own.sum() / telling.sum()),
    )


def _identical(entries: Sequence[Entry], answers_of: Callable[[int], Answers]) -> Iterator[Copies]:
    """Every such group is listed. The excuse holds unless the same teams are also found to stand apart."""
    groups: dict[bytes, dict[int, Entry]] = defaultdict(dict)
    for entry in entries:
        groups[entry.digest].setdefault(entry.team, entry)
    for by_team in groups.values():
        group = list(by_team.values())
        if len(group) > 1 and not all(entry.is_baseline for entry in group):
            excuse = _excuse(group, answers_of(group[0].id))
            yield Copies(entries=[entry.id for entry in group], identical=True, excuse=excuse)


def _excuse(group: list[Entry], answers: Answers) -> Excuse:
    if any(entry.is_baseline for entry in group):
        return Excuse.BASELINE
    if answers.constant:
        return Excuse.CONSTANT
    return Excuse.CROWD if len(group) > MOST_PARTNERS + 1 else Excuse.COMMON
