"""Small pictures of a prediction, which are kept with the evidence so that overlays can be drawn from them."""

from typing import ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.photos import as_png

HEAT_SIDE = 192
LABEL_SIDE = 640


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


def heat_picture(scores: NDArray[np.generic]) -> HeatPicture:
    """Each cell keeps its highest score, so that a small defect still shows."""
    step = max(1, round((scores.size**0.5) / HEAT_SIDE))
    wide = scores.astype(np.float32) if scores.dtype == np.float16 else scores
    rows = np.stack([wide[top : top + step].max(axis=0) for top in range(0, len(wide), step)])
    cells = np.maximum.reduceat(rows, np.arange(0, rows.shape[1], step), axis=1).astype(np.float64) / 2  # No overflow.
    low, high = float(cells.min()), float(cells.max())
    return HeatPicture(as_png(Image.fromarray(((cells - low) / (high - low or 1) * 255).astype(np.uint8))), (low, high))


def label_picture(indices: NDArray[np.uint8]) -> LabelPicture:
    step = label_step(*indices.shape)
    return LabelPicture(as_png(Image.fromarray(indices[::step, ::step])))


def label_step(height: int, width: int) -> int:
    """A label picture keeps every so many pixels of each side."""
    return max(1, round((height * width) ** 0.5 / LABEL_SIDE))
