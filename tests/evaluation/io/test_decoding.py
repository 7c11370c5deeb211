"""One decoder reads photos, masks and downloads, and a plain copy has its source's exact pixels."""

import io
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from flawboard import Refused
from flawboard_eval.io.images import read_header, read_pixels, read_raster, shown_pixels, upright_size
from flawboard_eval.io.photos import decode_photo, decode_range
from flawboard_eval.io.plain_files import Container, Trace, plain_copy
from flawboard_eval.io.tree import Entry
from tests.pictures import HEIGHT, WIDTH, as_others_read, by_pillow, by_tifffile, pictures, values

PICTURES = pictures()
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def copies(files, ending):
    container = Container.for_all([read_header(raw, "a") for raw in files], [ending])
    return [plain_copy(raw, "a", container) for raw in files], container.ending


@pytest.mark.parametrize("name", PICTURES)
def test_header_photo_mask_and_copy_all_agree_with_the_source(name):
    ending, raw, pixels = PICTURES[name]
    height, width, channels = pixels.shape

    np.testing.assert_array_equal(read_pixels(raw, name), pixels, strict=True)
    header = read_header(raw, name)
    assert (header.channels, header.dtype) == (channels, pixels.dtype)
    assert upright_size(Entry.of(name, raw)) == (width, height)

    photo = np.atleast_3d(np.asarray(decode_photo(raw, name)))
    assert photo.shape[:2] == (height, width)
    if pixels.dtype == np.uint8:
        assert np.array_equal(photo[..., 0], pixels[..., 0])
    else:
        assert np.corrcoef(photo[..., 0].ravel(), pixels[..., 0].ravel())[0, 1] > 0.99
    assert decode_photo(raw, name, upright=False).size == (WIDTH, HEIGHT)

    if name not in ("tiff-pages", "tiff-stack"):
        mask = read_raster(Entry.of(name, raw), (height, width))
        shown = np.atleast_3d(mask.pixels) * np.uint8(255) if mask.bilevel else shown_pixels(mask)
        assert np.array_equal(shown[..., :3], pixels[..., :3])

    (copy,), ending = copies([raw], ending)
    np.testing.assert_array_equal(as_others_read(copy, ending), pixels, strict=True)


def test_a_mask_of_several_pages_is_refused():
    with pytest.raises(Refused, match="has 2 pages"):
        read_raster(Entry.of("mask.tif", PICTURES["tiff-stack"].raw))


def test_an_ignored_tag_leaves_a_tiff_as_it_is_stored():
    for name, stored in (("tiff-cmyk-turned", values(3)), ("tiff-turned-7", values(3, "u2"))):
        assert np.array_equal(read_pixels(PICTURES[name].raw, name, upright=False), stored)


def test_a_point_cloud_with_gaps_can_be_viewed():
    cloud = values(3, "f4")
    cloud[:4], cloud[4:6] = np.nan, np.inf
    shown = decode_photo(by_tifffile(cloud, photometric="rgb"), "xyz.tiff")
    assert (shown.mode, shown.getextrema()) == ("RGB", ((0, 255),) * 3)


def test_a_point_cloud_shows_its_relief_though_unmeasured_points_lie_at_zero():
    cloud = values(3, "f4")
    cloud[..., 2] = np.linspace(0.50, 0.51, WIDTH)
    cloud[:4] = 0
    shown = np.asarray(decode_range(by_tifffile(cloud, photometric="rgb"), "xyz.tiff"))
    assert not shown[:4].any()
    assert shown[4] == pytest.approx(np.linspace(0, 255, WIDTH), abs=1)


def test_the_same_pixels_give_the_same_png_however_they_were_saved():
    grey = values(1) // 85 * 85
    image, text = Image.fromarray(grey[..., 0]), PngImagePlugin.PngInfo()
    text.add_text("Title", "cracked")
    text.add(b"gAMA", (45455).to_bytes(4))
    files = [
        by_pillow(image, "PNG", compress_level=1),
        by_pillow(image, "PNG", optimize=True, pnginfo=text, dpi=(300, 300)) + b"cracked",
        by_pillow(image.convert("RGB"), "PNG", icc_profile=PROFILE),
        by_pillow(image.convert("RGBA"), "PNG"),
        by_pillow(image.convert("LA"), "PNG"),
        by_pillow(image.convert("RGB").quantize(4), "PNG", bits=2),
        by_pillow(image, "BMP"),
        by_pillow(image, "TIFF", compression="tiff_lzw"),
    ]
    (copy,) = set(copies(files, ".png")[0])
    assert np.array_equal(Image.open(io.BytesIO(copy)), image.convert("RGBA"))


