"""Maps and masks at another size. The grid covers the whole image, and each value lies at its cell's centre."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.geometry import Pixels
from flawboard_eval.io.images import Size


def fits_within(shape: tuple[int, ...], size: Size) -> bool:
    return shape[0] <= size[0] and shape[1] <= size[1]


def bilinear(values: Pixels, size: Size) -> Pixels:
    """In 32-bit floats, unless the values have that size already. A value that is too large becomes infinite."""
    if values.shape == size:
        return values
    with np.errstate(over="ignore"):
        picture = Image.fromarray(values.astype(np.float32))
    return np.asarray(picture.resize(size[::-1], Image.Resampling.BILINEAR))


def nearest(values: Pixels, size: Size) -> Pixels:
    if values.shape == size:
        return values
    return values.take(_cells(values.shape[1], size[1]), axis=1).take(_cells(values.shape[0], size[0]), axis=0)


def _cells(count: int, pixels: int) -> NDArray[np.int64]:
    """The cell that each pixel's centre lies in."""
    return (2 * np.arange(pixels) + 1) * count // (2 * pixels)
