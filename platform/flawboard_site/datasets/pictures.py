"""Pictures made for a screen. Each is drawn afresh from pixels, so that it carries nothing else of its file."""

from typing import NamedTuple

import numpy as np
import PIL.Image

from flawboard_eval.datasets.export.writers import palette
from flawboard_eval.datasets.label_geometry import paint
from flawboard_eval.datasets.model import IGNORE, Labels
from flawboard_eval.io import photos
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused
from flawboard_site.datasets.models import Image
from flawboard_site.datasets.selectors.gallery import layers_of
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.files.places import path_of

LARGEST = 8192  # Pixels along a side of a picture.
SMALL = 1 << 19  # Up to this many pixels a picture is sent without loss, since it will be zoomed into.
THUMBNAIL_SIZE = (240, 160)
DARKEST = 64  # A picture with no brighter pixel is stretched. A label map holds small numbers, and would look black.
MASK_OPACITY = 130
OTHER_OPACITIES = {0: 0, IGNORE: 60}  # By the value in a label map.


class Picture(NamedTuple):
    content: bytes
    media_type: str


def draw_layer(image: Image, layer: str) -> Picture | None:
    """None if the image has no such layer."""
    if layer == "thumbnail":
        return Picture(path_of(image.thumbnail_id).read_bytes(), "image/jpeg")
    if layer == "mask":
        labels = labels_of(image)
        return None if labels is None else _draw_mask(image, labels)
    return _draw_frame(image, layer) if layer in layers_of(image, labelled=False) else None


def _draw_mask(image: Image, labels: Labels) -> Picture:
    overlay = PIL.Image.fromarray(paint(labels, image.height, image.width))
    overlay.putpalette(palette(image.table))
    colors = overlay.getpalette() or []
    translucent = bytearray()
    for value in range(256):
        translucent += bytes([*colors[3 * value : 3 * value + 3], OTHER_OPACITIES.get(value, MASK_OPACITY)])
    overlay.putpalette(bytes(translucent), "RGBA")
    return Picture(photos.as_png(overlay), "image/png")


def _draw_frame(image: Image, layer: str) -> Picture:
    file = {"thermal": image.thermal_id, "range": image.range_id}.get(layer) or image.visible_id
    decode = photos.decode_range if layer == "range" else photos.decode_photo
    shown = decode(path_of(file).read_bytes(), image.name, upright=not image.as_stored)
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
