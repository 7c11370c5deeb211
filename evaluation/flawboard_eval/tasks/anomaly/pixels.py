"""Pixel metrics, exactly, without holding the maps.

The thresholds that matter are the scores of the defective pixels. A first pass gathers those; a second counts each
map's good pixels between and on them. Resamples use the same counts in coarser bins, kept for each image.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import paint, regions, runs_of
from flawboard_eval.datasets.model import IGNORE, Labels
from flawboard_eval.kernels import kernel
from flawboard_eval.scoring.evidence import Members, Values, Weights, ratio
from flawboard_eval.scoring.ranking import sweep
from flawboard_eval.tasks.anomaly.levels import place_among

QUANTILES = 256  # No bin holds more than this share of the defects' pixels or of their overlap, ties aside.
PRO_LIMITS = {"aupro30": 0.3, "aupro05": 0.05}


@dataclass(frozen=True)
class Regions:
    """One image's defective and ignored pixels, as runs along its rows."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    share: NDArray[np.float64]  # What one pixel is of its connected region; 0 where it is ignored.

    @classmethod
    def of(cls, labels: Labels, height: int, width: int) -> Regions:
        if not labels.instances and not (labels.pixels and any(labels.pixels.values)):
            return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
        painted = paint(labels, height, width)
        size = np.zeros((height, width), np.int32)
        size[painted == IGNORE] = -1
        for patch, top, left in regions((painted > 0) & (painted != IGNORE)):
            size[top : top + patch.shape[0], left : left + patch.shape[1]][patch] = patch.sum()
        ends, sizes = runs_of(size)
        stop, marked = ends.astype(np.int64), sizes != 0
        return cls(np.append(0, stop[:-1])[marked], stop[marked], (1 / sizes[marked]).clip(0))

    @property
    def any_defect(self) -> bool:
        return bool(self.share.any())

    def defective(self, values: NDArray[np.number]) -> tuple[NDArray[np.number], NDArray[np.float64]]:
        """The values on the defects, and each one's share of its region."""
        real = self.share > 0
        start, stop = self.start[real], self.stop[real]
        return _within(values, start, stop), np.repeat(self.share[real], stop - start)

    def good(self, values: NDArray[np.number]) -> NDArray[np.number]:
        return (
            _within(values, np.append(0, self.stop), np.append(self.start, len(values))) if len(self.start) else values
        )

    def not_good(self, values: NDArray[np.number]) -> NDArray[np.number]:
        return _within(values, self.start, self.stop)


def _within(values: NDArray[np.number], start: NDArray[np.int64], stop: NDArray[np.int64]) -> NDArray[np.number]:
    raw = np.frombuffer(values.data.toreadonly(), np.uint8)
    return _copy_runs(raw, start * values.itemsize, stop * values.itemsize).view(values.dtype)


@kernel
def _copy_runs(raw: NDArray[np.uint8], start: NDArray[np.int64], stop: NDArray[np.int64]) -> NDArray[np.uint8]:
    out, done = np.empty((stop - start).sum(), np.uint8), 0
    for run in range(len(start)):
        source, target = raw[start[run] : stop[run]], out[done:]
        for at in range(len(source)):
            target[at] = source[at]
        done += len(source)
    return out


