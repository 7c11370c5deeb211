"""What every detector shares: frames and labels into views, and a view's detections back into the frame."""

from collections.abc import Callable, Iterator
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
from flawboard_workers.baselines.data.windows import Corners, Window, corners_of, letterbox, tiles
from flawboard_workers.baselines.detection.tile_merging import TileDetection, merge_tiles
from flawboard_workers.baselines.interface import Detection
from flawboard_workers.baselines.protocol import Item

MAX_DETECTIONS = 100  # In one image, as in COCO.
MIN_SCORE = 0.001  # AP and recall gain from the long tail.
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


@dataclass(frozen=True)
class DetectorOutput:
    """What a detector finds in one view, in the view's pixels."""

    boxes: Corners
    categories: NDArray[np.int64]  # (n,)
    scores: NDArray[np.float32]  # (n,)
    masks: NDArray[np.generic] | None  # (n, height, width), from 0 to 1


def require_defects(items: list[Item]) -> None:
    if not any(item.labels and item.labels.defective for item in items):
        raise Refused("A detector learns from labelled defects, and the training images hold none.")


@dataclass(frozen=True)
class DetectionProcessor:
    size: int
    with_masks: bool
    tile_overlap: float | None = None  # None: each frame is letterboxed whole.

    @classmethod
    def of(cls, settings: DetectorSettings, with_masks: bool) -> DetectionProcessor:
        return cls(settings.size, with_masks, settings.overlap if settings.tiles else None)

    def windows(self, item: Item) -> list[Window]:
        if self.tile_overlap is None:
            return [letterbox(item.width, item.height, self.size)]
        return tiles(item.width, item.height, self.size, self.tile_overlap)

    def examples(self, item: Item) -> Iterator[DetectionExample]:
        photo = visible(item)
        instances = [instance for instance in instances_of(item.labels or Labels()) if not instance.crowd]
        boxes = corners_of([instance.box for instance in instances])
        categories = np.array([instance.category for instance in instances], np.int64)
        whole_sides = boxes[:, 2:] - boxes[:, :2]
        least_sides = 0 if self.tile_overlap is None else np.minimum(SLIVER, whole_sides / 2)
        for window in self.windows(item):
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
            yield DetectionExample(_pixels(photo, window), shown[kept], categories[kept], packed_masks)

    def predict(self, item: Item, detect: Callable[[NDArray[np.uint8]], DetectorOutput]) -> list[Detection]:
        photo = visible(item)
        found: list[TileDetection] = []
        for window in self.windows(item):
            found += self._into_frame(detect(_pixels(photo, window)), window)
        merged = merge_tiles(found, item.width, item.height)
        return [_as_detection(defect, item) for defect in merged[:MAX_DETECTIONS]]

    def _into_frame(self, output: DetectorOutput, window: Window) -> Iterator[TileDetection]:
        for index, (left, top, right, bottom) in enumerate(window.into_frame(output.boxes).tolist()):
            patch = None if output.masks is None else window.patch_in_frame(output.masks[index].astype(np.float32))
            if right > left and bottom > top and (patch or not self.with_masks):
                category = int(output.categories[index])
                yield TileDetection(window, category, float(output.scores[index]), (left, top, right, bottom), patch)


def _pixels(photo: Image.Image, window: Window) -> NDArray[np.uint8]:
    return np.asarray(window.view(photo).convert("RGB"))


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
