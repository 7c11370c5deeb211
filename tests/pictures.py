"""Synthetic picture files of every format, depth and arrangement, each with the pixels that it shows."""

import io
import struct
import zlib
from typing import NamedTuple

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageOps

HEIGHT, WIDTH = 24, 40


class Picture(NamedTuple):
    ending: str
    raw: bytes
    pixels: np.ndarray  # (height, width, channels), upright


def values(channels, dtype="u1", seed=0):
    rng, dtype = np.random.default_rng([seed, channels]), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(size=(HEIGHT, WIDTH, channels)).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (HEIGHT, WIDTH, channels), dtype, endpoint=True)


def flat(pixels):
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def by_pillow(image, format, **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(flat(image))
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def by_tifffile(*pages, **options):
    with tifffile.TiffWriter(file := io.BytesIO(), byteorder=options.pop("byteorder", None)) as writer:
        for page in pages:
            writer.write(page, **options)
    return file.getvalue()


def exif_turning(turn):
    exif = Image.Exif()
    exif[0x0112] = turn
    return exif


def upright(pixels, turn):
    """As Pillow turns them."""
    positions = Image.fromarray(np.arange(HEIGHT * WIDTH, dtype=np.int32).reshape(HEIGHT, WIDTH))
    positions.getexif()[0x0112] = turn
    return pixels.reshape(HEIGHT * WIDTH, -1)[np.asarray(ImageOps.exif_transpose(positions))]


def with_late_exif(png, turn):
    chunk = b"eXIf" + exif_turning(turn).tobytes()[6:]
    return png[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[-12:]


def as_others_read(raw, ending):
    """With libraries alone: (height, width, channels), upright."""
    if ending == ".npy":
        return np.atleast_3d(np.load(io.BytesIO(raw)))
    if ending in (".tif", ".tiff"):
        return np.atleast_3d(tifffile.imread(io.BytesIO(raw)))
    if ending == ".png":
        return np.atleast_3d(imagecodecs.png_decode(raw))
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(raw)))
    return np.atleast_3d(np.asarray(image.convert("RGB") if image.mode == "CMYK" else image))


def _lossy(ending, raw):
    return Picture(ending, raw, as_others_read(raw, ending))


def pictures(seed=0):
    """By name."""
    made = {}
    for channels in (1, 2, 3, 4):
        layout = {
            "photometric": "rgb" if channels > 2 else "minisblack",
            "extrasamples": ["unassalpha"] if channels in (2, 4) else None,
            "metadata": None,
        }
        for dtype in ("u1", "u2"):
            pixels = values(channels, dtype, seed)
            made[f"png-{dtype}-{channels}"] = Picture(".png", imagecodecs.png_encode(flat(pixels)), pixels)
        for dtype in ("u1", "u2", "i2", "u4", "f4"):
            pixels = values(channels, dtype, seed)
            made[f"tiff-{dtype}-{channels}"] = Picture(".tif", by_tifffile(flat(pixels), **layout), pixels)
            if channels > 1 and dtype in ("u1", "u2", "f4"):
                planar = by_tifffile(pixels.transpose(2, 0, 1), planarconfig="separate", **layout)
                made[f"tiff-planar-{dtype}-{channels}"] = Picture(".tif", planar, pixels)
    grey, color, deep, cloud = (
        values(1, "u1", seed),
        values(3, "u1", seed),
        values(3, "u2", seed),
        values(3, "f4", seed),
    )
    two, bits = values(2, "u1", seed), grey > 127
    made["tiff-point-cloud"] = Picture(".tiff", by_tifffile(cloud, photometric="rgb"), cloud)
    made["tiff-rows-as-pages"] = Picture(".tif", by_tifffile(two), two)
    made["tiff-pages"] = Picture(".tif", by_tifffile(color, color[::-1], metadata=None), color)
    made["tiff-stack"] = Picture(".tif", by_tifffile(np.stack([flat(grey), 255 - flat(grey)])), grey)
    made["tiff-tiled"] = Picture(
        ".tif", by_tifffile(deep, photometric="rgb", tile=(16, 16), compression="lzw", byteorder=">"), deep
    )
    made["tiff-white-is-zero"] = Picture(".tif", by_tifffile(flat(grey), photometric="miniswhite"), 255 - grey)
    made["tiff-4-bit"] = Picture(".tif", by_tifffile(flat(grey) >> 4, bitspersample=4), (grey >> 4) * 17)
    cmyk = Image.fromarray(color).convert("CMYK")
    made["tiff-cmyk-turned"] = Picture(".tif", by_pillow(cmyk, "TIFF", tiffinfo={274: 6}), upright(color, 6))
    palette = Image.fromarray(color).quantize(13)
    for ending, format in ((".png", "PNG"), (".tif", "TIFF"), (".bmp", "BMP")):
        made[f"{ending[1:]}-palette"] = Picture(ending, by_pillow(palette, format), np.asarray(palette.convert("RGB")))
        made[f"{ending[1:]}-1-bit"] = Picture(ending, by_pillow(bits, format), bits * np.uint8(255))
    see_through = by_pillow(palette, "PNG", transparency=3)
    made["png-palette-transparent"] = Picture(".png", see_through, imagecodecs.png_decode(see_through))
    for turn in range(2, 9):
        tagged = by_tifffile(deep, photometric="rgb", extratags=[(274, "H", 1, turn)])
        made[f"tiff-turned-{turn}"] = Picture(".tif", tagged, upright(deep, turn))
    made["png-turned"] = Picture(".png", by_pillow(color, "PNG", exif=exif_turning(8)), upright(color, 8))
    made["png-turned-late"] = Picture(".png", with_late_exif(made["png-u2-3"].raw, 6), upright(deep, 6))
    made["png-grey-turned-late"] = Picture(".png", with_late_exif(made["png-u1-1"].raw, 5), upright(grey, 5))
    made["bmp-1"], made["bmp-3"] = (Picture(".bmp", by_pillow(pixels, "BMP"), pixels) for pixels in (grey, color))
    clear = values(4, "u1", seed)
    made["webp-4"] = Picture(".webp", by_pillow(clear, "WEBP", lossless=True, exact=True), clear)
    made["webp-lossy"] = _lossy(".webp", by_pillow(color, "WEBP"))
    made["jpeg-grey"] = _lossy(".jpg", by_pillow(grey, "JPEG", subsampling=2))
    made["jpeg-cmyk"] = _lossy(".jpg", by_pillow(cmyk, "JPEG"))
    made["jpeg-rgb"] = _lossy(".jpeg", by_pillow(color, "JPEG", keep_rgb=True))
    made["jpeg-progressive"] = _lossy(".jpg", by_pillow(color, "JPEG", progressive=True, subsampling=1))
    made["jpeg-turned"] = _lossy(".jpg", by_pillow(color, "JPEG", exif=exif_turning(6), restart_marker_blocks=2))
    scans = by_pillow(color, "JPEG", progressive=True).split(b"\xff\xda")
    made["jpeg-without-its-last-scans"] = _lossy(".jpg", b"\xff\xda".join(scans[:2]) + b"\xff\xd9")
    made["png-called-jpg"] = Picture(".jpg", made["png-u1-3"].raw, color)
    return made
