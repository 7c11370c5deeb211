"""What a set-up shows in its sound frames too: a selvedge, the background beyond it, and a camera's fixed lines.

The paper has nothing of the kind. `calibration` learns these, and the detector then passes over them.
"""

from dataclasses import dataclass

import numpy as np

from flawboard_workers.baselines.texture.outliers import LEAST_MEAN_RESIDUAL
from flawboard_workers.baselines.texture.profiles import Values, slide

STEP_LINES = 5  # A step is the difference between the means of this many lines on either side.
SHARP = 12  # In median steps. For Gaussian noise that is eight standard deviations.


@dataclass(frozen=True)
class Edge:
    """One side of the frame. Both lengths are in lines."""

    background: int = 0  # How far in the cloth may begin, where no blank margin shows it.
    selvedge: int = 0  # From where the cloth begins.

    def depth(self, sharpness: Values, has_margin: bool) -> int:
        """The lines to pass over, given the `sharpness` of each from this side inwards."""
        if has_margin:
            return self.selvedge
        start = cloth_start(sharpness[: self.background])
        return 0 if start is None else start + self.selvedge


@dataclass(frozen=True)
class Fixtures:
    """Those that run in one direction."""

    lines: int = 0  # Across a frame.
    edges: tuple[Edge, Edge] = (Edge(), Edge())  # At the first line and at the last.
    fixed_lines: tuple[float, ...] = ()  # Their middles, in pixels of the frame.

    @property
    def has_edges(self) -> bool:
        return self.edges != (Edge(), Edge())

    def cloth(self, means: Values, window: slice) -> slice:
        """`window` without the selvedges and the background. `means` are its lines'."""
        sharpness = sharpness_of(means)
        start = window.start + self.edges[0].depth(sharpness, has_margin=window.start > 0)
        stop = window.stop - self.edges[1].depth(sharpness[::-1], has_margin=window.stop < self.lines)
        return slice(start, stop) if start < stop else window


def sharpness_of(means: Values) -> Values:
    """How far the brightness steps at each line, as a multiple of the median step."""
    brightness = slide(means, 0, STEP_LINES - 1, 1).brightness
    steps = np.abs(brightness[STEP_LINES:] - brightness[:-STEP_LINES])
    if not len(steps):
        return np.zeros(len(means))
    return np.pad(steps / max(float(np.median(steps)), LEAST_MEAN_RESIDUAL), STEP_LINES)


def cloth_start(sharpness: Values) -> int | None:
    """The line of the sharpest step, if any is sharp."""
    return int(sharpness.argmax()) if sharpness.max(initial=0) > SHARP else None
