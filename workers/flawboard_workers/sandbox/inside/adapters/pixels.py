"""Arrays of pixels: their depth, and resampling them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .description import Resize, Span
from .network import Array

type Floats = NDArray[np.float32]
type Positions = NDArray[np.float64]  # Along one axis, with the first pixel's centre at 0.

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def planes_of(image: Array) -> Array:
    """(1 or 3, height, width), without alpha."""
    planes = np.atleast_3d(image).transpose(2, 0, 1)
    return planes[: 3 if len(planes) >= 3 else 1]


def whole_range(image: Array) -> Span:
    if image.dtype.kind in "ui":
        limits = np.iinfo(image.dtype)
        return limits.min, limits.max
    return 0, 1


def brightness(values: Floats, levels: Span) -> Floats:
    """From 0 for black to 1 for white."""
    black, white = levels
    return np.asarray(((values - black) / (white - black)).clip(0, 1), np.float32)


def in_grey(planes: Floats) -> Floats:
    return planes if len(planes) == 1 else np.tensordot(LUMA, planes, 1)[None].astype(np.float32)


def resized(planes: Array, width: int, height: int, method: Resize) -> Floats:
    if planes.dtype.kind == "f":
        planes = np.nan_to_num(planes, posinf=0, neginf=0)  # Range cameras write NaN where they measured nothing.
    if planes.shape[1:] == (height, width):
        return planes.astype(np.float32, order="C")
    if method is Resize.LINEAR:
        values = sampled(planes, centres(planes.shape[1], height), centres(planes.shape[2], width))
        return np.floor(values + 0.5) if planes.dtype == np.uint8 else values  # OpenCV keeps bytes as bytes.
    in_bytes = planes.dtype == np.uint8 and method is Resize.ANTIALIAS
    pictures = map(Image.fromarray, planes if in_bytes else planes.astype(np.float32))
    return np.array([np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in pictures], "f4")


def centres(length: int, count: int) -> Positions:
    """Of `count` equal parts of an axis."""
    return (np.arange(count, dtype=np.float64) + 0.5) * (length / count) - 0.5


def sampled(values: Array, rows: Positions, columns: Positions) -> Floats:
    """Bilinear, over the last two axes. Rows are the cheaper to pick, so columns are picked while there are few."""
    if len(rows) < values.shape[-2]:
        return _along(_along(values, rows, -2), columns, -1)
    return _along(_along(values, columns, -1), rows, -2)


def nearest(values: Array, rows: Positions, columns: Positions) -> Array:
    row_indices, column_indices = (np.floor(positions + 0.5).astype(np.intp) for positions in (rows, columns))
    return values.take(column_indices, -1, mode="clip").take(row_indices, -2, mode="clip")


def _along(values: Array, positions: Positions, axis: int) -> Floats:
    last = values.shape[axis] - 1
    inside = positions.clip(0, last)
    before = inside.astype(np.intp)
    after = np.minimum(before + 1, last)
    weights = (inside - before).astype(np.float32)
    start, mixed = (_picked(values, indices, axis) for indices in (before, after))
    mixed -= start
    mixed *= weights[:, None] if axis == -2 else weights
    mixed += start
    return mixed


def _picked(values: Array, indices: NDArray[np.intp], axis: int) -> Floats:
    """Not by `take`, which would first copy all of an image whose channels are interleaved."""
    picked = values[..., indices, :] if axis == -2 else values[..., indices]
    return picked.astype(np.float32, order="C", copy=False)
