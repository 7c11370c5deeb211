"""Looking at a split: which images pass a filter, and pictures of them made for a screen."""

from collections.abc import Mapping
from typing import Any

import PIL.Image
from django.db.models import Q, QuerySet

from flawboard_eval.datasets.export.writers import palette
from flawboard_eval.datasets.label_geometry import instances_of, paint
from flawboard_eval.datasets.model import IGNORE
from flawboard_eval.io import photos
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets.access import sees_files
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.files.places import path_of
from flawboard_site.web.errors import Forbidden

LAYERS = ("thumbnail", "visible", "thermal", "range", "mask")
LARGEST = 8192  # Pixels along a side of a picture.
SMALL = 1 << 19  # Up to this many pixels a picture is sent without loss, since it will be zoomed into.
MOST_SHAPES = 500


def images_of(split: Split, labelled: bool, filters: Mapping[str, Any]) -> QuerySet[Image]:
    images = split.images.order_by("position").defer("labels")
    chosen = {key: value for key, value in filters.items() if value and key in ("name", "size", "contact", "state")}
    if chosen and not labelled:
        raise Forbidden("This split's labels are hidden, so it cannot be filtered by them.")
    if subset := filters.get("subset"):
        images = images.filter(subset=subset)
    if name := chosen.get("name"):
        holds = Q(pk=None)
        for table in split.version.subsets:
            for index in (index for index, category in enumerate(table.classes) if category.name == name):
                holds |= Q(subset=table.name, traits__contains=f" c{index} ")
        images = images.filter(holds)
    if state := chosen.get("state"):
        images = images.filter(defective=state == "defective")
    for trait in filter(None, map(chosen.get, ("size", "contact"))):
        images = images.filter(traits__contains=f" {trait} ")
    return images


def cover_of(viewer: Viewer, version: Version, count: int) -> dict[str, Any] | None:
    """A few defective images with open labels, for a cover."""
    split = version.splits.filter(access=Split.Access.LABELLED).first() if sees_files(viewer, version) else None
    if split is None:
        return None
    return {"split": split, "images": split.images.filter(defective=True).order_by("position").defer("labels")[:count]}


def annotations_of(image: Image) -> list[dict[str, Any]]:
    """Each defect with its class, box, and outline if it is a polygon."""
    classes, labels = image.table.classes, labels_of(image)
    return [
        {
            "name": classes[one.category].name,
            "box": one.box,
            "polygons": one.shape if isinstance(one.shape, list) else [],
            "crowd": one.crowd,
            "difficult": one.difficult,
        }
        for one in (instances_of(labels) if labels else [])[:MOST_SHAPES]
    ]


def annotations_left_out(image: Image) -> int:
    labels = labels_of(image)
    return max(len(instances_of(labels)) - MOST_SHAPES, 0) if labels else 0


def layers_of(image: Image, labelled: bool) -> list[str]:
    labels = labels_of(image) if labelled else None
    has = {
        "thermal": image.thermal_id or image.thermal_in_alpha,
        "range": image.range_id,
        "mask": labels and (labels.pixels or any(one.shape is not None for one in labels.instances)),
    }
    return [layer for layer in LAYERS if has.get(layer, True)]


def picture(image: Image, layer: str) -> tuple[bytes, str] | None:
    """Content and type. Each is drawn afresh from pixels, so that it carries nothing else of the file."""
    if layer == "thumbnail":
        return path_of(image.thumbnail_id).read_bytes(), "image/jpeg"
    if layer == "mask":
        labels = labels_of(image)
        if labels is None:
            return None
        overlay = PIL.Image.fromarray(paint(labels, image.height, image.width))
        overlay.putpalette(palette(image.table))
        overlay.putpalette(_see_through(overlay.getpalette() or []), "RGBA")
        return photos.as_png(overlay), "image/png"
    if layer not in layers_of(image, labelled=False):
        return None
    file = {"thermal": image.thermal_id, "range": image.range_id}.get(layer) or image.visible_id
    decode = photos.decode_range if layer == "range" else photos.decode_photo
    shown = decode(path_of(file).read_bytes(), image.name, upright=not image.as_stored)
    shown = shown.getchannel("A") if layer == "thermal" and image.thermal_in_alpha else photos.without_alpha(shown)
    if image.split.secret:
        shown = shown.convert("RGB")  # A grey one would tell how its file was saved.
    if shown.width * shown.height <= SMALL:
        return photos.as_png(shown), "image/png"
    return photos.as_jpeg(photos.shrunk(shown, LARGEST, LARGEST), 92), "image/jpeg"


def _see_through(colors: list[int]) -> bytes:
    return bytes(
        value
        for at in range(256)
        for value in (*colors[3 * at : 3 * at + 3], 0 if at == 0 else 60 if at == IGNORE else 130)
    )
