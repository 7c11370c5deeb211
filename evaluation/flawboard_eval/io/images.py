"""Images, masks and maps as arrays. Sizes are checked from the header, before any pixel is decoded."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from flawboard_eval import limits
from flawboard_eval.io import png
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")  # Pillow's others include some that start outside programs.
TIFF_MAGIC = (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")

NPY_MAGIC = b"\x93NUMPY"
ARRAY_MAGIC = (*TIFF_MAGIC, NPY_MAGIC)  # Files that may hold values of any depth.

Image.MAX_IMAGE_PIXELS = None  # `limits.PIXELS` takes its place.
logging.getLogger("tifffile").disabled = True  # Damage is reported as a refusal.


@dataclass(frozen=True)
class Raster:
    pixels: NDArray[Any]  # (height, width) or (height, width, channels)
    palette: NDArray[np.uint8] | None = None  # (256, 3), when the pixels index one
    bilevel: bool = False  # It is a black-and-white picture, whose 1 is white.


@contextmanager
def decoding(name: object) -> Iterator[None]:
    """Turn whatever a decoder raises on damaged bytes into a refusal."""
    try:
        yield
    except Refused, MemoryError:
        raise
    except Exception as error:
        cause = "not an image" if isinstance(error, UnidentifiedImageError) else brief(error)
        raise Refused(f"{name} cannot be decoded ({cause}). Save it again.") from error


def open_photo(raw: bytes, name: object) -> Image.Image:
    """The image with its header read and its pixels still to be decoded."""
    with decoding(name):
        image = Image.open(io.BytesIO(raw), formats=FORMATS)
    _require_size((image.height, image.width), None, name)
    return image


def orientation(image: Image.Image) -> int:
    """The EXIF orientation: 1 is upright, and 5 to 8 swap the sides. Pillow turns a TIFF upright by itself."""
    if "exif" not in image.info:
        return 1
    turn = image.getexif().get(ExifTags.Base.Orientation, 1)
    return turn if turn in range(1, 9) else 1


def upright_size(entry: Entry) -> tuple[int, int]:
    """Width and height as a viewer or labelling tool shows the image."""
    image = open_photo(entry.read(), entry)
    with decoding(entry):
        return (image.height, image.width) if orientation(image) > 4 else image.size


def read_raster(entry: Entry, size: tuple[int, int] | None = None) -> Raster:
    """A mask or map with its values as saved, upright. `size` is the height and width that it must have."""
    raw = entry.read()
    with decoding(entry):
        if raw.startswith(NPY_MAGIC):
            return Raster(_read_npy(raw, size, entry))
        if raw.startswith(TIFF_MAGIC):
            with tifffile.TiffFile(io.BytesIO(raw)) as tiff:
                shape = _require_size(tiff.series[0].shape, size, entry)
                pixels, page = _numeric(tiff.asarray(maxworkers=1).reshape(shape), entry), tiff.pages.first
                # tifffile tags the booleans that it writes in the same way, and means them as they are.
                inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and not tiff.is_shaped
                if inverted and pixels.dtype.kind == "u":
                    pixels = (1 << page.bitspersample) - 1 - pixels
                return Raster(pixels, bilevel=page.bitspersample == 1)
        image = open_photo(raw, entry)
        if turned := orientation(image) != 1:
            image = ImageOps.exif_transpose(image)
        _require_size((image.height, image.width), size, entry)
        quick = png.is_one_byte(raw) and not turned
        pixels = png.one_byte_pixels(raw, *image.size[::-1]) if quick else _numeric(np.asarray(image), entry)
        if image.mode != "P":
            return Raster(pixels, bilevel=image.mode == "1")
        colors = bytes(image.palette.palette if image.format == "PNG" and image.palette else image.getpalette() or [])
        colors = colors[:768].ljust(768, b"\0")
        return Raster(pixels, np.frombuffer(colors, np.uint8).reshape(256, 3))


def as_raster(array: Any, size: tuple[int, int], name: object) -> Raster:
    """An array from a training loop, held to the same rules as a file."""
    pixels = np.asarray(array)
    return Raster(_numeric(pixels.reshape(_require_size(pixels.shape, size, name)), name))


def one_channel(pixels: NDArray[Any]) -> NDArray[Any] | None:
    """The grey values, without any alpha; None if the picture is in colour."""
    if pixels.ndim == 2:
        return pixels
    grey = pixels[..., 0]
    is_grey = pixels.shape[2] < 3 or (np.array_equal(grey, pixels[..., 1]) and np.array_equal(grey, pixels[..., 2]))
    return np.ascontiguousarray(grey) if is_grey else None


def packed_colors(pixels: NDArray[Any]) -> NDArray[np.uint32]:
    """0xRRGGBB for each pixel."""
    red, green, blue = (pixels[..., channel].astype(np.uint32) for channel in range(3))
    return (red << 16 | green << 8 | blue).astype(np.uint32, copy=False)


def _read_npy(raw: bytes, size: tuple[int, int] | None, entry: Entry) -> NDArray[Any]:
    stream = io.BytesIO(raw)
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read_header(stream)
    plain = _require_size(shape, size, entry)
    _numeric(np.empty(0, dtype), entry)
    values = np.frombuffer(raw, dtype, math.prod(shape), stream.tell())
    return _numeric(values.reshape(shape, order="F" if by_column else "C").reshape(plain), entry)


def _numeric(pixels: NDArray[Any], name: object) -> NDArray[Any]:
    if pixels.dtype.kind not in "buif" or pixels.itemsize > 8:
        raise Refused(f"{name} holds {brief(pixels.dtype)} values, not plain numbers.")
    # Pillow keeps true as 255, so booleans are converted, never reinterpreted.
    return np.ascontiguousarray(pixels, np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("="))


def _require_size(shape: tuple[int, ...], size: tuple[int, int] | None, name: object) -> tuple[int, ...]:
    """The shape without the batch and channel axes of length one that frameworks add."""
    while len(shape) > 2 and shape[0] == 1 and shape[:2] != size:
        shape = shape[1:]
    if len(shape) == 3 and shape[2] == 1:
        shape = shape[:2]
    if len(shape) not in (2, 3) or (len(shape) == 3 and shape[2] > 4) or min(shape) < 1:
        raise Refused(f"{name} has the shape {brief(shape)}. Save one value per pixel, as height × width.")
    height, width = shape[:2]
    if size and (height, width) != size:
        cure = "Transpose it" if (width, height) == size else "Resize it to the image's size before saving"
        raise Refused(f"{name} is {width}×{height} (width × height), but its image is {size[1]}×{size[0]}. {cure}.")
    if height * width > limits.PIXELS:
        raise Refused(f"{name} is {width}×{height}, past the limit of {limits.PIXELS:,} pixels.")
    return shape
