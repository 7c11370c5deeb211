"""Copies of pictures whose bytes say as little as they can besides the pixels.

Only a JPEG stays compressed. The length of a compressed file follows its content, and can be read without decoding it.
"""

import io
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np
import tifffile

from flawboard_eval.io import jpeg
from flawboard_eval.io.geometry import Pixels
from flawboard_eval.io.images import Header, decoding, read_header, read_pixels

JPEG_ENDINGS = (".jpg", ".jpeg")
TIFF_ENDINGS = (".tif", ".tiff")


@dataclass(frozen=True, slots=True)
class Trace:
    """What can be read of a file without decoding it."""

    header: Header
    encoding: jpeg.Encoding | None  # Of a JPEG.

    @classmethod
    def of(cls, raw: bytes, name: object, upright: bool = True) -> Trace:
        header = read_header(raw, name)
        header = header if upright else replace(header, turn=1)
        with decoding(name):
            return cls(header, jpeg.encoding_of(raw) if header.format == "JPEG" else None)


@dataclass(frozen=True)
class Container:
    """What a set of pictures are all written as."""

    ending: str
    channels: int

    @classmethod
    def for_all(cls, headers: Collection[Header], endings: Collection[str], keep_jpeg: bool = True) -> Container:
        """The one ending that the files have, if that format holds them all exactly. Otherwise PNG, or else TIFF."""
        color = any(header.channels > 2 for header in headers)
        alpha = any(header.channels in (2, 4) for header in headers)
        dtypes = {header.dtype.name for header in headers}
        holding = [*TIFF_ENDINGS, ".npy"]
        if dtypes <= {"uint8", "uint16"}:
            holding.insert(0, ".png")
        if dtypes == {"uint8"} and not alpha:
            holding.append(".bmp")
        if keep_jpeg and all(header.format == "JPEG" for header in headers):
            holding += JPEG_ENDINGS
        spellings = {ending.lower() for ending in endings}
        alike = len(spellings) == 1 or spellings in ({*JPEG_ENDINGS}, {*TIFF_ENDINGS})
        own = min(spellings, key=len)
        return cls(own if alike and own in holding else holding[0], (3 if color else 1) + alpha)

    @property
    def is_jpeg(self) -> bool:
        return self.ending in JPEG_ENDINGS


def plain_copy(raw: bytes, name: object, container: Container, upright: bool = True) -> bytes:
    """Without `upright`, the file's orientation tag is ignored."""
    if container.is_jpeg:
        return plain_jpeg(raw, name, upright)
    with decoding(name):
        return _uncompressed(widened(read_pixels(raw, name, upright), container.channels), container.ending)


def plain_jpeg(raw: bytes, name: object, upright: bool = True) -> bytes:
    turn = read_header(raw, name).turn if upright else 1
    with suppress(imagecodecs.JpegError):
        copy = jpeg.transcoded(raw, turn)
        # Decoders smooth a progressive file that lacks its last scans, and would not smooth the copy.
        if jpeg.is_sequential(raw) or np.array_equal(read_pixels(raw, name, False), read_pixels(copy, name, False)):
            return copy
    return jpeg.without_metadata(raw, turn)


def widened(pixels: Pixels, channels: int) -> Pixels:
    """Grey as three equal colours, and a missing alpha channel as an opaque one."""
    present = pixels.shape[2]
    if present == channels:
        return pixels
    opaque = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    wide = np.full((*pixels.shape[:2], channels), opaque, pixels.dtype)
    wide[..., : 3 if channels > 2 else 1] = pixels[..., : 3 if present > 2 else 1]
    if present in (2, 4):
        wide[..., -1] = pixels[..., -1]
    return wide


def _uncompressed(pixels: Pixels, ending: str) -> bytes:
    channels = pixels.shape[2]
    pixels = np.ascontiguousarray(pixels[..., 0] if channels == 1 else pixels)
    if ending == ".png":
        return bytes(imagecodecs.png_encode(pixels, level=0, filter=imagecodecs.PNG.FILTER.NONE))
    if ending == ".bmp":
        return bytes(imagecodecs.bmp_encode(pixels))
    file = io.BytesIO()
    if ending == ".npy":
        np.save(file, pixels)
    else:
        tifffile.imwrite(
            file,
            pixels,
            photometric="rgb" if channels > 2 else "minisblack",
            planarconfig="contig" if channels > 1 else None,
            extrasamples=["unassalpha"] if channels in (2, 4) else None,
            metadata=None,
            software=False,
        )
    return file.getvalue()
