"""For each entry, how near the nearest other teams come, without comparing every pair of entries."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

LEAF_SIZE = 1000  # Up to so many entries, the answer is exact.
TREES = 6

type Sketches = NDArray[np.float32]  # (entries, cells), each of length 1
type Indices = NDArray[np.intp]


def distances_to_teams(sketches: Sketches, teams: NDArray[np.int64], count: int) -> NDArray[np.float32]:
    """(entries, count), rising: 1 less the dot product with the nearest entry of each of the nearest other teams.

    Entries are compared only within the leaves of a few random projection trees, where near ones end up together. So a
    distance may be too large, and is never too small. It is infinite where there are no further teams.
    """
    nearest = np.full((len(sketches), count), np.inf, np.float32)
    rng = np.random.default_rng(0)
    for _ in range(TREES if len(sketches) > LEAF_SIZE else 1):
        for leaf in _leaves(sketches, np.arange(len(sketches)), rng):
            leaf = leaf[np.argsort(teams[leaf], kind="stable")]
            found = _within(sketches[leaf], teams[leaf])[:, :count]
            nearest[leaf, : found.shape[1]] = np.minimum(nearest[leaf, : found.shape[1]], found)
    return nearest


def _leaves(sketches: Sketches, members: Indices, rng: np.random.Generator) -> Iterator[Indices]:
    if len(members) <= LEAF_SIZE:
        yield members
        return
    direction = rng.standard_normal(sketches.shape[1], np.float32)
    for half in np.array_split(members[np.argsort(sketches[members] @ direction)], 2):
        yield from _leaves(sketches, half, rng)


def _within(sketches: Sketches, teams: NDArray[np.int64]) -> NDArray[np.float32]:
    """The entries are in order of their teams."""
    distances = np.maximum(1 - sketches @ sketches.T, 0)
    distances[teams[:, None] == teams] = np.inf
    _, firsts = np.unique(teams, return_index=True)
    return np.sort(np.minimum.reduceat(distances, firsts, axis=1), axis=1)


def nearest_of_each_team(
    sketches: Sketches, teams: NDArray[np.int64], entry: int, count: int
) -> tuple[Indices, NDArray[np.float32]]:
    """The same for one entry, exactly, with those nearest entries. There may be fewer than `count`."""
    distances = np.maximum(1 - sketches @ sketches[entry], 0)
    order = np.argsort(distances, kind="stable")
    order = order[teams[order] != teams[entry]]
    _, firsts = np.unique(teams[order], return_index=True)
    nearest = order[np.sort(firsts)[:count]]
    return nearest, distances[nearest]
