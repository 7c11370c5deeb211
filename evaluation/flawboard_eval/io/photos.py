"""Photos for people and descriptors to look at."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.geometry import Pixels
from flawboard_eval.io.images import Raster, decode, decoding, read_header, read_pixels, shown_pixels

type Span = tuple[float, float]  # The values that become black and white.


def decode_photo(raw: bytes, name: object, upright: bool = True, span: Span | None = None) -> Image.Image:
    """The image in 8 bits: L, RGB or RGBA. Deeper values are spread over `span`, or else stretched to be seen."""
    image = decode(raw, name, upright)
    with decoding(name):
        if isinstance(image, Raster):
            pixels = shown_pixels(image)
            pixels = pixels if pixels.dtype == np.uint8 else _in_8_bits(pixels, span)
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] < 3 else pixels)
        if image.mode in ("L", "RGB", "RGBA"):
            return image
        image.info.pop("transparency", None)
        return image.convert("L" if image.mode in ("1", "LA") else "RGB")


def decode_range(raw: bytes, name: object, upright: bool = True) -> Image.Image:
    """Range data to be seen. Of a point cloud that is the depth, stretched over the points that were measured."""
    header = read_header(raw, name)
    if header.channels != 3 or header.dtype.kind != "f":
        return decode_photo(raw, name, upright)
    depth = _finite(read_pixels(raw, name, upright)[..., 2])
    measured = depth != 0
    low, high = np.percentile(depth[measured], (0.1, 99.9)) if measured.any() else (0, 1)
    return Image.fromarray(_stretched(depth, (low, high)) * measured)


def deep_span(raw: bytes, name: object) -> Span | None:
    """Where its values lie, stray pixels aside, if it has more than 8 bits."""
    if read_header(raw, name).dtype == np.uint8:
        return None
    low, high = np.percentile(_finite(_without_alpha(read_pixels(raw, name))), (0.01, 99.99))
    return float(low), float(high)


def _in_8_bits(pixels: Pixels, span: Span | None) -> NDArray[np.uint8]:
    """A fourth channel is alpha or a thermal frame, so it has a scale of its own."""
    colors = _stretched(_finite(_without_alpha(pixels)), span)
    if pixels.shape[2] < 4:
        return colors
    fourth = _finite(pixels[..., 3:])
    constant = fourth.min() == fourth.max()
    return np.dstack([colors, np.full(fourth.shape, 255, np.uint8) if constant else _stretched(fourth, None)])


def _stretched(values: NDArray[np.float32], span: Span | None) -> NDArray[np.uint8]:
    low, high = span or np.percentile(values[::4, ::4], (0.1, 99.9))
    return ((values - low) * (255 / (high - low or 1))).round().clip(0, 255).astype(np.uint8)


def _without_alpha(pixels: Pixels) -> Pixels:
    return pixels[..., : 3 if pixels.shape[2] > 2 else 1]


def _finite(values: Pixels) -> NDArray[np.float32]:
    return np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)


def thermal_in_alpha(image: Image.Image) -> bool:
    """An alpha channel with many levels that is nowhere much of a cut-out holds a second picture."""
    if image.mode != "RGBA":
        return False
    counts = image.getchannel("A").histogram()
    return sum(map(bool, counts)) > 8 and counts[255] < sum(counts) / 2


def read_thermal(raw: bytes, name: object, upright: bool = True) -> NDArray[np.float32]:
    """A thermal frame as its file's own values, which may be deeper than 8 bits: (height, width)."""
    if read_header(raw, name).dtype == np.uint8:
        return _finite(np.asarray(decode_photo(raw, name, upright).convert("L")))
    values = read_pixels(raw, name, upright)
    return _finite(values[..., 0] if values.shape[2] < 3 else values[..., :3].mean(axis=2))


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
