"""Overlays, drawn from the small pictures of a prediction that are kept with the evidence."""

import io
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.label_runs import draw_thinned, paint_thinned
from flawboard_eval.datasets.model import IGNORE, Labels
from flawboard_eval.io.photos import as_png
from flawboard_eval.scoring.pictures import HeatPicture, LabelPicture, MaskPicture, Picture, label_step

OVERLAY_SIDE = 2048
PREDICTED = (255, 140, 0)
MISSED = (0, 200, 255)
CONFUSED = (230, 60, 220)


class Tint(NamedTuple):
    inside: NDArray[np.bool_]
    color: tuple[int, int, int]
    opacity: int | NDArray[np.int64]  # An array makes a hatching.


def overlay(picture: Picture, labels: Labels, height: int, width: int) -> bytes:
    """A see-through PNG to stretch over the image."""
    if isinstance(picture, MaskPicture):
        return _mask_overlay(picture, height, width)
    if isinstance(picture, HeatPicture):
        return _heat_overlay(picture)
    return _label_overlay(picture, labels, height, width)


def _decoded(png: bytes) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(png)))


def _mask_overlay(picture: MaskPicture, height: int, width: int) -> bytes:
    step = math.ceil(max(height, width) / OVERLAY_SIDE)
    shape = (math.ceil(height / step), math.ceil(width / step))
    inside = np.zeros(shape, bool, order="F")  # Column by column, as the runs are.
    for counts in picture.counts:
        inside |= draw_thinned(counts, height, step)
    return _tinted([Tint(inside, PREDICTED, 120)])


def _heat_overlay(picture: HeatPicture) -> bytes:
    low, high = picture.span
    cold, hot = picture.scale
    scores = low + _decoded(picture.png) / 255 * (high - low)
    heat = ((scores - cold) / (hot - cold or 1)).clip(0, 1)
    channels = (np.full_like(heat, 255), 220 * (1 - heat), np.zeros_like(heat), 210 * heat)
    return as_png(Image.fromarray(np.stack(channels, axis=2).astype(np.uint8)))


def _label_overlay(picture: LabelPicture, labels: Labels, height: int, width: int) -> bytes:
    """The kinds of error differ by hatching as well as by colour."""
    step = label_step(height, width)
    truth = paint_thinned(labels, height, width, step)
    predicted = _decoded(picture.png)
    predicted = np.where(predicted == IGNORE, 1, predicted)  # Black and white predictions of two classes.
    wrong = (predicted != truth) & (truth != IGNORE)
    y, x = np.indices(predicted.shape)
    stripes = np.where((x + y) % 6 < 3, 240, 90)
    dots = np.where((x % 4 < 2) & (y % 4 < 2), 250, 110)
    return _tinted(
        [
            Tint(wrong & (truth == 0), PREDICTED, 200),
            Tint(wrong & (predicted == 0), MISSED, stripes),
            Tint(wrong & (predicted > 0) & (truth > 0), CONFUSED, dots),
        ]
    )


def _tinted(tints: list[Tint]) -> bytes:
    canvas = np.zeros((*tints[0].inside.shape, 4), np.uint8)
    for inside, color, opacity in tints:
        canvas[inside, :3] = color
        canvas[..., 3] = np.where(inside, opacity, canvas[..., 3])
    return as_png(Image.fromarray(canvas))
