"""An item's pixels."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io import photos
from flawboard_eval.kernels import parallel_map
from flawboard_workers.baselines.protocol import Item

SPAN_SAMPLE = 200  # Images, at most, that the scale is taken from.


def _decoded(item: Item) -> Image.Image:
    return photos.decode_photo(Path(item.visible).read_bytes(), item.name, not item.as_stored, item.span)


def _span_of(item: Item) -> photos.Span | None:
    return photos.deep_span(Path(item.visible).read_bytes(), item.name)


def common_span(items: Sequence[Item]) -> photos.Span | None:
    """One scale for all deep images, since stretching each by itself would hide that one is too dark.

    It leaves as much room again around their values, for defects.
    """
    sample = items[:: len(items) // SPAN_SAMPLE + 1]
    spans = [span for span in parallel_map(_span_of, sample) if span]
    if not spans:
        return None
    low, high = float(np.min(spans)), float(np.max(spans))
    room = (high - low) / 2
    top = np.iinfo(np.uint16).max
    if low >= 0 and high <= top:
        return max(low - room, 0), min(high + room, top)
    return low - room, high + room


def with_span(items: Sequence[Item], span: photos.Span | None) -> list[Item]:
    return [msgspec.structs.replace(item, span=span) for item in items]


def visible(item: Item) -> Image.Image:
    """The photo in 8 bits, grey or RGB."""
    return photos.without_alpha(_decoded(item))


def has_thermal(item: Item) -> bool:
    return item.thermal is not None or photos.thermal_in_alpha(_decoded(item))


def modalities(item: Item) -> tuple[Image.Image, NDArray[np.float32] | None]:
    """The photo, and the thermal frame as its file's own values, which may be deeper than 8 bits."""
    photo = _decoded(item)
    if item.thermal is None:
        thermal = np.asarray(photo.getchannel("A"), np.float32) if photo.mode == "RGBA" else None
        return photos.without_alpha(photo), thermal
    return photos.without_alpha(photo), photos.read_thermal(
        Path(item.thermal).read_bytes(), item.name, not item.as_stored
    )
