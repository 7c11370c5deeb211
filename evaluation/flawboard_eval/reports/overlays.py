"""Small pictures of a prediction, kept with the evidence, and the overlays drawn from them."""

import io
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.model import IGNORE, Labels
from flawboard_eval.datasets.shapes import paint
from flawboard_eval.io import rle
from flawboard_eval.io.photos import as_png

HEAT_SIDE, LABEL_SIDE, OVERLAY_SIDE = 192, 640, 2048
PREDICTED, MISSED, CONFUSED = (255, 140, 0), (0, 200, 255), (230, 60, 220)


class MaskPicture(msgspec.Struct, tag=True):
    kind: ClassVar[str] = "masks"
    counts: list[str]


class HeatPicture(msgspec.Struct, tag=True):
    kind: ClassVar[str] = "heat"
    png: bytes  # 0 to 255 stands for `span`.
    span: tuple[float, float]
    scale: tuple[float, float] = (0.0, 1.0)  # From cold to hot, the same for all of a submission's maps.

    @property
    def score_scale(self) -> tuple[float, float]:
        """The scores that are drawn coldest and hottest. `span` and `scale` hold halves, which cannot overflow."""
        return 2 * self.scale[0], 2 * self.scale[1]


class LabelPicture(msgspec.Struct, tag=True):
    kind: ClassVar[str] = "labels"
    png: bytes


Picture = MaskPicture | HeatPicture | LabelPicture


def heat_picture(scores: NDArray[Any]) -> HeatPicture:
    """Each cell keeps its highest score, so that a small defect still shows."""
    step = max(1, round((scores.size**0.5) / HEAT_SIDE))
    wide = scores.astype(np.float32) if scores.dtype == np.float16 else scores
    rows = np.stack([wide[top : top + step].max(axis=0) for top in range(0, len(wide), step)])
    cells = np.maximum.reduceat(rows, np.arange(0, rows.shape[1], step), axis=1).astype(np.float64) / 2  # No overflow.
    low, high = float(cells.min()), float(cells.max())
    return HeatPicture(as_png(Image.fromarray(((cells - low) / (high - low or 1) * 255).astype(np.uint8))), (low, high))


def label_picture(indices: NDArray[np.uint8]) -> LabelPicture:
    step = _step(*indices.shape)
    return LabelPicture(as_png(Image.fromarray(indices[::step, ::step])))


def _step(*sides: int) -> int:
    return max(1, round((sides[0] * sides[1]) ** 0.5 / LABEL_SIDE))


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
    step = _step(height, width)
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
