"""Learn a set-up's fixtures from its defect-free frames, in which every outlier is a false alarm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from flawboard_eval.kernels import parallel_map
from flawboard_workers.baselines.texture.detector import Detector, Direction, find_candidates, find_cloth
from flawboard_workers.baselines.texture.fixtures import Edge, Fixtures, cloth_start, sharpness_of
from flawboard_workers.baselines.texture.profiles import Values

LEAST_FRAMES = 2  # What shows in one frame alone may be a defect without a label.
LEAST_SHARE = 0.1  # Of the frames, likewise.
BACKGROUND_SHARE, SELVEDGE_SHARE = 1 / 3, 1 / 16  # The most of a frame that each may take, on one side.
SPARE = 1.5  # The cloth wanders, so another frame may need more than any of these did.
SAME_PLACE = 2.5  # Pixels.
CHANCE = 0.05  # That noise passes for a selvedge.
WASTED_SHARE = 0.005  # Of a frame's lines, that are expected to be passed over because noise lined up there.

type Load = Callable[[], NDArray[np.uint8]]


@dataclass(frozen=True)
class Survey:
    """One frame, in one direction."""

    window: slice  # The lines of its cloth.
    sharpness: Values  # Of each of those.
    outliers: Values  # Their middles, in pixels of the frame.


type Learn = Callable[[Fixtures, Sequence[Survey]], Fixtures]


def calibrate(detector: Detector, frames: Sequence[Load], width: int, height: int) -> Detector:
    """The detector with the fixtures of these frames, which are all of that size. Each step uncovers the next."""
    detector = replace(detector, fixtures=(Fixtures(width), Fixtures(height)))
    for learn in (_with_backgrounds, _with_selvedges, _with_fixed_lines):
        detector = _after(learn, detector, frames)
    return detector


def _after(learn: Learn, detector: Detector, frames: Sequence[Load]) -> Detector:
    surveys = list(parallel_map(lambda load: _survey(load(), detector), frames))
    warp, weft = (learn(detector.fixtures[way], [frame[way] for frame in surveys]) for way in Direction)
    return replace(detector, fixtures=(warp, weft))


def _survey(pixels: NDArray[np.uint8], detector: Detector) -> list[Survey]:
    """By Direction."""
    cloth = find_cloth(pixels, detector)
    found = find_candidates(pixels, detector)
    surveys = []
    for way, window, means in zip(Direction, (cloth.columns, cloth.rows), (cloth.down, cloth.along), strict=True):
        boxes = found[way].above(detector.alphas[way]).boxes
        surveys.append(Survey(window, sharpness_of(means), boxes[:, way] + boxes[:, 2 + way] / 2))
    return surveys


def _with_backgrounds(fixtures: Fixtures, surveys: Sequence[Survey]) -> Fixtures:
    """A background ends in a sharp step, on a side that has no blank margin."""
    first = [survey.sharpness for survey in surveys if survey.window.start == 0]
    last = [survey.sharpness[::-1] for survey in surveys if survey.window.stop == fixtures.lines]
    edges = []
    for sides in (first, last):
        steps = [cloth_start(sharpness[: int(BACKGROUND_SHARE * fixtures.lines)]) for sharpness in sides]
        starts = [start for start in steps if start is not None]
        is_usual = len(starts) >= max(LEAST_FRAMES, LEAST_SHARE * len(surveys))
        edges.append(Edge(background=round(SPARE * max(starts)) if is_usual else 0))
    return replace(fixtures, edges=(edges[0], edges[1]))


def _with_selvedges(fixtures: Fixtures, surveys: Sequence[Survey]) -> Fixtures:
    """Only a frame in which the cloth ends can show a selvedge."""
    first = [survey.outliers - survey.window.start for survey in surveys if survey.window.start > 0]
    last = [survey.window.stop - survey.outliers for survey in surveys if survey.window.stop < fixtures.lines]
    edges = [
        replace(edge, selvedge=_selvedge(depths, fixtures.lines))
        for edge, depths in zip(fixtures.edges, (first, last), strict=True)
    ]
    return replace(fixtures, edges=(edges[0], edges[1]))


def _selvedge(depths: Sequence[Values], lines: int) -> int:
    """The depth from the cloth's edge within which each frame's outliers crowd the most, if that is beyond chance."""
    every = np.sort(np.concatenate([np.empty(0), *depths]))
    near = every[every < SELVEDGE_SHARE * lines]
    if not len(near):
        return 0
    chance = bdtrc(np.arange(len(near)), len(every), near / lines)  # That so many lie this close.
    depth = near[chance.argmin()]
    frames = sum((frame <= depth).any() for frame in depths)
    return round(SPARE * depth) if len(near) * chance.min() < CHANCE and frames >= LEAST_FRAMES else 0


def _with_fixed_lines(fixtures: Fixtures, surveys: Sequence[Survey]) -> Fixtures:
    """The places at which more frames have an outlier than chance explains."""
    places = np.sort(np.concatenate([np.empty(0), *(survey.outliers for survey in surveys)]))
    if not len(places):
        return fixtures
    frames = sum((np.abs(places[:, None] - survey.outliers) <= SAME_PLACE).any(axis=1) for survey in surveys)
    chance_in_one = min(1.0, 2 * SAME_PLACE * len(places) / len(surveys) / fixtures.lines)
    chance = bdtrc(frames - 2, len(surveys) - 1, chance_in_one)  # That so many other frames agree.
    wasted_share = len(places) * chance * 2 * SAME_PLACE / fixtures.lines
    fixed = places[(wasted_share < WASTED_SHARE) & (frames >= LEAST_FRAMES)]
    groups = np.split(fixed, np.flatnonzero(np.diff(fixed) > SAME_PLACE) + 1)
    return replace(fixtures, fixed_lines=tuple(float(np.median(group)) for group in groups if len(group)))
