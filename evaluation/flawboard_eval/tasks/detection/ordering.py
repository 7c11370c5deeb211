"""Stable orderings in linear time. Ties decide matches, so every one of them keeps the order it was given."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel


@kernel
def grouped(order: NDArray[np.int32], key: NDArray[np.int32], keys: int) -> NDArray[np.int32]:
    """`order`, rearranged so that `key` rises along it."""
    start = np.zeros(keys + 1, np.int64)
    for row in order:
        start[key[row] + 1] += 1
    start = np.cumsum(start)
    result = np.empty_like(order)
    for row in order:
        result[start[key[row]]] = row
        start[key[row]] += 1
    return result


def by_falling_score(score: NDArray[np.float64]) -> NDArray[np.int32]:
    """numpy's unstable sort is vectorised and its stable one is not, so sort first and put the ties right after."""
    levels, count = _levels(score, np.argsort(score))
    return grouped(np.arange(len(score), dtype=np.int32), levels, count)


@kernel
def _levels(score: NDArray[np.float64], rising: NDArray[np.intp]) -> tuple[NDArray[np.int32], int]:
    levels, level, last = np.empty(len(score), np.int32), -1, np.inf
    for row in rising[::-1]:
        level += score[row] != last
        levels[row], last = level, float(score[row])
    return levels, level + 1


@kernel
def best_of_each(
    order: NDArray[np.int32],
    image: NDArray[np.int32],
    category: NDArray[np.int32],
    score: NDArray[np.float64],
    cap: int,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Of rows grouped by image and class, each group's best `cap` by falling score; and each one's rank there."""
    kept, rank = np.empty_like(order), np.empty_like(order)
    best = np.empty(cap + 1)
    count = start = 0
    while start < len(order):
        first, size = order[start], 0
        while start < len(order) and image[order[start]] == image[first] and category[order[start]] == category[first]:
            row = order[start]
            start += 1
            if size == cap and score[row] <= best[cap - 1]:
                continue
            size = min(size + 1, cap)
            at = size - 1
            while at > 0 and best[at - 1] < score[row]:  # Files mostly come sorted, and then nothing moves.
                best[at], kept[count + at] = best[at - 1], kept[count + at - 1]
                at -= 1
            best[at], kept[count + at] = score[row], row
        for at in range(size):
            rank[count + at] = at
        count += size
    return kept[:count], rank[:count]
