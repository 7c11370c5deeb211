"""The stages in order: from a frame to candidates, which do not depend on α, and from those to streaks."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from flawboard_workers.baselines.texture.confidence import DispersionCurve, dispersion, outlier_index
from flawboard_workers.baselines.texture.fixtures import Fixtures
from flawboard_workers.baselines.texture.light import relit
from flawboard_workers.baselines.texture.lowess import trend
from flawboard_workers.baselines.texture.margins import cloth_window
from flawboard_workers.baselines.texture.outliers import extents, in_mean_residuals, suppress_nearby
from flawboard_workers.baselines.texture.profiles import Values, line_means, slide

FEWEST_SUBSPACES = 8  # In a shorter profile there is no usual for anything to depart from.
FIXED_LINE_REACH = 2  # Pixels, beyond the subspace over which a line is spread.
LEAST_ALPHA = 1.0  # A residual below the mean is no outlier.


class Direction(IntEnum):
    WARP = 0  # Streaks that run from top to bottom.
    WEFT = 1  # From side to side.


@dataclass(frozen=True)
class Detector:
    """Its fields are explained in flawboard_eval.recipes.texture."""

    subspace: int = 4
    step: int = 1
    frac: float = 0.05
    least_span: int = 54
    border: int = 0
    alphas: tuple[float, float] = (4.0, 4.0)  # By Direction.
    curve: DispersionCurve = DispersionCurve()  # noqa: RUF009 (it is frozen)
    fixtures: tuple[Fixtures, Fixtures] = (Fixtures(), Fixtures())  # By Direction.
    dsfe: bool = True
    lfoa: bool = True
    lowess: bool = True
    nnms: bool = True
    outlier_index: bool = True


@dataclass(frozen=True)
class Candidates:
    """One direction's outliers at the least α, strongest first."""

    boxes: Values  # (n, 4) x, y, width, height in pixels
    strengths: Values  # (n,) the α up to which each is an outlier
    variance: float  # Of the whole profile's scaled residuals.
    features: Values  # (n, 3) as `appearance` describes them

    def above(self, alpha: float) -> Candidates:
        outlying = self.strengths > alpha
        return Candidates(self.boxes[outlying], self.strengths[outlying], self.variance, self.features[outlying])


@dataclass(frozen=True)
class Cloth:
    """A window of a frame."""

    rows: slice
    columns: slice
    down: Values  # The mean of each column.
    along: Values  # Of each row.


@dataclass(frozen=True)
class Streaks:
    """One direction's detections, most confident first."""

    boxes: Values  # (n, 4) x, y, width, height in pixels
    scores: Values  # (n,) from 0 to 1
    features: Values  # (n, 3)


def detect(pixels: NDArray[np.uint8], detector: Detector) -> list[Streaks]:
    """The streaks, by Direction, in a grey, grey and alpha, RGB or RGBA frame."""
    found = find_candidates(pixels, detector)
    return [_streaks(candidates, alpha, detector) for candidates, alpha in zip(found, detector.alphas, strict=True)]


def find_candidates(pixels: NDArray[np.uint8], detector: Detector) -> list[Candidates]:
    """By Direction."""
    warp_fixtures, weft_fixtures = _fixtures_for(pixels, detector)
    cloth = find_cloth(pixels, detector)
    warp = _upright_candidates(cloth.down, cloth.columns.start, cloth.rows, detector, warp_fixtures)
    weft = _upright_candidates(cloth.along, cloth.rows.start, cloth.columns, detector, weft_fixtures)
    return [warp, replace(weft, boxes=weft.boxes[:, [1, 0, 3, 2]])]


def find_cloth(pixels: NDArray[np.uint8], detector: Detector) -> Cloth:
    """What lies inside the frame's blank margins, its background and the selvedges."""
    pixels = _channels(pixels)
    rows, columns = cloth_window(pixels[:, :, :3])
    down, along = line_means(pixels, rows, columns)
    warp, weft = _fixtures_for(pixels, detector)
    if warp.has_edges or weft.has_edges:
        rows, columns = weft.cloth(along, rows), warp.cloth(down, columns)
        down, along = line_means(pixels, rows, columns)
    return Cloth(rows, columns, down, along)


def _fixtures_for(pixels: NDArray[np.uint8], detector: Detector) -> tuple[Fixtures, Fixtures]:
    """A frame of another size is from another set-up."""
    warp, weft = detector.fixtures
    return detector.fixtures if pixels.shape[:2] == (weft.lines, warp.lines) else (Fixtures(), Fixtures())


def _channels(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(height, width, 1, 3 or 4)"""
    pixels = np.atleast_3d(pixels)
    return pixels[:, :, :1] if pixels.shape[2] == 2 else pixels


def _upright_candidates(
    means: Values, first_line: int, length: slice, detector: Detector, fixtures: Fixtures
) -> Candidates:
    subspace, step = (detector.subspace, detector.step) if detector.dsfe else (0, 1)
    inner = means[detector.border : max(len(means) - detector.border, 0)]
    profile = slide(inner, first_line + detector.border, subspace, step)
    if len(profile.centres) < FEWEST_SUBSPACES:
        return Candidates(np.empty((0, 4)), np.empty(0), 0, np.empty((0, 3)))
    residuals = _residuals(profile.brightness, step, detector)
    for middle in fixtures.fixed_lines:
        residuals[np.abs(profile.centres - middle) <= subspace + FIXED_LINE_REACH] = 0
    sizes = np.abs(residuals)
    peaks = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > LEAST_ALPHA)]
    edges = extents(residuals, peaks)
    if detector.nnms:
        kept = suppress_nearby(peaks, edges, len(residuals), (detector.subspace + 1) // step)
        peaks, edges = peaks[kept], edges[kept]
    left, right = (profile.centres[0] + edges * step).T
    boxes = np.empty((len(peaks), 4))
    boxes[:, 0], boxes[:, 1], boxes[:, 2], boxes[:, 3] = left, length.start, right - left, length.stop - length.start
    features = np.column_stack([np.sign(residuals[peaks]), np.log(sizes[peaks]), np.log1p(right - left)])
    return Candidates(boxes, sizes[peaks], dispersion(residuals), features)


def _residuals(brightness: Values, step: int, detector: Detector) -> Values:
    if detector.lfoa:
        brightness = relit(brightness)
    neighbours = max(int(detector.frac * len(brightness)), detector.least_span // step)
    usual = trend(brightness, neighbours) if detector.lowess else brightness.mean()
    return in_mean_residuals(brightness - usual)


def _streaks(candidates: Candidates, alpha: float, detector: Detector) -> Streaks:
    outliers = candidates.above(alpha)
    if not detector.outlier_index:
        return Streaks(outliers.boxes, np.ones(len(outliers.boxes)), outliers.features)
    scores = outlier_index(outliers.strengths, outliers.variance, alpha, detector.curve)
    return Streaks(outliers.boxes, scores, outliers.features)
