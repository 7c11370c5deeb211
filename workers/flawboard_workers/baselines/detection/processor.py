"""What every detector shares: frames and labels into views, and a view's findings back into the frame."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import Instance, Labels
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Rle
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.data import windows as framing
from flawboard_workers.baselines.data.cache import Example
from flawboard_workers.baselines.data.images import visible
from flawboard_workers.baselines.data.windows import Corners, Window
from flawboard_workers.baselines.detection.tile_merging import Piece, merged
from flawboard_workers.baselines.protocol import Detection, Item, Training

MOST = 100  # Detections in one image, as in COCO.
LEAST_SCORE = 0.001  # AP and recall gain from the long tail.
SLIVER = 2  # Pixels. What a tile's edge leaves of a defect is no label unless it is wider.


@dataclass(frozen=True)
class Seen:
    """A detector's output on one view, in the view's pixels."""

    boxes: Corners
    categories: NDArray[np.int64]  # (n,)
    scores: NDArray[np.float32]  # (n,)
    masks: NDArray[Any] | None  # (n, height, width), from 0 to 1


@dataclass(frozen=True)
class Views:
    settings: Mapping[str, Any]
    masks: bool

    @classmethod
    def of(cls, training: Training, masks: bool) -> Views:
        if not any(item.labels and item.labels.defective for item in training.train):
            raise Refused("A detector learns from labelled defects, and the training images hold none.")
        return cls(training.settings, masks)

    def windows(self, item: Item) -> list[Window]:
        if self.settings.get("tiles"):
            return framing.tiles(item.width, item.height, self.settings["size"], self.settings["overlap"])
        return [framing.letterbox(item.width, item.height, self.settings["size"])]

    def examples(self, item: Item) -> Iterator[Example]:
        """For each view its image, boxes and categories, and its masks as `masks_of` reads them."""
        photo = visible(item)
        instances = [one for one in instances_of(item.labels or Labels()) if not one.crowd]
        boxes = framing.corners_of([one.box for one in instances])
        categories = np.array([one.category for one in instances], np.int64)
        for window in self.windows(item):
            shown = window.into_view(boxes)
            sides, whole = shown[:, 2:] - shown[:, :2], boxes[:, 2:] - boxes[:, :2]
            least = np.minimum(SLIVER, whole / 2) if self.settings.get("tiles") else 0
            kept = np.flatnonzero((sides > np.maximum(least, 0.01)).all(axis=1))
            example = {"image": np.asarray(window.view(photo).convert("RGB"))}
            if self.masks:
                masks = np.array([_mask(instances[at], item, window) for at in kept], bool)
                masks = masks.reshape(-1, window.height, window.width)
                kept, masks = kept[present := masks.any(axis=(1, 2))], masks[present]
                example["masks"] = np.packbits(masks, axis=2)
            yield example | {"boxes": shown[kept], "categories": categories[kept]}

    def predict(self, item: Item, detect: Callable[[NDArray[np.uint8]], Seen]) -> list[Detection]:
        photo, pieces = visible(item), []
        for window in self.windows(item):
            seen = detect(np.asarray(window.view(photo).convert("RGB")))
            for at, (left, top, right, bottom) in enumerate(window.into_frame(seen.boxes).tolist()):
                patch = None if seen.masks is None else window.patch_in_frame(seen.masks[at].astype(np.float32))
                if right > left and bottom > top and (patch or not self.masks):
                    corners = (left, top, right, bottom)
                    pieces.append(Piece(window, int(seen.categories[at]), float(seen.scores[at]), corners, patch))
        return [_detection(piece, item) for piece in merged(pieces, item.width, item.height)[:MOST]]


def masks_of(example: Example) -> NDArray[np.uint8]:
    return np.unpackbits(example["masks"], axis=2, count=example["image"].shape[1])


def _mask(instance: Instance, item: Item, window: Window) -> NDArray[np.bool_]:
    inside = rle.draw(rle.compress(instance.shape or [], item.height, item.width), item.height, item.width)
    cover = np.asarray(window.view(Image.fromarray(inside).convert("L")))
    return np.asarray(cover > cover.max() // 2)  # A hairline keeps its fullest pixels instead of vanishing.


def _detection(piece: Piece, item: Item) -> Detection:
    (left, top, right, bottom), size = piece.corners, (item.height, item.width)
    shape = Rle(size, rle.encode(patch.inside, patch.top, patch.left, *size)) if (patch := piece.patch) else None
    return Detection(piece.category, piece.score, (left, top, right - left, bottom - top), shape)
