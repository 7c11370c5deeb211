"""Photos for people and descriptors to look at, and copies of them that carry no metadata."""

import io
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from flawboard_eval.io import png
from flawboard_eval.io.images import (
    ARRAY_MAGIC,
    NPY_MAGIC,
    TIFF_MAGIC,
    decoding,
    open_photo,
    orientation,
    read_raster,
)
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused

# JPEG segments and PNG chunks that change how the pixels are read. Everything else optional is metadata.
JPEG_KEPT = (b"ICC_PROFILE", b"Adobe")
PLAIN_JFIF = b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"  # Without a resolution or a preview.
PNG_KEPT = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"sBIT")

type Span = tuple[float, float]  # The values that become black and white.


def decode_photo(raw: bytes, name: object, upright: bool = True, span: Span | None = None) -> Image.Image:
    """The image in 8 bits: L, RGB or RGBA. Deeper values are spread over `span`, or else stretched to be seen."""
    with decoding(name):
        decoded = _decoded(raw, name, upright)
        if isinstance(decoded, Image.Image):
            return decoded
        low, high = span or np.percentile(decoded[::4, ::4], (0.1, 99.9))
        return Image.fromarray(((decoded - low) * (255 / (high - low or 1))).round().clip(0, 255).astype(np.uint8))


def deep_span(raw: bytes, name: object) -> Span | None:
    """Where its values lie, stray pixels aside, if it has more than 8 bits."""
    with decoding(name):
        if not raw.startswith(ARRAY_MAGIC) and not _is_deep(open_photo(raw, name)):
            return None
        if isinstance(decoded := _decoded(raw, name, False), Image.Image):
            return None
        low, high = np.percentile(decoded, (0.01, 99.99))
        return float(low), float(high)


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("F", "I"))


def _decoded(raw: bytes, name: object, upright: bool) -> Image.Image | NDArray[np.float32]:
    try:
        image = open_photo(raw, name)
    except Refused:
        if not raw.startswith(ARRAY_MAGIC):
            raise
        return _finite(read_raster(Entry.of(str(name), raw)).pixels)
    image.load()
    if upright and orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
    if _is_deep(image):
        return _finite(np.asarray(image))
    return image if image.mode in ("L", "RGB", "RGBA") else image.convert("L" if image.mode in ("1", "LA") else "RGB")


def _finite(values: NDArray[Any]) -> NDArray[np.float32]:
    if values.ndim == 3:
        values = values[..., :3] if values.shape[2] > 2 else values[..., 0]
    return np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)


def thermal_in_alpha(image: Image.Image) -> bool:
    """An alpha channel with many levels that is nowhere much of a cut-out holds a second picture."""
    if image.mode != "RGBA":
        return False
    counts = image.getchannel("A").histogram()
    return sum(map(bool, counts)) > 8 and counts[255] < sum(counts) / 2


def without_alpha(image: Image.Image) -> Image.Image:
    return image.convert("RGB") if image.mode == "RGBA" else image


def shrunk(image: Image.Image, width: int, height: int) -> Image.Image:
    scale = min(1.0, width / image.width, height / image.height)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0)


def as_jpeg(image: Image.Image, quality: int = 85) -> bytes:
    out = io.BytesIO()
    image.info.clear()  # Pillow would carry a comment over.
    image.save(out, "JPEG", quality=quality)
    return out.getvalue()


def as_png(image: Image.Image) -> bytes:
    out = io.BytesIO()
    image.info.clear()
    image.save(out, "PNG", compress_level=3)
    return out.getvalue()


def scrubbed(raw: bytes, suffix: str, keep_orientation: bool = True) -> bytes:
    """The same pixels in a file of that ending, without names, dates, comments or previews."""
    if raw.startswith(NPY_MAGIC):
        return raw
    if suffix in (".tif", ".tiff") and raw.startswith(TIFF_MAGIC) and not _unusual_tiff(raw):
        out, pixels = io.BytesIO(), read_raster(Entry.of("image", raw))
        values = pixels.pixels if pixels.palette is None else pixels.palette[pixels.pixels]
        tifffile.imwrite(out, values, compression="zlib", metadata=None, software=False)
        return out.getvalue()
    image = open_photo(raw, "image")
    turn = orientation(image) if keep_orientation else 1
    if suffix in (".jpg", ".jpeg") and image.format in ("JPEG", "MPO"):
        return _scrubbed_jpeg(raw, turn)
    if suffix == ".png" and image.format == "PNG" and turn == 1:
        return raw[:8] + b"".join(chunk for kind, chunk in png.chunks(raw) if kind in PNG_KEPT)
    image = ImageOps.exif_transpose(image) if turn != 1 else image
    image = image.convert("RGB") if image.mode in ("CMYK", "YCbCr") else image.copy()
    image.info.clear()
    out = io.BytesIO()
    image.save(out, Image.registered_extensions()[suffix], lossless=True, exact=True, quality=100)
    return out.getvalue()


def _unusual_tiff(raw: bytes) -> bool:
    """Whether it needs more than its stored values: a turn, or inverted or other colours."""
    with tifffile.TiffFile(io.BytesIO(raw)) as tiff:
        page = tiff.pages.first
        return page.tags.valueof("Orientation", 1) != 1 or page.photometric not in (1, 2) or page.bitspersample < 8


def _scrubbed_jpeg(raw: bytes, turn: int) -> bytes:
    """Re-encoding a JPEG would change its pixels, so its segments are filtered instead."""
    kept, at = [raw[:2]], 2
    if turn != 1:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = turn
        kept += [b"\xff\xe1", (len(body := exif.tobytes()) + 2).to_bytes(2), body]
    while (at := raw.index(b"\xff", at)) and raw[at + 1] != 0xDA:  # Up to the start of the scan.
        end = at + 1 if raw[at + 1] == 0xFF else at + 2 + int.from_bytes(raw[at + 2 : at + 4])
        if raw[at + 1] < 0xE0 or raw[at + 4 : end].startswith(JPEG_KEPT):
            kept.append(raw[at:end])
        elif raw[at + 4 : end].startswith(b"JFIF\0"):
            kept.append(PLAIN_JFIF)
        at = end
    return b"".join([*kept, raw[at:].partition(b"\xff\xd9")[0], b"\xff\xd9"])
