"""Finding the cloth in a frame that has blank margins."""

import numpy as np
from numpy.typing import NDArray

SAMPLES = 32  # Pixels looked at along each line.
FLAT = 3  # Grey levels that a blank line may span, which allows for compression.
RAGGED = 0.1  # While this share of a line has the margin's level, the cloth's uneven edge still crosses it.
FRINGE = 8  # Lines after that into which blur and JPEG's blocks still carry the margin.
LEAST_CLOTH = 32  # With fewer lines left, the flat part is the product and what remains is a mark on it.


def cloth_window(pixels: NDArray[np.uint8]) -> tuple[slice, slice]:
    """The rows and columns of a (height, width, channels) frame that lie inside its blank margins."""
    rows, columns = slice(0, pixels.shape[0]), slice(0, pixels.shape[1])
    for _ in range(2):  # A margin of another shade at a line's ends hides that the line is blank, until it is cut.
        rows = _cloth_lines(pixels[:, columns])
        columns = _cloth_lines(pixels[rows].swapaxes(0, 1))
    return rows, columns


def _cloth_lines(lines: NDArray[np.uint8]) -> slice:
    sampled = lines[:, :: max(1, lines.shape[1] // SAMPLES)]
    start, stop = _margin(sampled), len(lines) - _margin(sampled[::-1])
    return slice(start, stop) if stop - start >= LEAST_CLOTH else slice(0, len(lines))


def _margin(lines: NDArray[np.uint8]) -> int:
    outermost = lines[0].max(axis=1)
    if np.ptp(outermost) > FLAT:
        return 0
    departures = np.abs(lines.max(axis=2) - np.median(outermost))
    cloth_share = (departures > FLAT).mean(axis=1)
    if not cloth_share.any():
        return 0
    first = int((cloth_share > (1 - RAGGED) * cloth_share.max()).argmax())  # Other margins may cross every line.
    beyond = departures[first : first + LEAST_CLOTH, departures[first] > FLAT]
    # Smooth cloth is flat too, but it drifts away with the light where a margin ends in a step.
    return first + FRINGE if np.median(beyond) > 2 * FLAT else 0
