"""What every detector shares: frames and labels into views, and a view's detections back into the frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import Instance, Labels
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Rle
from flawboard_eval.recipes.detection import DetectorSettings
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.data.images import visible
from flawboard_workers.baselines.data.windows import Corners, Window, corners_of
from flawboard_workers.baselines.detection.tile_merging import TileDetection
from flawboard_workers.baselines.detection.viewing import Detect, Viewing, view_pixels
from flawboard_workers.baselines.interface import Detection
from flawboard_workers.baselines.protocol import Item

SLIVER = 2  # Pixels. What a tile's edge leaves of a defect is no label unless it is wider.


@dataclass(frozen=True)
class DetectionExample:
    """One view with its labels, in the view's pixels."""

    image: NDArray[np.uint8]  # (height, width, 3)
    boxes: Corners
    categories: NDArray[np.int64]  # (n,)
    packed_masks: NDArray[np.uint8] | None  # (n, height, width / 8), a bit for each pixel

    def masks(self) -> NDArray[np.uint8] | None:
        """(n, height, width), of 0 and 1."""
        if self.packed_masks is None:
            return None
        return np.unpackbits(self.packed_masks, axis=2, count=self.image.shape[1])


def require_defects(items: list[Item]) -> None:
    if not any(item.labels and item.labels.defective for item in items):
        raise Refused("A detector learns from labelled defects, and the training images hold none.")


@dataclass(frozen=True)
class DetectionProcessor(Viewing):
    @classmethod
    def of(cls, settings: DetectorSettings, with_masks: bool) -> DetectionProcessor:
        return cls(settings.size, with_masks, settings.overlap if settings.tiles else None)

    def examples(self, item: Item) -> Iterator[DetectionExample]:
        photo = visible(item)
        instances = [instance for instance in instances_of(item.labels or Labels()) if not instance.crowd]
        boxes = corners_of([instance.box for instance in instances])
        categories = np.array([instance.category for instance in instances], np.int64)
        whole_sides = boxes[:, 2:] - boxes[:, :2]
        least_sides = 0 if self.tile_overlap is None else np.minimum(SLIVER, whole_sides / 2)
        for window in self.windows(item.width, item.height):
            shown = window.into_view(boxes)
            sides = shown[:, 2:] - shown[:, :2]
            kept = np.flatnonzero((sides > np.maximum(least_sides, 0.01)).all(axis=1))
            packed_masks = None
            if self.with_masks:
                masks = np.array([_mask_in_view(instances[index], item, window) for index in kept], bool)
                masks = masks.reshape(-1, window.height, window.width)
                present = masks.any(axis=(1, 2))
                kept = kept[present]
                packed_masks = np.packbits(masks[present], axis=2)
            yield DetectionExample(view_pixels(photo, window), shown[kept], categories[kept], packed_masks)

    def predict(self, item: Item, detect: Detect) -> list[Detection]:
        return [_as_detection(defect, item) for defect in self.find_defects(visible(item), detect)]


def _mask_in_view(instance: Instance, item: Item, window: Window) -> NDArray[np.bool_]:
    inside = rle.draw(rle.compress(instance.shape or [], item.height, item.width), item.height, item.width)
    cover = np.asarray(window.view(Image.fromarray(inside).convert("L")))
    return np.asarray(cover > cover.max() // 2)  # A hairline keeps its fullest pixels instead of vanishing.


def _as_detection(defect: TileDetection, item: Item) -> Detection:
    left, top, right, bottom = defect.corners
    size = (item.height, item.width)
    patch = defect.patch
    shape = Rle(size, rle.encode(patch.inside, patch.top, patch.left, *size)) if patch else None
    return Detection(defect.category, defect.score, (left, top, right - left, bottom - top), shape)
