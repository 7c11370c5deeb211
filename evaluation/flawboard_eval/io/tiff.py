"""The picture in a TIFF file, whichever way its channels and pages are arranged."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from flawboard_eval.io.geometry import Pixels

MAGIC = (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")
MOST_CHANNELS = 4

logging.getLogger("tifffile").disabled = True  # Damage is reported as a refusal.


class TiffPicture:
    """The first page, as a viewer shows it. No pixel is decoded before `pixels` is called."""

    def __init__(self, file: tifffile.TiffFile) -> None:
        self._page = file.pages.first
        self._series = file.series[0]
        shape = self._series.shape
        while len(shape) > 3 and shape[0] == 1:
            shape = shape[1:]
        # tifffile writes a height × width × 2 array with each row as a page, and notes the array's shape.
        self._rows_are_pages = bool(
            file.is_shaped
            and self._series.size > self._page.size
            and len(shape) == 3
            and shape[2] <= MOST_CHANNELS
            and self._page.samplesperpixel == 1
        )
        # It also tags the booleans that it writes as white-is-zero, and means them as they are.
        self._inverted = self._page.photometric == PHOTOMETRIC.MINISWHITE and not (file.is_shaped and self.bits == 1)
        page_shape = (self._page.imagelength, self._page.imagewidth, self._page.samplesperpixel)
        self.shape: tuple[int, ...] = shape if self._rows_are_pages else page_shape
        self.pages = 1 if self._rows_are_pages else len(file.pages)

    @property
    def stacked(self) -> int:
        """How many pictures of this size the file holds."""
        return int(self._series.size) // math.prod(self.shape)

    @property
    def bits(self) -> int:
        return int(np.max(self._page.bitspersample))

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(self._series.dtype)

    @property
    def turn(self) -> int:
        return int(self._page.tags.valueof("Orientation", 1))

    @property
    def other_colors(self) -> bool:
        """Whether its values are CMYK, YCbCr or Lab, and have to be converted to be seen."""
        return self._page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)

    @property
    def palette(self) -> NDArray[np.uint8] | None:
        """(256, 3)"""
        colors = self._page.colormap
        if self._page.photometric != PHOTOMETRIC.PALETTE or colors is None or self.bits > 8 or self.shape[2] > 1:
            return None
        levels = colors >> 8 if colors.max() > 255 else colors  # The standard has 16 bits, but some programs write 8.
        palette = np.zeros((256, 3), np.uint8)
        palette[: levels.shape[1]] = levels.T[:256]
        return palette

    def pixels(self) -> Pixels:
        """(height, width, channels)"""
        if self._rows_are_pages:
            return np.asarray(self._series.asarray(maxworkers=1)).reshape(self.shape)
        planes = self._page.asarray(squeeze=False, maxworkers=1)[:, 0]  # (planes, height, width, channels of each)
        pixels = np.moveaxis(planes, 0, 2).reshape(self.shape)
        if self._inverted and pixels.dtype.kind in "bu":
            pixels = pixels.astype(np.promote_types(pixels.dtype, np.uint8))
            pixels[..., 0] = (1 << self.bits) - 1 - pixels[..., 0]
        return pixels


@contextmanager
def open_tiff(raw: bytes) -> Iterator[TiffPicture]:
    """A TiffFile is freed only by the garbage collector, so the stream is closed to let go of the bytes at once."""
    with io.BytesIO(raw) as stream, tifffile.TiffFile(stream) as file:
        yield TiffPicture(file)