@pytest.mark.parametrize(("ending", "format"), [(".png", "PNG"), (".tif", "TIFF"), (".bmp", "BMP")])
def test_the_length_of_a_lossless_copy_does_not_depend_on_its_content(ending, format):
    busy, blank = copies([by_pillow(pixels, format) for pixels in (values(3), values(3) * 0)], ending)[0]
    assert len(busy) == len(blank)


def test_the_same_coefficients_give_the_same_jpeg_however_they_were_packed():
    settings = [
        {},
        {"optimize": True},
        {"progressive": True},
        {"restart_marker_rows": 1},
        {"dpi": (300, 300), "comment": "cracked", "icc_profile": PROFILE, "xmp": b"cracked"},
    ]
    files = [by_pillow(values(3), "JPEG", **options) for options in settings]
    # Channels that are numbered from 0, as some encoders do.
    files.append(
        files[0]
        .replace(b"\3\1\x22\0\2\x11\1\3\x11\1", b"\3\0\x22\0\1\x11\1\2\x11\1")
        .replace(b"\3\1\0\2\x11\3\x11", b"\3\0\0\1\x11\2\x11")
    )
    files.append(files[0] + files[1])
    assert len(set(files)) == 7
    (copy,) = set(copies(files, ".jpg")[0])
    assert np.array_equal(as_others_read(copy, ".jpg"), as_others_read(files[0], ".jpg"))


def test_a_damaged_file_is_refused_or_else_can_be_handed_out():
    rng, refused = np.random.default_rng(0), 0
    for name, (ending, raw, _) in list(PICTURES.items()) * 6:
        damaged = bytearray(raw)
        damaged[rng.integers(8, min(len(raw), 700))] = rng.integers(256)
        try:
            size, header = decode_photo(bytes(damaged), name).size, Trace.of(bytes(damaged), name).header
        except Refused:
            refused += 1
            continue
        copy = plain_copy(bytes(damaged), name, Container.for_all([header], [ending]))
        assert decode_photo(copy, name).size == size == header.upright_size, name
    assert 0 < refused < 6 * len(PICTURES)


@pytest.mark.parametrize("chunk", [None, (b"tRNS", b"\0\3"), (b"gAMA", (20_000).to_bytes(4)), (b"sBIT", b"\4")])
def test_a_grey_label_map_keeps_its_values_whatever_else_its_png_says(chunk):
    labels = np.random.default_rng(0).integers(9, size=(HEIGHT, WIDTH), dtype=np.uint8)
    extras = PngImagePlugin.PngInfo()
    if chunk:
        extras.add(*chunk)
    transparency = {"transparency": 3} if chunk and chunk[0] == b"tRNS" else {}  # Pillow writes that chunk only so.
    file = Entry.of("a.png", by_pillow(Image.fromarray(labels), "PNG", pnginfo=extras, **transparency))
    assert chunk is None or chunk[0] in file.read()
    np.testing.assert_array_equal(read_raster(file, (HEIGHT, WIDTH)).pixels, labels, strict=True)
    with pytest.raises(Refused, match="Transpose it"):
        read_raster(file, (WIDTH, HEIGHT))
    with pytest.raises(Refused, match="cannot be decoded"):
        read_raster(Entry.of("a.png", file.read()[:-40]))


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "1"])
def test_a_label_map_with_fewer_rows_than_its_header_says_is_refused(mode):
    Image.new(mode, (8, 3)).save(file := io.BytesIO(), "PNG")
    raw = file.getvalue()
    header = raw[12:20] + (6).to_bytes(4) + raw[24:29]
    taller = raw[:12] + header + zlib.crc32(header).to_bytes(4) + raw[33:]
    assert read_raster(Entry("whole.png", 0, lambda: raw)).pixels.shape[:2] == (3, 8)
    with pytest.raises(Refused, match=r"short\.png"):
        read_raster(Entry("short.png", 0, lambda: taller))
