"""Pictures made for a screen. Each is drawn afresh from pixels, so that it carries nothing else of its file."""

import math
from typing import NamedTuple

import numpy as np
import PIL.Image

from flawboard_eval.datasets.export.writers import palette
from flawboard_eval.datasets.label_runs import paint_thinned
from flawboard_eval.datasets.model import IGNORE
from flawboard_eval.io import photos
from flawboard_eval.io.images import read_header
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused
from flawboard_site.datasets import models
from flawboard_site.datasets.models import Image
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.files.places import path_of

LARGEST = 8192  # Pixels along a side of a picture.
SMALL = 1 << 19  # Up to this many pixels a picture is sent without loss, since it will be zoomed into.
THUMBNAIL_SIZE = (240, 160)
DARKEST = 64  # A picture with no brighter pixel is stretched. A label map holds small numbers, and would look black.
MASK_PIXELS = 1 << 24  # A larger mask is thinned to about so many.
MASK_OPACITY = 130
OTHER_OPACITIES = {0: 0, IGNORE: 60}  # By the value in a label map.


class Picture(NamedTuple):
    content: bytes
    media_type: str


def draw_mask(image: Image) -> Picture | None:
    """None if its labels are unknown."""
    labels = labels_of(image)
    if labels is None:
        return None
    step = math.ceil(math.sqrt(image.width * image.height / MASK_PIXELS))
    overlay = PIL.Image.fromarray(paint_thinned(labels, image.height, image.width, step))
    overlay.putpalette(palette(image.table))
    colors = overlay.getpalette() or []
    translucent = bytearray()
    for value in range(256):
        translucent += bytes([*colors[3 * value : 3 * value + 3], OTHER_OPACITIES.get(value, MASK_OPACITY)])
    overlay.putpalette(bytes(translucent), "RGBA")
    return Picture(photos.as_png(overlay), "image/png")


def file_of(image: Image, layer: str) -> str:
    """The SHA-256 of the file that holds its photo, thermal frame or range frame."""
    return {"thermal": image.thermal_id, "range": image.range_id}.get(layer) or image.visible_id


def fits_screen(image: Image, layer: str) -> bool:
    """A frame may be larger than its photo."""
    if image.is_large or layer == "visible":
        return not image.is_large
    header = read_header(path_of(file_of(image, layer)).read_bytes(), image.name)
    return header.width * header.height <= models.SCREEN_PIXELS


def draw_frame(image: Image, layer: str) -> Picture:
    """It decodes the whole file, so a web process calls it only for one that `fits_screen`."""
    decode = photos.decode_range if layer == "range" else photos.decode_photo
    shown = decode(path_of(file_of(image, layer)).read_bytes(), image.name, upright=not image.as_stored)
    shown = shown.getchannel("A") if layer == "thermal" and image.thermal_in_alpha else photos.without_alpha(shown)
    if image.split.secret:
        shown = shown.convert("RGB")  # A grey one would tell how its file was saved.
    if shown.width * shown.height <= SMALL:
        return Picture(photos.as_png(shown), "image/png")
    return Picture(photos.as_jpeg(photos.shrunk(shown, LARGEST, LARGEST), 92), "image/jpeg")


def thumbnail_of(file: Entry) -> bytes:
    """A JPEG of any picture, be it a photo or a mask. Empty if it cannot be read."""
    try:
        picture = photos.without_alpha(photos.decode_photo(file.read(), file))
    except Refused:
        return b""
    brightest = int(np.max(picture.getextrema()))
    if 0 < brightest < DARKEST:
        picture = PIL.Image.eval(picture, lambda value: value * 255 // brightest)
    return photos.as_jpeg(photos.shrunk(picture, *THUMBNAIL_SIZE), 80)
