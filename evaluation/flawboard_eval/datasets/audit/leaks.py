"""Leak groups, by VISION's method: images that share bytes, a unit's serial number, or a look-alike defect."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from flawboard_eval.datasets.audit.inspection import Inspection
from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import Sample, split_order

BLOCK = 1024  # Crops compared with the rest at a time.
SIBLINGS = 16  # Beyond so many, the look-alikes of a defect are taken for strangers.
STANDS_OUT = 0.45  # Two crops link only at this share of the distance to their strangers, or less.
NEAR_COPY = 0.97  # However many there are of these, they link.

type Links = tuple[NDArray[np.int64], NDArray[np.int64]]


def leak_groups(
    samples: list[Sample],
    inspections: Mapping[str, Inspection],
    serial: str,
    similarity: float,
    shared: Sequence[str] = (),
) -> list[int]:
    """A number for each sample: the connected components of the links. Defect-free images never link by looks.

    `shared` names columns of the metadata. Images with the same value in one of them are linked, in whatever subset.
    """
    first: dict[tuple[str, ...], int] = {}
    first_with_value: dict[tuple[str, str], int] = {}
    pattern = re.compile(serial)
    partners = []
    for index, sample in enumerate(samples):
        partners.append((index, first.setdefault((inspections[sample.path].sha256,), index)))
        if serial and (match := pattern.search(sample.name.rpartition("/")[2])):
            unit = (sample.subset, *(group or "" for group in match.groups() or (match[0],)))
            partners.append((index, first.setdefault(unit, index)))
        for column in shared:
            if column in sample.metadata:
                partners.append((index, first_with_value.setdefault((column, sample.metadata[column]), index)))
    left, right = np.array(partners).T
    groups = _joined(np.arange(len(samples)), (left, right))
    for links in _look_alikes(samples, inspections, similarity):
        groups = _joined(groups, links)
    return list(groups.tolist())


def _joined(groups: NDArray[np.int64], links: Links) -> NDArray[np.int64]:
    left = groups[links[0]]
    right = groups[links[1]]
    graph = coo_array((np.ones(len(left), bool), (left, right)), shape=(len(groups), len(groups)))
    return connected_components(graph, directed=False)[1].astype(np.int64)[groups]


def _look_alikes(samples: list[Sample], inspections: Mapping[str, Inspection], similarity: float) -> Iterator[Links]:
    """Two images are as similar as their most similar defects."""
    by_subset = defaultdict(list)
    for index, sample in enumerate(samples):
        if (vectors := inspections[sample.path].vectors) is not None and similarity <= 1:
            by_subset[sample.subset].append((np.full(len(vectors), index), vectors))
    for found in by_subset.values():
        owner, crops = map(np.concatenate, zip(*found, strict=True))
        needed = np.maximum(similarity, np.minimum(1 - STANDS_OUT * (1 - _usual_likeness(crops)), NEAR_COPY))
        for start in range(0, len(crops), BLOCK):
            likeness = crops[start : start + BLOCK] @ crops[start:].T
            rows, columns = (likeness >= needed[start : start + BLOCK, None]).nonzero()
            both = likeness[rows, columns] >= needed[start + columns]
            yield owner[start + rows[both]], owner[start + columns[both]]


def _usual_likeness(crops: NDArray[np.float32]) -> NDArray[np.float32]:
    """How like each crop its nearest strangers are, judged on an even sample of them.

    Plain spots and streaks resemble many others. Without this they would chain a large dataset into one group.
    """
    step = min(4, len(crops) // 2048 + 1)
    others = crops[::step]
    nth = max(SIBLINGS // step, 1)
    if len(others) <= 2 * nth:
        return np.zeros(len(crops), np.float32)
    blocks = (crops[start : start + BLOCK] @ others.T for start in range(0, len(crops), BLOCK))
    return np.concatenate([np.partition(likeness, -nth, axis=1)[:, -nth] for likeness in blocks])


def check_leaks(samples: list[Sample]) -> Iterator[Finding]:
    """Held-out images whose group reaches into an earlier split."""
    first: dict[int | None, Sample] = {}
    for sample in sorted(samples, key=lambda sample: split_order(sample.split)):
        other = first.setdefault(sample.group, sample)
        if other.split != sample.split and sample.labels is not None:
            yield Finding.about(sample, "leak", f"In one group with {other.path}.")
