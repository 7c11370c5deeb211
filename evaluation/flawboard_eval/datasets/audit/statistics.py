"""What each split holds, as LUSITANOv2 describes its own, and whether the splits are alike."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.audit.inspection import Inspection
from flawboard_eval.datasets.label_geometry import border_distance
from flawboard_eval.datasets.model import Instance, Sample, Subset
from flawboard_eval.datasets.size_bands import SizeBand

GRID = 32  # Cells along each side of the heat map.
COVERAGE_EDGES = (0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1)
TINY_SHARE = 0.005  # Of its image, below which a box is tiny.
MOST_DEFECTS = 10  # The last bar counts the images with this many or more.

type Item = tuple[Sample, list[Instance], Inspection]


class ClassCount(msgspec.Struct, frozen=True):
    subset: str
    name: str
    images: int
    defects: int


class Coverage(msgspec.Struct, frozen=True):
    """A histogram of the share of an image that lies inside boxes."""

    edges: list[float]
    images: list[int]


class DefectShares(msgspec.Struct, frozen=True):
    """Shares of a split's boxes. Each is None where it has no box."""

    small: float | None
    tiny_in_frame: float | None
    overlapping: float | None
    border: float | None
    proximal: float | None  # Within one pixel of the border.


class SplitFigures(msgspec.Struct, frozen=True):
    images: int
    defective: int
    defect_free: int
    unlabelled: int
    defects: int
    classes: list[ClassCount]
    defects_per_image: list[int]  # How many images have 0, 1, … defects.
    heat_map: list[list[int]]  # (GRID, GRID) boxes on each cell.
    aspect: float  # The median of the images' width ÷ height.
    coverage: Coverage
    shares: DefectShares


class SplitComparison(msgspec.Struct, frozen=True):
    """A two-sample Kolmogorov-Smirnov test. A small p says that the splits differ."""

    splits: list[str]  # Two names.
    measure: str
    d: float
    p: float


@dataclass(frozen=True)
class SplitStatistics:
    figures: SplitFigures
    measures: dict[str, NDArray[np.float64]]  # What splits are compared on.


def describe(items: list[Item], subsets: list[Subset]) -> SplitStatistics:
    labelled = [(sample, instances) for sample, instances, _ in items if sample.labels is not None]
    defective = sum(bool(sample.labels and sample.labels.defective) for sample, _ in labelled)
    defect_counts = [min(len(instances), MOST_DEFECTS) for _, instances in labelled]
    by_image = [_boxes_with_area(instances) for _, instances in labelled]
    sizes = np.array([(sample.width, sample.height) for sample, _ in labelled]).reshape(-1, 2)
    coverage = [_covered(boxes, *size) for boxes, size in zip(by_image, sizes, strict=True) if len(boxes)]
    boxes = np.concatenate([np.zeros((0, 4)), *by_image])
    width, height = np.repeat(sizes, list(map(len, by_image)), axis=0).T
    area = boxes[:, 2] * boxes[:, 3]
    distance = border_distance(boxes, width, height)
    shares = DefectShares(
        small=_share(area < SizeBand.SMALL.area_range[1]),
        tiny_in_frame=_share(area < TINY_SHARE * width * height),
        overlapping=_share(np.concatenate([np.zeros(0, bool), *map(_overlapping, by_image)])),
        border=_share(distance <= 0),
        proximal=_share(distance <= 1),
    )
    figures = SplitFigures(
        images=len(items),
        defective=defective,
        defect_free=len(labelled) - defective,
        unlabelled=len(items) - len(labelled),
        defects=sum(len(instances) for _, instances in labelled),
        classes=_class_counts(labelled, subsets),
        defects_per_image=np.bincount(defect_counts, minlength=MOST_DEFECTS + 1).tolist(),
        heat_map=_heat_map(boxes / np.stack([width, height, width, height], axis=1)),
        aspect=float(np.median(sizes[:, 0] / sizes[:, 1])) if len(sizes) else 1.0,
        coverage=Coverage(list(COVERAGE_EDGES), np.histogram(coverage, COVERAGE_EDGES)[0].tolist()),
        shares=shares,
    )
    measures = {
        "box_area": area,
        "relative_area": area / (width * height),
        "aspect_ratio": boxes[:, 2] / boxes[:, 3],
        "brightness": np.array([inspection.brightness for _, _, inspection in items]),
        "contrast": np.array([inspection.contrast for _, _, inspection in items]),
    }
    return SplitStatistics(figures, measures)


def _boxes_with_area(instances: list[Instance]) -> NDArray[np.float64]:
    boxes = np.array([instance.box for instance in instances]).reshape(-1, 4)
    return boxes[(boxes[:, 2:] > 0).all(axis=1)]


def _share(holds: NDArray[np.bool_]) -> float | None:
    return float(holds.mean()) if len(holds) else None


def _class_counts(labelled: list[tuple[Sample, list[Instance]]], subsets: list[Subset]) -> list[ClassCount]:
    images: Counter[tuple[str, int]] = Counter()
    defects: Counter[tuple[str, int]] = Counter()
    for sample, instances in labelled:
        categories = sample.labels.categories if sample.labels else set()
        images.update((sample.subset, category) for category in categories)
        defects.update((sample.subset, instance.category) for instance in instances)
    return [
        ClassCount(subset.name, category.name, images[subset.name, index], defects[subset.name, index])
        for subset in subsets
        for index, category in enumerate(subset.classes)
    ]


def _overlapping(boxes: NDArray[np.float64]) -> NDArray[np.bool_]:
    near = boxes[:, :2]
    far = boxes[:, :2] + boxes[:, 2:]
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


def _painted(columns: NDArray[np.int64], rows: NDArray[np.int64], across: int, down: int) -> NDArray[np.int32]:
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


def compare(splits: dict[str, SplitStatistics]) -> list[SplitComparison]:
    """Each pair of splits, on each measure that both have."""
    from scipy.stats import ks_2samp  # Slow to import.

    comparisons = []
    for first, second in combinations(splits, 2):
        for measure, values in splits[first].measures.items():
            other_values = splits[second].measures[measure]
            if len(values) and len(other_values):
                test = ks_2samp(values, other_values)
                comparisons.append(SplitComparison([first, second], measure, float(test.statistic), float(test.pvalue)))
    return comparisons
