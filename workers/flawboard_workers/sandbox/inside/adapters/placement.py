"""Where an image lies in a network's input, and the way back from the input to the image."""

import math
from dataclasses import dataclass

import numpy as np

from .description import Fit, Input
from .network import Array
from .pixels import Floats, Positions, nearest, sampled

BAND_VALUES = 1 << 22  # So many class scores are enlarged at once.


@dataclass(frozen=True)
class Axis:
    """All in pixels."""

    native: int  # The image's length.
    resized: int
    input: int  # The input's length.
    start: int = 0  # Where the resized image begins in the input. Negative if it is cropped.

    def to_image(self, coordinates: Array) -> Array:
        return np.asarray(((coordinates - self.start) * (self.native / self.resized)).clip(0, self.native))

    def positions(self, cells: int, first: int, stop: int) -> Positions:
        """Where some of the image's pixels lie in a grid that covers the input."""
        in_resized = (np.arange(first, stop, dtype=np.float64) + 0.5) * (self.resized / self.native)
        in_input = in_resized.clip(0.5, self.resized - 0.5) + self.start  # The padding has no say.
        return np.asarray(in_input * (cells / self.input) - 0.5)

    def shared(self) -> tuple[slice, slice]:
        """The pixels that both have: in the input, and in the resized image."""
        first, stop = max(self.start, 0), min(self.start + self.resized, self.input)
        return slice(first, stop), slice(first - self.start, stop - self.start)


@dataclass(frozen=True)
class Placement:
    across: Axis
    down: Axis

    def padded(self, planes: Floats, padding: float) -> Floats:
        """The resized image at the input's size."""
        shape = (len(planes), self.down.input, self.across.input)
        if planes.shape == shape:
            return planes
        canvas = np.full(shape, padding, np.float32)
        (input_rows, rows), (input_columns, columns) = self.down.shared(), self.across.shared()
        canvas[:, input_rows, input_columns] = planes[:, rows, columns]
        return canvas

    def boxes_in_image(self, corners: Array) -> Array:
        boxes = np.empty(corners.shape, np.float64)
        boxes[:, 0::2] = self.across.to_image(corners[:, 0::2])
        boxes[:, 1::2] = self.down.to_image(corners[:, 1::2])
        return boxes

    def grid_in_image(self, grid: Array, window: tuple[int, int, int, int] | None = None) -> Floats:
        """Values on a grid that covers the input, at each pixel of the image or of a window's corners in it."""
        left, top, right, bottom = window or (0, 0, self.across.native, self.down.native)
        rows = self.down.positions(grid.shape[-2], top, bottom)
        columns = self.across.positions(grid.shape[-1], left, right)
        first_row = max(0, math.floor(rows[0]))
        needed = grid[..., min(first_row, grid.shape[-2] - 1) : max(1, math.floor(rows[-1]) + 2), :]
        return sampled(needed, rows - first_row, columns)

    def labels_in_image(self, labels: Array) -> Array:
        rows = self.down.positions(labels.shape[0], 0, self.down.native)
        return nearest(labels, rows, self.across.positions(labels.shape[1], 0, self.across.native))

    def best_classes(self, class_maps: Array) -> Array:
        """Each pixel's class. The scores are enlarged first, for smooth outlines, a band of rows at a time."""
        width, height = self.across.native, self.down.native
        labels = np.empty((height, width), np.uint16)
        rows = max(1, BAND_VALUES // (len(class_maps) * width))
        for top in range(0, height, rows):
            bottom = min(top + rows, height)
            labels[top:bottom] = self.grid_in_image(class_maps, (0, top, width, bottom)).argmax(axis=0)
        return labels


def stretched(width: int, height: int, input_width: int, input_height: int) -> Placement:
    return Placement(Axis(width, input_width, input_width), Axis(height, input_height, input_height))


def place(width: int, height: int, spec: Input) -> Placement:
    if spec.size is None:
        across, down = (Axis(side, side, _rounded_up(side, spec.multiple or 1)) for side in (width, height))
        return Placement(across, down)
    input_width, input_height = spec.size
    if spec.fit is Fit.STRETCH:
        return stretched(width, height, input_width, input_height)
    scales = (input_width / width, input_height / height)
    if spec.fit is Fit.CROP:
        return Placement(_cropped(width, max(scales), input_width), _cropped(height, max(scales), input_height))
    return Placement(_boxed(width, min(scales), input_width, spec), _boxed(height, min(scales), input_height, spec))


def _rounded_up(side: int, multiple: int) -> int:
    return multiple * math.ceil(side / multiple)


def _cropped(native: int, scale: float, length: int) -> Axis:
    resized = max(length, int(native * scale + 1e-6))  # Rounded as torchvision does.
    return Axis(native, resized, length, -round((resized - length) / 2))


def _boxed(native: int, scale: float, length: int, spec: Input) -> Axis:
    resized = max(1, round(native * scale))
    if spec.multiple:
        length = _rounded_up(resized, spec.multiple)
    return Axis(native, resized, length, (length - resized) // 2 if spec.fit is Fit.LETTERBOX else 0)
