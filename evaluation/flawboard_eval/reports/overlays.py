"""Overlays, drawn from the small pictures of a prediction that are kept with the evidence."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.model import IGNORE, Labels
from flawboard_eval.datasets.shapes import paint
from flawboard_eval.io import rle
from flawboard_eval.io.photos import as_png
from flawboard_eval.scoring.pictures import HeatPicture, MaskPicture, Picture, label_step

OVERLAY_SIDE = 2048
PREDICTED, MISSED, CONFUSED = (255, 140, 0), (0, 200, 255), (230, 60, 220)


def overlay(picture: Picture, labels: Labels, height: int, width: int) -> bytes:
    """A see-through PNG to stretch over the image. Errors in a label map differ by hatching as well as by colour."""
    if isinstance(picture, MaskPicture):
        inside = np.zeros((width, height), bool).T
        for counts in picture.counts:
            inside |= rle.draw(counts, height, width)
        step = -(-max(height, width) // OVERLAY_SIDE)
        return _tinted([(inside[::step, ::step], PREDICTED, 120)])
    values = np.asarray(Image.open(io.BytesIO(picture.png)))
    if isinstance(picture, HeatPicture):
        (low, high), (cold, hot) = picture.span, picture.scale
        heat = ((low + values / 255 * (high - low) - cold) / (hot - cold or 1)).clip(0, 1)
        channels = (np.full_like(heat, 255), 220 * (1 - heat), np.zeros_like(heat), 210 * heat)
        return as_png(Image.fromarray(np.stack(channels, axis=2).astype(np.uint8)))
    step = label_step(height, width)
    truth = paint(labels, height, width)[::step, ::step]
    values = np.where(values == IGNORE, 1, values)  # Black and white predictions of two classes.
    wrong, (y, x) = (values != truth) & (truth != IGNORE), np.indices(values.shape)
    return _tinted(
        [
            (wrong & (truth == 0), PREDICTED, 200),
            (wrong & (values == 0), MISSED, np.where((x + y) % 6 < 3, 240, 90)),
            (wrong & (values > 0) & (truth > 0), CONFUSED, np.where((x % 4 < 2) & (y % 4 < 2), 250, 110)),
        ]
    )


def _tinted(layers: list[tuple[NDArray[np.bool_], tuple[int, int, int], Any]]) -> bytes:
    canvas = np.zeros((*layers[0][0].shape, 4), np.uint8)
    for inside, color, opacity in layers:
        canvas[inside, :3] = color
        canvas[..., 3] = np.where(inside, opacity, canvas[..., 3])
    return as_png(Image.fromarray(canvas))
