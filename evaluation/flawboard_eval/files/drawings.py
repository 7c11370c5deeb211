"""Masks as paint programs and PNG optimisers save them, brought back to the values that they show."""

from dataclasses import replace

import numpy as np

from flawboard_eval.files.images import Raster, one_channel
from flawboard_eval.refusals import Refused

WHITE = 255
UNSEEN = 32  # Greys below this all look black, so nobody chose them for viewing.


def as_drawn(raster: Raster, name: object, colors_declared: bool) -> Raster:
    return on_black(raster if colors_declared else _by_greys(raster, name))


def on_black(raster: Raster) -> Raster:
    """Transparent pixels are the background, whatever colour they hide. Black strokes on them count as white."""
    if raster.pixels.shape[2:] not in ((2,), (4,)):
        return raster
    color, alpha = raster.pixels[..., :-1], raster.pixels[..., -1:]
    if alpha.min() == alpha.max() and (alpha.max() > 0 or (color != color[0, 0]).any()):
        return raster
    opaque = alpha > alpha.max() / 2
    drawn = color * opaque
    return Raster(drawn if drawn.any() else opaque[..., 0] * np.uint8(WHITE))


def _by_greys(raster: Raster, name: object) -> Raster:
    """An optimiser turns a grey picture into a palette of its greys, in any order. Its indices then mean nothing."""
    greys = None if raster.palette is None else one_channel(raster.palette[None])
    if greys is None or np.array_equal(greys[0], np.arange(256)):
        return raster
    areas = np.bincount(raster.pixels.ravel(), minlength=256)
    shown = greys[0, areas > 0].tolist()
    faint = set(shown) - {0, WHITE}
    if len(set(shown)) < len(shown) or not (greys[0, 0] or (faint and max(faint) < UNSEEN)):
        return replace(raster, bilevel=greys[0, :2].tolist() == [0, WHITE] and not areas[2:].any())
    if greys[0, 0] >= UNSEEN and 2 * areas[0] > areas.sum():
        raise Refused(
            f"{name} is mostly palette index 0, which is not black, so it is unclear which pixels are the background. "
            "Save it in greyscale, with 0 for the background."
        )
    # Black and white become 0 and 1, as in the palette pictures beside it that happen to list black first.
    return Raster((greys[0] if faint else greys[0] // WHITE)[raster.pixels], bilevel=not faint)
