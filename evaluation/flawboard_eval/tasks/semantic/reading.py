"""A predicted label map as class indices, whether it was saved as indices or in the dataset's colours."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import runs_of
from flawboard_eval.datasets.model import Category
from flawboard_eval.io.drawings import on_black
from flawboard_eval.io.images import Raster, one_channel, packed_colors
from flawboard_eval.io.palettes import BLACK, GREY_STEP, Shown, resolve_palette, shown_colors
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.readers.image_files import Picture


def class_indices(picture: Picture, classes: list[Category]) -> tuple[NDArray[np.uint8], Shown]:
    """Also the colours of its palette, if it was read by that palette's indices."""
    index_of = {category.color: index for index, category in enumerate(classes) if category.color is not None}
    raster = on_black(resolve_palette(picture.read(), picture.name, list(index_of), len(classes)))
    shown = shown_colors(raster)
    if len(classes) == len(set(shown.values())) == len(shown) == 2 and BLACK in shown.values():
        black = next(index for index, color in shown.items() if color == BLACK)
        if black == 0 or 2 * np.count_nonzero(raster.pixels == black) > raster.pixels.size:
            return (raster.pixels != black).view(np.uint8), {}
    return _indices(raster, picture.name, classes, index_of), shown


def _indices(raster: Raster, name: str, classes: list[Category], index_of: dict[int, int]) -> NDArray[np.uint8]:
    grey = one_channel(raster.pixels)
    if grey is None:
        ends, colors = runs_of(packed_colors(raster.pixels))
        if (indices := _by_color(ends, colors, index_of)) is None:
            strange = some((f"{color:06x}" for color in np.unique(colors).tolist() if color not in index_of), 4)
            declared = some((f"{color:06x} {classes[index].name}" for color, index in index_of.items()), 12)
            known = f"the classes' are {declared}" if declared else "no class colours are declared"
            raise Refused(f"{name} holds the colours {strange}, but {known}. Save class indices, as PNG.")
        return indices.reshape(raster.pixels.shape[:2])
    if grey.dtype != np.uint8:
        if not (grey.min() >= 0 and grey.max() <= 255 and (grey.dtype.kind != "f" or (grey % 1 == 0).all())):
            span = f"{grey.min():g} to {grey.max():g}"
            raise Refused(f"{name} holds values from {span}. Save the index of each pixel's class, from 0.")
        grey = grey.astype(np.uint8)
    in_color = raster.pixels.ndim == 3 and int(grey.max()) * GREY_STEP in index_of
    if index_of and raster.palette is None and (in_color or grey.max() >= len(classes)):
        # Optimisers turn colour PNGs that hold only greys into grey ones. It is still the colours that count.
        ends, values = runs_of(grey)
        if (indices := _by_color(ends, values * np.uint32(GREY_STEP), index_of)) is not None:
            return indices.reshape(grey.shape)
    return grey


def _by_color(
    ends: NDArray[np.uint32], colors: NDArray[np.integer], index_of: dict[int, int]
) -> NDArray[np.uint8] | None:
    distinct, which = np.unique(colors, return_inverse=True)
    if not set(distinct.tolist()) <= set(index_of):
        return None
    indices = np.array([index_of[color] for color in distinct.tolist()], np.uint8)
    return np.repeat(indices[which], np.diff(ends, prepend=0))
