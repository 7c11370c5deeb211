"""How a network sees a frame: whole and letterboxed, or as tiles at native resolution. And the way back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.geometry import Box

type Corners = NDArray[np.float64]  # (n, 4): left, top, right, bottom
STRIDE = 32  # Every network here halves its input five times.
PADDING = 114  # The grey that the pretrained detectors know as padding.


@dataclass(frozen=True)
class Patch:
    """A mask that is empty outside a small part of its frame."""

    inside: NDArray[np.bool_]  # (height, width)
    top: int
    left: int


@dataclass(frozen=True)
class Window:
    """A part of a frame, and the size of its view. Padding goes right and below, so it moves nothing."""

    corners: tuple[int, int, int, int]  # left, top, right, bottom in native pixels
    width: int  # Of the view.
    height: int

    @property
    def _origin(self) -> NDArray[np.float64]:
        return np.array(self.corners[:2] * 2, np.float64)

    @property
    def _scale(self) -> NDArray[np.float64]:
        """For each axis apart, because the view's sides are rounded."""
        left, top, right, bottom = self.corners
        return np.array((self.width / (right - left), self.height / (bottom - top)) * 2)

    def view(self, image: Image.Image) -> Image.Image:
        return image.resize((self.width, self.height), Image.Resampling.BILINEAR, self.corners)

    def into_view(self, boxes: Corners) -> Corners:
        return self._clipped((boxes - self._origin) * self._scale)

    def into_frame(self, boxes: Corners) -> Corners:
        return self._clipped(boxes) / self._scale + self._origin

    def patch_in_frame(self, certainty: NDArray[np.float32]) -> Patch | None:
        """A view's mask, from 0 to 1, in native pixels. It is enlarged before it is cut, for a smooth outline."""
        certainty = certainty[: self.height, : self.width]
        rows, columns = (np.flatnonzero((certainty > 0.5).any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return None
        around = self.into_frame(np.array([[columns[0] - 1, rows[0] - 1, columns[-1] + 2, rows[-1] + 2]], float))[0]
        left, top, right, bottom = around.round().astype(int).tolist()
        right, bottom = max(right, left + 1), max(bottom, top + 1)
        source = self.into_view(np.array([[left, top, right, bottom]], float))[0].tolist()
        enlarged = Image.fromarray(certainty).resize((right - left, bottom - top), Image.Resampling.BILINEAR, source)
        return Patch(np.asarray(enlarged) > 0.5, top, left)

    def _clipped(self, boxes: Corners) -> Corners:
        return np.asarray(boxes.clip(0, (self.width, self.height) * 2))


def corners_of(boxes: Sequence[Box] | NDArray[np.float64]) -> Corners:
    """From x, y, width and height."""
    sides = np.array(boxes, float).reshape(-1, 4)
    return np.hstack([sides[:, :2], sides[:, :2] + sides[:, 2:]])


def ious(first: Corners, second: Corners) -> NDArray[np.float64]:
    """(len(first), len(second))"""
    shared_sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = shared_sides.clip(0).prod(axis=2)
    first_areas, second_areas = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second))
    return np.asarray(shared / np.maximum(first_areas[:, None] + second_areas - shared, 1e-9))


def letterbox(width: int, height: int, size: int) -> Window:
    """The whole frame, with its long side scaled to `size`."""
    scale = size / max(width, height)
    return Window((0, 0, width, height), max(1, round(width * scale)), max(1, round(height * scale)))


def tiles(width: int, height: int, size: int, overlap: float) -> list[Window]:
    """The fewest evenly spaced tiles that cover the frame and share at least `overlap` of their side."""

    def starts(extent: int) -> list[int]:
        count = 1 + max(0, math.ceil((extent - size) / max(1, int(size * (1 - overlap)))))
        return [round(start) for start in np.linspace(0, max(0, extent - size), count)]

    across, down = min(size, width), min(size, height)
    return [Window((x, y, x + across, y + down), across, down) for y in starts(height) for x in starts(width)]


def rounded_up(side: int) -> int:
    return STRIDE * math.ceil(side / STRIDE)


def padded(pixels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    margins = ((0, height - pixels.shape[0]), (0, width - pixels.shape[1]), (0, 0))
    return np.pad(pixels, margins, constant_values=PADDING)


def squared(photo: Image.Image, side: int) -> NDArray[np.uint8]:
    """(side, side, 3)"""
    return np.asarray(photo.resize((side, side), Image.Resampling.BILINEAR).convert("RGB"))


def stretched(values: NDArray[np.float32], width: int, height: int) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.BILINEAR))
