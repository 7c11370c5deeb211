"""An item's pixels."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.files import photos
from flawboard_eval.files.images import ARRAY_MAGIC, open_photo, read_raster
from flawboard_eval.files.tree import Entry
from flawboard_workers.baselines.orders import Item


def _decoded(item: Item) -> Image.Image:
    return photos.decode_photo(Path(item.visible).read_bytes(), item.name, upright=not item.as_stored)


def visible(item: Item) -> Image.Image:
    """The photo in 8 bits, grey or RGB."""
    return photos.without_alpha(_decoded(item))


def has_thermal(item: Item) -> bool:
    return item.thermal is not None or photos.thermal_in_alpha(_decoded(item))


def stretched(values: NDArray[np.float32], width: int, height: int) -> NDArray[np.float32]:
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.BILINEAR))


def modalities(item: Item) -> tuple[Image.Image, NDArray[np.float32] | None]:
    """The photo, and the thermal frame as its file's own values, which may be deeper than 8 bits."""
    photo = _decoded(item)
    if item.thermal is None:
        thermal = np.asarray(photo.getchannel("A"), np.float32) if photo.mode == "RGBA" else None
        return photos.without_alpha(photo), thermal
    raw = Path(item.thermal).read_bytes()
    if raw.startswith(ARRAY_MAGIC) or open_photo(raw, item.name).mode.startswith(("I", "F")):
        values = read_raster(Entry.of(item.name, raw)).pixels
        values = values if values.ndim == 2 else values[..., :3].mean(axis=2)
    else:
        values = np.asarray(photos.decode_photo(raw, item.name, upright=not item.as_stored).convert("L"))
    return photos.without_alpha(photo), np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
