"""What each split holds, as LUSITANOv2 describes its own, and whether the splits are alike."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.audit.inspection import Look
from flawboard_eval.datasets.model import Instance, Sample, Subset
from flawboard_eval.datasets.shapes import border_distance

GRID = 32  # Cells along each side of the heat map.
COVERAGE_EDGES = (0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1)
MOST_DEFECTS = 10  # The last bar counts the images with this many or more.

type Item = tuple[Sample, list[Instance], Look]


@dataclass(frozen=True)
class SplitStatistics:
    figures: dict[str, Any]  # Ready for JSON.
    measures: dict[str, NDArray[np.float64]]  # What splits are compared on.


def describe(items: list[Item], subsets: list[Subset]) -> SplitStatistics:
    labelled = [(sample, instances) for sample, instances, _ in items if sample.labels is not None]
    defective = sum(bool(sample.labels and sample.labels.defective) for sample, _ in labelled)
    boxes = [np.array([one.box for one in instances]).reshape(-1, 4) for _, instances in labelled]
    boxes = [its[(its[:, 2:] > 0).all(axis=1)] for its in boxes]  # Boxes without area have no geometry.
    box = np.concatenate([np.zeros((0, 4)), *boxes])
    sizes = np.array([(sample.width, sample.height) for sample, _ in labelled]).reshape(-1, 2)
    width, height = np.repeat(sizes, list(map(len, boxes)), axis=0).T
    area, distance = box[:, 2] * box[:, 3], border_distance(box, width, height)
    coverage = [_covered(its, *size) for its, size in zip(boxes, sizes, strict=True) if len(its)]
    shares = {
        "small": area < 32**2,
        "tiny_in_frame": area < 0.005 * width * height,
        "overlapping": np.concatenate([np.zeros(0, bool), *map(_overlapping, boxes)]),
        "border": distance <= 0,
        "proximal": distance <= 1,
    }
    figures = {
        "images": len(items),
        "defective": defective,
        "defect_free": len(labelled) - defective,
        "unlabelled": len(items) - len(labelled),
        "defects": sum(len(instances) for _, instances in labelled),
        "classes": _class_counts(labelled, subsets),
        "defects_per_image": np.bincount(
            [min(len(instances), MOST_DEFECTS) for _, instances in labelled], minlength=MOST_DEFECTS + 1
        ).tolist(),
        "heat_map": _heat_map(box / np.stack([width, height, width, height], axis=1)),
        "aspect": float(np.median(sizes[:, 0] / sizes[:, 1])) if len(sizes) else 1.0,
        "coverage": {"edges": COVERAGE_EDGES, "images": np.histogram(coverage, COVERAGE_EDGES)[0].tolist()},
        "shares": {name: float(holds.mean()) if len(box) else None for name, holds in shares.items()},
    }
    measures = {
        "box_area": area,
        "relative_area": area / (width * height),
        "aspect_ratio": box[:, 2] / box[:, 3],
        "brightness": np.array([look.brightness for _, _, look in items]),
        "contrast": np.array([look.contrast for _, _, look in items]),
    }
    return SplitStatistics(figures, measures)


def _class_counts(labelled: list[tuple[Sample, list[Instance]]], subsets: list[Subset]) -> list[dict[str, Any]]:
    defects = Counter((sample.subset, one.category) for sample, instances in labelled for one in instances)
    images = Counter((one.subset, index) for one, _ in labelled if one.labels for index in one.labels.categories)
    return [
        {
            "subset": subset.name,
            "name": one.name,
            "images": images[subset.name, at],
            "defects": defects[subset.name, at],
        }
        for subset in subsets
        for at, one in enumerate(subset.classes)
    ]


def _overlapping(boxes: NDArray[np.float64]) -> NDArray[np.bool_]:
    near, far = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    meets = [
        ((near[start : start + 256, None] < far) & (near < far[start : start + 256, None])).all(axis=2).sum(axis=1) > 1
        for start in range(0, len(boxes), 256)
    ]
    return np.concatenate([np.zeros(0, bool), *meets])


def _covered(boxes: NDArray[np.float64], width: int, height: int) -> float:
    """The share of the image that lies in any box: exact, on the grid of the boxes' own edges."""
    xs, ys = (
        np.stack([boxes[:, axis], boxes[:, axis] + boxes[:, axis + 2]]).clip(0, side)
        for axis, side in enumerate((width, height))
    )
    (across, columns), (down, rows) = (np.unique(edges, return_inverse=True) for edges in (xs, ys))
    inside = _painted(columns, rows, len(across), len(down)) > 0
    return min(1.0, float(np.diff(down) @ inside @ np.diff(across)) / (width * height))


def _painted(columns: NDArray[Any], rows: NDArray[Any], across: int, down: int) -> NDArray[np.int32]:
    """How many boxes lie on each cell, given each box's first and last grid line both ways."""
    steps = np.zeros((down, across), np.int32)
    for row, column, sign in ((0, 0, 1), (0, 1, -1), (1, 0, -1), (1, 1, 1)):
        np.add.at(steps, (rows[row], columns[column]), sign)
    return steps.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)[:-1, :-1]


def _heat_map(fractions: NDArray[np.float64]) -> list[list[int]]:
    near = np.floor(fractions[:, :2] * GRID).clip(0, GRID - 1)
    far = np.maximum(np.ceil((fractions[:, :2] + fractions[:, 2:]) * GRID).clip(0, GRID), near + 1)
    lines = np.stack([near, far]).astype(np.int64)
    return list(_painted(lines[..., 0], lines[..., 1], GRID + 1, GRID + 1).tolist())


def compare(splits: dict[str, SplitStatistics]) -> list[dict[str, Any]]:
    """Two-sample Kolmogorov-Smirnov tests between each pair of splits. A small p says that they differ."""
    from scipy.stats import ks_2samp  # Slow to import.

    rows = []
    for (first, ours), (second, theirs) in combinations(splits.items(), 2):
        for measure, values in ours.measures.items():
            if len(values) and len(theirs.measures[measure]):
                test = ks_2samp(values, theirs.measures[measure])
                rows.append(
                    {"splits": [first, second], "measure": measure, "d": float(test.statistic), "p": float(test.pvalue)}
                )
    return rows
