"""Dynamic subspace feature extraction (DSFE): a frame becomes one brightness sequence per thread direction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel, read_only

type Values = NDArray[np.float64]


@dataclass(frozen=True)
class Profile:
    centres: Values  # (n,) the middle of each subspace, in pixels of the frame
    brightness: Values  # (n,) grey levels


def line_means(pixels: NDArray[np.uint8], rows: slice, columns: slice) -> tuple[Values, Values]:
    """The mean of HSV's V down each column and along each row of a window. `pixels` has 1, 3 or 4 channels."""
    height, _, channels = pixels.shape
    lines = read_only(np.ascontiguousarray(pixels).reshape(height, -1)[rows])
    down, along = _line_sums(lines, channels, columns.start, columns.stop)
    return down / len(along), along / len(down)


def slide(means: Values, first_line: int, subspace: int, step: int) -> Profile:
    """Average each line with the `subspace` lines after it. Subspaces that would cross the edge are dropped."""
    lines = subspace + 1
    starts = np.arange(0, len(means) - subspace, step)
    running = np.concatenate([[0], np.cumsum(means)])
    centres = np.asarray(first_line + starts + lines / 2, np.float64)
    return Profile(centres, (running[starts + lines] - running[starts]) / lines)


@kernel
def _line_sums(
    lines: NDArray[np.uint8], channels: int, left: int, right: int
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    width = right - left
    down, along = np.zeros(width, np.uint32), np.zeros(len(lines), np.uint32)
    value = np.empty(width, np.uint8)
    for row in range(len(lines)):
        line = lines[row, left * channels : right * channels]
        # A loop for each layout, because only a constant stride is compiled to vector instructions.
        if channels == 1:
            for column in range(width):
                value[column] = line[column]
        elif channels == 3:
            for column in range(width):
                value[column] = max(line[3 * column], line[3 * column + 1], line[3 * column + 2])
        else:
            for column in range(width):
                value[column] = max(line[4 * column], line[4 * column + 1], line[4 * column + 2])
        total = 0
        for column in range(width):
            down[column] += value[column]
            total += value[column]
        along[row] = total
    return down, along
