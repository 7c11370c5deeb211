"""How alike two defects look: each crop becomes a unit vector, and similarity is the dot product."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.geometry import Box

type Vectors = NDArray[np.float32]
SIDE = 24
CLOSE_CONTEXT = 0.08  # The least margin around a defect, as a share of the image's shorter side.
WIDE_CONTEXT = 0.3


@dataclass(frozen=True)
class Descriptor:
    side: int  # Crops are resized to a square of this side.
    describe: Callable[[list[Image.Image]], Vectors]
    similarity: float  # From here up, two defects are taken for the same one.

    def vectors(self, image: Image.Image, boxes: list[Box]) -> Vectors | None:
        """A row for each box in the image. It joins a close and a wide view, so that both must be alike.

        Close up, any two small spots look the same. From afar, so do any two parts in the same fixture.
        """
        crops = []
        for box in boxes:
            close = self._crop(image, box, CLOSE_CONTEXT)
            wide = self._crop(image, box, WIDE_CONTEXT)
            if close and wide:
                crops += [close, wide]
        return self.describe(crops).reshape(len(crops) // 2, -1) / np.float32(2**0.5) if crops else None

    def _crop(self, image: Image.Image, box: Box, context: float) -> Image.Image | None:
        x, y, across, down = box
        margin_x, margin_y = (max(extent / 2, context * min(image.size)) for extent in (across, down))
        left, top = max(0.0, x - margin_x), max(0.0, y - margin_y)
        right, bottom = min(image.width, x + across + margin_x), min(image.height, y + down + margin_y)
        if right - left < 1 or bottom - top < 1:
            return None
        return image.resize((self.side,) * 2, Image.Resampling.BILINEAR, (left, top, right, bottom), reducing_gap=2.0)


def _blur(sigma: float) -> Vectors:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) / sigma) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


FINE = _blur(1.2)
COARSE = _blur(3.0)


def _structure(crops: list[Image.Image]) -> Vectors:
    """Local contrast, softly limited. Exposure, shading and the defect's own strength then count for little."""
    grey = np.array([np.asarray(crop.convert("L")) for crop in crops], np.float32)
    detail = (FINE @ grey @ FINE.T - COARSE @ grey @ COARSE.T).reshape(len(crops), -1)
    usual = np.median(np.abs(detail), axis=1, keepdims=True)
    limited = np.tanh(detail / np.maximum(usual, 0.1) / 1.5) * (usual > 0.01)  # A flat crop is like nothing else.
    return unit(limited - limited.mean(axis=1, keepdims=True))


def unit(vectors: NDArray[np.floating]) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)


LIGHT = Descriptor(SIDE, _structure, similarity=0.75)
