"""Leak groups, by VISION's method: images that share bytes, a unit's serial number, or a look-alike defect."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from flawboard_eval.dataset import Sample, split_order
from flawboard_eval.findings import Finding
from flawboard_eval.hosting.inspection import Look

BLOCK = 1024  # Crops compared with the rest at a time.

Links = tuple[NDArray[np.int64], NDArray[np.int64]]


def leak_groups(samples: list[Sample], looks: Mapping[str, Look], serial: str, similarity: float) -> list[int]:
    """A number for each sample: the connected components of the links. Defect-free images never link by looks."""
    first: dict[tuple[str, ...], int] = {}
    pattern, partners = re.compile(serial), []
    for index, sample in enumerate(samples):
        partners.append((index, first.setdefault((looks[sample.path].sha256,), index)))
        if serial and (match := pattern.search(sample.name.rpartition("/")[2])):
            unit = (sample.subset, *(group or "" for group in match.groups() or (match[0],)))
            partners.append((index, first.setdefault(unit, index)))
    left, right = np.array(partners).T
    groups = _joined(np.arange(len(samples)), (left, right))
    for links in _look_alikes(samples, looks, similarity):
        groups = _joined(groups, links)
    return list(groups.tolist())


def _joined(groups: NDArray[np.int64], links: Links) -> NDArray[np.int64]:
    left, right = groups[links[0]], groups[links[1]]
    graph = coo_array((np.ones(len(left), bool), (left, right)), shape=(len(groups), len(groups)))
    return connected_components(graph, directed=False)[1].astype(np.int64)[groups]


def _look_alikes(samples: list[Sample], looks: Mapping[str, Look], similarity: float) -> Iterator[Links]:
    """Two images are as similar as their most similar defects."""
    by_subset = defaultdict(list)
    for index, sample in enumerate(samples):
        if (vectors := looks[sample.path].vectors) is not None and similarity <= 1:
            by_subset[sample.subset].append((np.full(len(vectors), index), vectors))
    for found in by_subset.values():
        owner, crops = map(np.concatenate, zip(*found, strict=True))
        for start in range(0, len(crops), BLOCK):
            rows, columns = (crops[start : start + BLOCK] @ crops[start:].T >= similarity).nonzero()
            yield owner[start + rows], owner[start + columns]


def check_leaks(samples: list[Sample]) -> Iterator[Finding]:
    """Held-out images whose group reaches into an earlier split."""
    first: dict[int | None, Sample] = {}
    for sample in sorted(samples, key=lambda one: split_order(one.split)):
        other = first.setdefault(sample.group, sample)
        if other.split != sample.split and sample.labels is not None:
            yield Finding.about(sample, "leak", f"In one group with {other.path}.")
