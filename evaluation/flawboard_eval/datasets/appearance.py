"""Telling a photograph from a mask or a label map by its pixels alone."""

from enum import Enum
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

from flawboard_eval.datasets.label_geometry import runs_of
from flawboard_eval.io.images import packed_colors

JPEG_MAGIC = b"\xff\xd8"
SAMPLED_PIXELS = 1 << 16
MOST_PIXELS = 1 << 20  # A larger picture is thinned to about this many.
FLAT_SHARE = 0.5  # Of the pixels of a label picture, at least so many equal their neighbours.
SOLID_SHARE = 0.3  # Likewise of those that are not background.
FEW_COLORS = 32
CONTRAST = 40  # Levels between colours that were chosen to be told apart.
RIPPLE = 8  # Levels by which compression moves a flat colour.
BUSY_SHARE = 0.6  # In a sharp photo, more pixels than this differ from the one before.
SHADED_SHARE = 0.1  # Likewise in a smooth one.
HALO = 16  # Pixels from an edge within which JPEG leaves stronger ripples.


class Appearance(Enum):
    PHOTO = "photo"  # It has the grain or the shading of a real scene.
    PLAIN = "plain"  # Nearly one colour.
    BLANK = "blank"  # Nearly black, as an empty mask is, and an unlit frame too.
    MASK = "mask"  # A few flat colours on black.
    FLAT = "flat"  # A few flat colours on another, as in a label map or a drawing.

    @property
    def shows_labels(self) -> bool:
        return self in (Appearance.MASK, Appearance.FLAT)


def thinned(image: Image.Image, pixels: int = SAMPLED_PIXELS) -> Image.Image:
    """About so many of its pixels. Picking them keeps their spread, which averaging them would shrink."""
    step = max(1, round((image.width * image.height / pixels) ** 0.5))
    return image.resize((-(-image.width // step), -(-image.height // step)), Image.Resampling.NEAREST)


def grey_levels(image: Image.Image) -> ImageStat.Stat:
    """Their mean is a photo's brightness, and their standard deviation its contrast."""
    return ImageStat.Stat(thinned(image).convert("L"))


def appearance_of(image: Image.Image, raw: bytes) -> Appearance:
    """`image` is L or RGB, and `raw` is its file."""
    if _flat(_packed(_pixels(image, SAMPLED_PIXELS // 16))).mean() < FLAT_SHARE / 2:
        return Appearance.PHOTO
    pixels = _pixels(image, MOST_PIXELS)
    packed = _packed(pixels)
    ends, values = runs_of(packed)
    colors, runs = np.unique(values, return_inverse=True)
    commonest = np.bincount(runs, np.diff(ends, prepend=0)).argmax()
    background = pixels.reshape(packed.size, -1)[ends[np.argmax(runs == commonest)] - 1].astype(np.int16)
    if 1 < len(colors) <= FEW_COLORS and not raw.startswith(JPEG_MAGIC):
        flat = _flat(packed)
        if flat.mean() < FLAT_SHARE:
            return Appearance.PHOTO
        # Class indices look black. Unlike the noise of a dark frame, they come in solid patches.
        if colors[0] == 0 and flat[packed > 0].mean() > SOLID_SHARE:
            return Appearance.MASK
    on_black = background.max() <= RIPPLE // 2
    distance = _distance(pixels, background)
    if distance.max() <= CONTRAST:
        return Appearance.BLANK if on_black else Appearance.PLAIN
    if not _is_flatly_painted(pixels, distance):
        return Appearance.PHOTO
    return Appearance.MASK if on_black else Appearance.FLAT


def is_photograph(ends: NDArray[np.uint32], values: NDArray[np.number], most_classes: int = 0) -> bool:
    """Whether a picture that is named like a mask cannot be one. It is given as its runs.

    A busy label map or a coarse JPEG of a mask is not flat either, but has few values or one main one.
    """
    pixels = int(ends[-1])
    if len(ends) <= SHADED_SHARE * pixels:
        return False
    distinct, value_of_run = np.unique(values, return_inverse=True)
    if len(distinct) <= max(FEW_COLORS, most_classes):
        return False
    areas = np.bincount(value_of_run, np.diff(ends, prepend=0))
    return len(ends) > BUSY_SHARE * pixels or bool(areas.max() < pixels / 4)


def color_runs(image: Image.Image) -> tuple[NDArray[np.uint32], NDArray[np.unsignedinteger]]:
    """`image` is L or RGB."""
    return runs_of(_packed(np.atleast_3d(np.asarray(image))))


def _pixels(image: Image.Image, count: int) -> NDArray[np.uint8]:
    """(height, width, 1 or 3)"""
    return np.atleast_3d(np.asarray(thinned(image, count)))


def _packed(pixels: NDArray[np.uint8]) -> NDArray[np.unsignedinteger]:
    return packed_colors(pixels) if pixels.shape[-1] == 3 else pixels[..., 0]


def _flat(packed: NDArray[np.unsignedinteger]) -> NDArray[np.bool_]:
    """Whether each pixel equals those to its right and below it."""
    flat = np.ones(packed.shape, bool)
    flat[:, :-1] &= packed[:, :-1] == packed[:, 1:]
    flat[:-1] &= packed[:-1] == packed[1:]
    return flat


def _distance(pixels: NDArray[np.uint8], color: NDArray[np.int16]) -> NDArray[np.int16]:
    by_channel = (np.abs(pixels[..., channel] - level) for channel, level in enumerate(color))
    return np.asarray(reduce(np.maximum, by_channel))


def _is_flatly_painted(pixels: NDArray[np.uint8], distance: NDArray[np.int16]) -> bool:
    """Whether all is background but for patches of a few flat colours, with such edges as saving them leaves."""
    from scipy import ndimage  # Slow to import, and few pictures get this far.

    marked = distance > CONTRAST
    clear = ~ndimage.maximum_filter(marked, 2 * HALO + 1)
    if clear.any() and (distance[clear] > RIPPLE).mean() > 0.02:
        return False
    if (distance[~marked] <= RIPPLE // 2).mean() < 0.6:
        return False
    inside = pixels[ndimage.minimum_filter(marked, 7)]
    unexplained = inside
    taken: list[NDArray[np.int16]] = []
    while len(unexplained) > 0.45 * len(inside):
        if len(taken) == FEW_COLORS // 2:
            return False
        color = _commonest(unexplained)
        if any(np.abs(color - earlier).max() < CONTRAST for earlier in taken):  # Shading, and not another class.
            return False
        taken.append(color)
        unexplained = unexplained[_distance(unexplained, color) > RIPPLE + 2]
    painted = reduce(np.minimum, (_distance(pixels, color) for color in taken), distance)
    return bool((painted <= RIPPLE + 2).mean() >= 0.7)


def _commonest(pixels: NDArray[np.uint8]) -> NDArray[np.int16]:
    """The middle of the fullest small cube of colours."""
    cubes = _packed(pixels // RIPPLE)
    values, counts = np.unique(cubes, return_counts=True)
    return np.asarray(np.median(pixels[cubes == values[counts.argmax()]], axis=0), np.int16)
