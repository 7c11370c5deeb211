"""The one decoder of photos, masks and maps. Sizes are checked from the header, before any pixel is decoded."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from flawboard_eval import limits
from flawboard_eval.io import png, tiff
from flawboard_eval.io.geometry import Pixels
from flawboard_eval.io.tiff import open_tiff
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")  # Pillow's others include some that start outside programs.
NPY_MAGIC = b"\x93NUMPY"
SIDEWAYS = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
UNDONE_BY = {6: 8, 8: 6}  # Every other orientation undoes itself.

Image.MAX_IMAGE_PIXELS = None  # `limits.PIXELS` takes its place.

type Size = tuple[int, int]  # Height and width.


@dataclass(frozen=True)
class Raster:
    pixels: Pixels  # (height, width) or (height, width, channels)
    palette: NDArray[np.uint8] | None = None  # (256, 3), when the pixels index one
    bilevel: bool = False  # It is a black-and-white picture, whose 1 is white.
    bits: int | None = None  # Of each value in a TIFF, where they can be fewer than the array's.


@dataclass(frozen=True, slots=True)
class Header:
    """What a file says of its picture."""

    format: str  # One of FORMATS, or NPY.
    width: int  # As stored.
    height: int
    channels: int  # Those of `read_pixels`: grey, grey and alpha, RGB or RGBA.
    dtype: np.dtype[np.generic]  # Likewise.
    turn: int = 1  # The EXIF orientation. 1 is upright.
    pages: int = 1  # The picture is the first.

    @property
    def upright_size(self) -> tuple[int, int]:
        """Width and height as a viewer or labelling tool shows the image."""
        return (self.height, self.width) if self.turn in SIDEWAYS else (self.width, self.height)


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
    if image.format == "PNG" and (exif := png.exif(raw)):
        image.info["exif"] = exif  # Pillow meets one that follows the pixels only once it has decoded them.
    return image


def orientation(image: Image.Image) -> int:
    """The EXIF orientation of an opened image that is not a TIFF. `read_header` gives that of any file."""
    if "exif" not in image.info:
        return 1
    exif = Image.Image.getexif(image)  # A PNG's own method decodes the pixels.
    return _known(exif.get(ExifTags.Base.Orientation))


def read_header(raw: bytes, name: object) -> Header:
    with decoding(name):
        if raw.startswith(NPY_MAGIC):
            shape, _, dtype, _ = _npy_header(raw)
            height, width, channels = (*_require_size(shape, None, name), 1)[:3]
            return Header("NPY", width, height, channels, _numeric(np.empty(0, dtype), name).dtype)
        if raw.startswith(tiff.MAGIC):
            with open_tiff(raw) as picture:
                height, width, channels = picture.shape
                dtype = _numeric(np.empty(0, picture.dtype), name).dtype
                if picture.other_colors:
                    channels = 3
                    dtype = np.dtype(np.uint8)
                elif picture.palette is not None:
                    channels = _channels(picture.palette)
                _require_size((height, width, channels), (height, width), name)
                return Header("TIFF", width, height, channels, dtype, _known(picture.turn), picture.pages)
        image = open_photo(raw, name)
        format = "JPEG" if image.format == "MPO" else str(image.format)  # An MPO's further pictures are previews.
        channels = png.deep_channels(raw) or Image.getmodebands(_shown_mode(image))
        dtype = np.dtype(np.uint16 if png.deep_channels(raw) else np.uint8)
        pages = 1 if format == "JPEG" else getattr(image, "n_frames", 1)
        return Header(format, image.width, image.height, channels, dtype, orientation(image), pages)


def upright_size(entry: Entry) -> tuple[int, int]:
    """Width and height as a viewer or labelling tool shows the image."""
    return read_header(entry.read(), entry).upright_size


def decode(raw: bytes, name: object, upright: bool = True, size: Size | None = None) -> Image.Image | Raster:
    """The picture with nothing lost. `size` is the height and width that it must have.

    What Pillow reads exactly stays its image, which spares those who go on with Pillow two copies of every photo.
    """
    with decoding(name):
        if raw.startswith(NPY_MAGIC):
            return _decode_npy(raw, name, size)
        if raw.startswith(tiff.MAGIC):
            return _decode_tiff(raw, name, upright, size)
        image = open_photo(raw, name)
        turn = orientation(image) if upright else 1
        _require_size(image.size if turn in SIDEWAYS else image.size[::-1], size, name)
        if png.deep_channels(raw):  # Pillow keeps only the high byte of colours.
            return Raster(_numeric(_turned(png.decode(raw), turn), name))
        image.load()
        return image if turn == 1 else ImageOps.exif_transpose(image)


def read_raster(entry: Entry, size: Size | None = None) -> Raster:
    """A mask or map with its values as saved, upright. `size` is the height and width that it must have."""
    raw = entry.read()
    with decoding(entry):
        if png.is_upright_grey(raw):  # Decoding is most of the time that scoring takes, and libpng is the quicker.
            _require_size(png.shape(raw), size, entry)
            return Raster(png.decode(raw))
        if raw.startswith(tiff.MAGIC):
            with open_tiff(raw) as picture:
                if picture.stacked > 1:  # They may be one for each class, so the first cannot stand for all.
                    raise Refused(f"{entry} has {picture.stacked} pages. Save one value per pixel, on one page.")
        decoded = decode(raw, entry, size=size)
        if isinstance(decoded, Raster):
            return decoded
        if raw.startswith(png.MAGIC):
            png.decode(raw)  # It refuses a file with too few rows, which Pillow fills with class 0.
        image = decoded.convert("RGB") if decoded.mode == "CMYK" else decoded
        return Raster(_numeric(np.asarray(image), entry), _palette(image), image.mode == "1")


def read_pixels(raw: bytes, name: object, upright: bool = True) -> Pixels:
    """The grey levels or colours that a photo shows, at its own depth: (height, width, channels)."""
    decoded = decode(raw, name, upright)
    if isinstance(decoded, Raster):
        return shown_pixels(decoded)
    with decoding(name):
        mode = _shown_mode(decoded)
        return np.atleast_3d(np.asarray(decoded if decoded.mode == mode else decoded.convert(mode)))


def shown_pixels(raster: Raster) -> Pixels:
    """(height, width, channels), with a palette looked up and values of under 8 bits spread from black to white."""
    if raster.palette is not None:
        return raster.palette[raster.pixels, : _channels(raster.palette)]
    pixels = np.atleast_3d(raster.pixels)
    if raster.bits and raster.bits < 8:
        return (pixels * (255 / ((1 << raster.bits) - 1))).round().astype(np.uint8)
    return pixels


def _shown_mode(image: Image.Image) -> str:
    palette = _palette(image)
    grey = image.mode in ("1", "L", "LA") or (palette is not None and _channels(palette) == 1)
    return ("L" if grey else "RGB") + "A" * image.has_transparency_data


def as_raster(array: object, size: Size | None, name: object) -> Raster:
    """An array from a training loop, held to the same rules as a file."""
    pixels = np.asarray(array)
    return Raster(_numeric(pixels.reshape(_require_size(pixels.shape, size, name)), name))


def one_channel(pixels: Pixels) -> Pixels | None:
    """The grey values, without any alpha; None if the picture is in colour."""
    if pixels.ndim == 2:
        return pixels
    grey = pixels[..., 0]
    is_grey = pixels.shape[2] < 3 or (np.array_equal(grey, pixels[..., 1]) and np.array_equal(grey, pixels[..., 2]))
    return np.ascontiguousarray(grey) if is_grey else None


def packed_colors(pixels: Pixels) -> NDArray[np.uint32]:
    """0xRRGGBB for each pixel."""
    red, green, blue = (pixels[..., channel].astype(np.uint32) for channel in range(3))
    return (red << 16 | green << 8 | blue).astype(np.uint32, copy=False)


def _npy_header(raw: bytes) -> tuple[tuple[int, ...], bool, np.dtype[np.generic], int]:
    """The shape, whether the values run by column, their type, and where they start."""
    stream = io.BytesIO(raw)
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    return *read(stream), stream.tell()


def _decode_npy(raw: bytes, name: object, size: Size | None) -> Raster:
    shape, by_column, dtype, start = _npy_header(raw)
    plain = _require_size(shape, size, name)
    _numeric(np.empty(0, dtype), name)
    values = np.frombuffer(raw, dtype, math.prod(shape), start)
    return Raster(_numeric(values.reshape(shape, order="F" if by_column else "C").reshape(plain), name))


def _decode_tiff(raw: bytes, name: object, upright: bool, size: Size | None) -> Image.Image | Raster:
    with open_tiff(raw) as picture:
        turn = _known(picture.turn)
        height, width, channels = picture.shape
        sides = (width, height) if upright and turn in SIDEWAYS else (height, width)
        shape = _require_size((*sides, channels), size or sides, name)
        if picture.other_colors:
            image = open_photo(raw, name).convert("RGB")  # Pillow turns a TIFF upright by itself.
            return image if upright else Image.fromarray(_turned(np.asarray(image), UNDONE_BY.get(turn, turn)))
        pixels = _turned(picture.pixels(), turn if upright else 1).reshape(shape)
        return Raster(_numeric(pixels, name), picture.palette, picture.bits == 1, picture.bits)


def _known(turn: object) -> int:
    return turn if isinstance(turn, int) and 1 <= turn <= 8 else 1


def _turned(pixels: Pixels, turn: int) -> Pixels:
    """Upright, from the way that they are stored under an EXIF orientation."""
    if turn in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def _palette(image: Image.Image) -> NDArray[np.uint8] | None:
    if image.mode != "P":
        return None
    colors = bytes(image.palette.palette if image.format == "PNG" and image.palette else image.getpalette() or [])
    return np.frombuffer(colors[:768].ljust(768, b"\0"), np.uint8).reshape(256, 3)


def _channels(palette: NDArray[np.uint8]) -> int:
    return 1 if (palette == palette[:, :1]).all() else 3


def _numeric(pixels: Pixels, name: object) -> Pixels:
    if pixels.dtype.kind not in "buif" or pixels.itemsize > 8:
        raise Refused(f"{name} holds {brief(pixels.dtype)} values, not plain numbers.")
    # Pillow keeps true as 255, so booleans are converted, never reinterpreted.
    return np.ascontiguousarray(pixels, np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("="))


def _require_size(shape: tuple[int, ...], size: Size | None, name: object) -> tuple[int, ...]:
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
