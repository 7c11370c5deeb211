"""Masks as paint programs save them, brought back to the values that they show."""

import numpy as np

from flawboard_eval.io.images import Raster

WHITE = 255


def on_black(raster: Raster) -> Raster:
    """Transparent pixels are the background, whatever colour they hide. Black strokes on them count as white."""
    if raster.pixels.shape[2:] not in ((2,), (4,)):
        return raster
    color = raster.pixels[..., :-1]
    alpha = raster.pixels[..., -1:]
    if alpha.min() == alpha.max() and (alpha.max() > 0 or (color != color[0, 0]).any()):
        return raster
    opaque = alpha > alpha.max() / 2
    drawn = color * opaque
    return Raster(drawn if drawn.any() else opaque[..., 0] * np.uint8(WHITE))