@dataclass(frozen=True)
class DefectScores:
    """Distinct scores of defective pixels, rising, with how many pixels and how much region overlap each has."""

    values: NDArray[np.float64]
    pixels: NDArray[np.float64]
    overlap: NDArray[np.float64]

    @classmethod
    def of(
        cls, values: NDArray[np.number], pixels: NDArray[np.float64] | None, overlap: NDArray[np.float64]
    ) -> DefectScores:
        distinct, which = np.unique(values.astype(np.float64), return_inverse=True)
        counts = np.bincount(which, pixels, len(distinct)).astype(np.float64)
        return cls(distinct, counts, np.bincount(which, overlap, len(distinct)).astype(np.float64))

    @classmethod
    def joined(cls, parts: list[DefectScores]) -> DefectScores:
        columns = zip(*((part.values, part.pixels, part.overlap) for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls.of(*map(np.concatenate, columns))


class ExactCounts:
    """The pixels of some images by slot, as `place_among` numbers them."""

    def __init__(self, defects: DefectScores) -> None:
        self.defects = defects
        self.good = np.zeros(2 * len(defects.values) + 1, np.int64)

    def add(self, slots: NDArray[np.int64], amounts: NDArray[np.int64]) -> None:
        """One thread alone may call it."""
        self.good[slots] += amounts

    def by_falling_score(self) -> Values:
        counts = np.zeros((3, len(self.good), 1))
        counts[0, 1::2, 0], counts[2, 1::2, 0] = self.defects.pixels[::-1], self.defects.overlap[::-1]
        counts[1, :, 0] = self.good[::-1]
        return counts


class GatheredScores:
    """The defective pixels' scores of some images, while those are read."""

    def __init__(self) -> None:
        self.parts: list[DefectScores] = []

    def add(self, scores: DefectScores) -> None:
        self.parts.append(scores)
        unmerged = sum(len(part.values) for part in self.parts[1:])
        if unmerged > max(4 * len(self.parts[0].values), 1 << 18):
            self.parts = [DefectScores.joined(self.parts)]  # Narrow types repeat values, so memory stays level.

    def counts(self) -> ExactCounts:
        return ExactCounts(DefectScores.joined(self.parts))


@dataclass(frozen=True)
class PixelCounts:
    """The pixels of one cohort or slice exactly, and each of its images' by bin."""

    exact: ExactCounts
    bin_start: NDArray[np.int64]
    binned: NDArray[np.float32]  # (3, bins, images): defective, good, overlap
    # The exact counts of each slice that has defective pixels, by the bytes of its members. Bins would only come close.
    slices: Mapping[bytes, ExactCounts] = field(default_factory=dict)

    @classmethod
    def of(cls, exact: ExactCounts, images: int, slices: Mapping[bytes, ExactCounts]) -> PixelCounts:
        defects = exact.defects
        shares = np.linspace(0, 1, QUANTILES + 1)
        cuts = [np.searchsorted(np.cumsum(mass), shares * mass.sum()) for mass in (defects.pixels, defects.overlap)]
        marks = np.unique(np.concatenate(cuts).clip(0, len(defects.values) - 1))
        # A mark is a bin of its own, so a score that many pixels share is still an exact tie.
        bin_start = np.unique(np.concatenate([[0], 2 * marks + 1, 2 * marks + 2]))
        return cls(exact, bin_start, np.zeros((3, len(bin_start), images), np.float32), slices)

    def only(self, members: Members) -> PixelCounts | None:
        exact = self.slices.get(members.tobytes())
        return PixelCounts(exact, self.bin_start, self.binned[:, :, members]) if exact else None

    def count(
        self,
        image: int,
        good: tuple[NDArray[np.number], NDArray[np.int64]],
        defective: tuple[NDArray[np.number], Values],
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Bin one image's pixels. Returns its good pixels by slot, for `exact.add`."""
        slots, amounts = place_among(*good, self.exact.defects.values)
        below = np.append(0, np.cumsum(amounts))[np.searchsorted(slots, self.bin_start)]
        self.binned[1, :, image] = np.diff(below, append=amounts.sum())
        values, share = defective
        starts = self.bin_start[1:]
        marks, on = self.exact.defects.values[(starts - 1) // 2], starts % 2 == 1
        edges = np.where(on, marks, np.nextafter(marks, np.inf))
        bins = np.searchsorted(edges, values.astype(np.float64), side="right")
        self.binned[0, :, image] = np.bincount(bins, minlength=len(self.bin_start))
        self.binned[2, :, image] = np.bincount(bins, share, len(self.bin_start))
        return slots, amounts

    def by_falling_score(self, weights: Weights | None) -> Values:
        """(3, steps, draws): defective pixels, good pixels and overlap. Exact without weights."""
        if weights is None:
            return self.exact.by_falling_score()
        return self.binned[:, ::-1].astype(np.float64) @ weights.astype(np.float64)

    def tally(self, weights: Weights | None) -> dict[str, Values]:
        found, alarms, overlap = self.by_falling_score(weights)
        swept = sweep(found, alarms)
        figures = {"pixel_auroc": swept.auroc, "pixel_ap": swept.average_precision}
        for key, limit in PRO_LIMITS.items():
            reach = swept.negatives * limit
            figures[key] = ratio(_area_up_to(alarms, overlap, reach), reach * overlap.sum(axis=0))
        return figures


@kernel
def _area_up_to(alarms: Values, overlap: Values, reach: Values) -> Values:
    """Trapezoids under overlap against false alarms, the last one cut where the alarms come to `reach`."""
    area, left, height = np.zeros(len(reach)), np.zeros(len(reach)), np.zeros(len(reach))
    for step in range(len(alarms)):
        for draw in range(len(reach)):
            width = min(alarms[step, draw], reach[draw] - left[draw])
            if width > 0:
                area[draw] += width * (height[draw] + overlap[step, draw] * width / alarms[step, draw] / 2)
            left[draw] += alarms[step, draw]
            height[draw] += overlap[step, draw]
    return area
