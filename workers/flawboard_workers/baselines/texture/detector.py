"""The stages in order: from a frame to candidates, which do not depend on α, and from those to streaks."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from flawboard_workers.baselines.texture.confidence import DispersionCurve, dispersion, outlier_index
from flawboard_workers.baselines.texture.light import relit
from flawboard_workers.baselines.texture.lowess import trend
from flawboard_workers.baselines.texture.margins import cloth_window
from flawboard_workers.baselines.texture.outliers import extents, in_mean_residuals, suppress_nearby
from flawboard_workers.baselines.texture.profiles import Values, line_means, slide

FEWEST_SUBSPACES = 8  # In a shorter profile there is no usual for anything to depart from.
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


@dataclass(frozen=True)
class Streaks:
    """One direction's detections, most confident first."""

    boxes: Values  # (n, 4) x, y, width, height in pixels
    scores: Values  # (n,) from 0 to 1


def detect(pixels: NDArray[np.uint8], detector: Detector) -> list[Streaks]:
    """The streaks, by Direction, in a grey, grey and alpha, RGB or RGBA frame."""
    found = find_candidates(pixels, detector)
    return [_streaks(candidates, alpha, detector) for candidates, alpha in zip(found, detector.alphas, strict=True)]


def find_candidates(pixels: NDArray[np.uint8], detector: Detector) -> list[Candidates]:
    """By Direction."""
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] == 2:
        pixels = pixels[:, :, :1]
    rows, columns = cloth_window(pixels[:, :, :3])
    down, along = line_means(pixels, rows, columns)
    weft = _upright_candidates(along, rows.start, columns, detector)
    turned = Candidates(weft.boxes[:, [1, 0, 3, 2]], weft.strengths, weft.variance)
    return [_upright_candidates(down, columns.start, rows, detector), turned]


def _upright_candidates(means: Values, first_line: int, length: slice, detector: Detector) -> Candidates:
    subspace, step = (detector.subspace, detector.step) if detector.dsfe else (0, 1)
    inner = means[detector.border : max(len(means) - detector.border, 0)]
    profile = slide(inner, first_line + detector.border, subspace, step)
    if len(profile.centres) < FEWEST_SUBSPACES:
        return Candidates(np.empty((0, 4)), np.empty(0), 0)
    residuals = _residuals(profile.brightness, step, detector)
    sizes = np.abs(residuals)
    peaks = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > LEAST_ALPHA)]
    edges = extents(residuals, peaks)
    if detector.nnms:
        kept = suppress_nearby(peaks, edges, len(residuals), (detector.subspace + 1) // step)
        peaks, edges = peaks[kept], edges[kept]
    left, right = (profile.centres[0] + edges * step).T
    boxes = np.empty((len(peaks), 4))
    boxes[:, 0], boxes[:, 1], boxes[:, 2], boxes[:, 3] = left, length.start, right - left, length.stop - length.start
    return Candidates(boxes, sizes[peaks], dispersion(residuals))


def _residuals(brightness: Values, step: int, detector: Detector) -> Values:
    if detector.lfoa:
        brightness = relit(brightness)
    neighbours = max(int(detector.frac * len(brightness)), detector.least_span // step)
    usual = trend(brightness, neighbours) if detector.lowess else brightness.mean()
    return in_mean_residuals(brightness - usual)


def _streaks(candidates: Candidates, alpha: float, detector: Detector) -> Streaks:
    outlying = candidates.strengths > alpha
    boxes, strengths = candidates.boxes[outlying], candidates.strengths[outlying]
    if not detector.outlier_index:
        return Streaks(boxes, np.ones(len(boxes)))
    return Streaks(boxes, outlier_index(strengths, candidates.variance, alpha, detector.curve))
