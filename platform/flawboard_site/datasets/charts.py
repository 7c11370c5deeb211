"""A version's statistics as the tables and charts of its page."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from PIL import Image

from flawboard_eval.datasets.audit.statistics import TINY_SHARE, SplitComparison, SplitFigures
from flawboard_eval.datasets.size_bands import SMALL_SIDE
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png
from flawboard_eval.reports.charts import Chart, Series, bars

SHARES = {  # Fields of `DefectShares`.
    "small": f"Small: under {SMALL_SIDE} × {SMALL_SIDE} pixels",
    "tiny_in_frame": f"Under {TINY_SHARE:.1%} of the image",
    "overlapping": "Overlapping another",
    "border": "Touching the border",
    "proximal": "Within one pixel of the border",
}
MEASURES = {
    "box_area": "Box area",
    "relative_area": "Relative area",
    "aspect_ratio": "Aspect ratio",
    "brightness": "Brightness",
    "contrast": "Contrast",
}
HEAT_COLOR = (99, 102, 241)


@dataclass(frozen=True)
class ClassCounts:
    name: str
    counts: list[int]  # For each split.


@dataclass(frozen=True)
class HeatMap:
    name: str
    aspect: float
    png: str  # In base 64.


@dataclass(frozen=True)
class LabelCharts:
    names: list[str]  # Of the splits.
    counted: Literal["defects", "images"]  # Images, where the labels do not locate defects.
    classes: list[ClassCounts]
    shares: list[tuple[str, list[float | None]]]
    charts: list[Chart]
    heat_maps: list[HeatMap]

    @cached_property
    def most(self) -> int:
        """The count that fills a bar."""
        return max([1, *(max(row.counts) for row in self.classes)])


def comparison_rows(comparisons: Sequence[SplitComparison]) -> list[tuple[list[str], list[SplitComparison | None]]]:
    """For each pair of splits, a cell for each of the measures."""
    by_pair: dict[tuple[str, ...], dict[str, SplitComparison]] = {}
    for comparison in comparisons:
        by_pair.setdefault(tuple(comparison.splits), {})[comparison.measure] = comparison
    return [(list(pair), list(map(by_measure.get, MEASURES))) for pair, by_measure in by_pair.items()]


def label_charts(splits: Mapping[str, SplitFigures]) -> LabelCharts | None:
    """Splits whose labels are unknown have no part in this."""
    labelled = {name: figures for name, figures in splits.items() if figures.defective or figures.defect_free}
    located = {name: figures for name, figures in labelled.items() if figures.defects}
    if not labelled:
        return None
    classes = []
    for in_each_split in zip(*(figures.classes for figures in labelled.values()), strict=True):
        first = in_each_split[0]
        counts = [count.defects if located else count.images for count in in_each_split]
        classes.append(ClassCounts(under(first.subset, first.name), counts))
    if not located:
        return LabelCharts(list(labelled), "images", classes, shares=[], charts=[], heat_maps=[])
    shares = []
    for key, label in SHARES.items():
        shares.append((label, [getattr(figures.shares, key) for figures in labelled.values()]))
    heat_maps = [HeatMap(name, figures.aspect, _heat_png(figures.heat_map)) for name, figures in located.items()]
    return LabelCharts(list(labelled), "defects", classes, shares, _histograms(located), heat_maps)


def _histograms(splits: Mapping[str, SplitFigures]) -> list[Chart]:
    per_image = []
    coverage = []
    for name, figures in splits.items():
        last = len(figures.defects_per_image) - 1
        per_image.append(_percentages(name, [*map(str, range(last)), f"{last}+"], figures.defects_per_image))
        upper_edges = [f"{100 * edge:g}" for edge in figures.coverage.edges[1:]]
        coverage.append(_percentages(name, upper_edges, figures.coverage.images))
    return [
        Chart("Defects per image", bars(tuple(per_image), "Defects", "% of images")),
        Chart("Coverage", bars(tuple(coverage), "% of the image inside boxes, up to", "% of defective images")),
    ]


def _percentages(name: str, labels: list[str], counts: list[int]) -> Series:
    total = sum(counts) or 1
    return Series(name, tuple(labels), tuple(100 * count / total for count in counts))


def _heat_png(counts: list[list[int]]) -> str:
    heat = np.array(counts) / (np.max(counts) or 1)
    pixels = np.stack([*(np.full_like(heat, level) for level in HEAT_COLOR), 255 * heat], axis=2)
    return base64.b64encode(as_png(Image.fromarray(pixels.astype(np.uint8)))).decode()
