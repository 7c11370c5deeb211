"""A frame's views, and what a detector finds in them as the frame's defects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.baselines.data.windows import Corners, Window, letterbox, padded, rounded_up, tiles
from flawboard_workers.baselines.detection.tile_merging import TileDetection, merge_tiles

MAX_DETECTIONS = 100  # In one image, as in COCO.


@dataclass(frozen=True)
class DetectorOutput:
    """What a detector finds in one view, in the view's pixels."""

    boxes: Corners
    categories: NDArray[np.int64]  # (n,)
    scores: NDArray[np.float32]  # (n,)
    masks: NDArray[np.generic] | None  # (n, height, width), from 0 to 1


type Detect = Callable[[NDArray[np.uint8]], DetectorOutput]


@dataclass(frozen=True)
class Canvas:
    """What a view is padded to, for a network that takes only some sizes."""

    least_side: int
    square_side: int | None  # None: each view gets the least rectangle that holds it.

    def size(self, width: int, height: int) -> tuple[int, int]:
        across, down = (rounded_up(max(self.square_side or side, self.least_side)) for side in (width, height))
        return across, down

    def holding(self, view: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return padded(view, *self.size(view.shape[1], view.shape[0]))


@dataclass(frozen=True)
class Viewing:
    size: int
    with_masks: bool
    tile_overlap: float | None = None  # None: each frame is letterboxed whole.

    def windows(self, width: int, height: int) -> list[Window]:
        if self.tile_overlap is None:
            return [letterbox(width, height, self.size)]
        return tiles(width, height, self.size, self.tile_overlap)

    def find_defects(self, photo: Image.Image, detect: Detect) -> list[TileDetection]:
        found: list[TileDetection] = []
        for window in self.windows(*photo.size):
            found += self._into_frame(detect(view_pixels(photo, window)), window)
        return merge_tiles(found, *photo.size)[:MAX_DETECTIONS]

    def _into_frame(self, output: DetectorOutput, window: Window) -> Iterator[TileDetection]:
        for index, (left, top, right, bottom) in enumerate(window.into_frame(output.boxes).tolist()):
            patch = None if output.masks is None else window.patch_in_frame(output.masks[index].astype(np.float32))
            if right > left and bottom > top and (patch or not self.with_masks):
                category = int(output.categories[index])
                yield TileDetection(window, category, float(output.scores[index]), (left, top, right, bottom), patch)


def view_pixels(photo: Image.Image, window: Window) -> NDArray[np.uint8]:
    return np.asarray(window.view(photo).convert("RGB"))
