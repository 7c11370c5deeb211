"""The detectors as entries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.baselines.detection.viewing import MAX_DETECTIONS, Canvas, Detect, DetectorOutput, Viewing
from flawboard_workers.baselines.exporting.predictor import Predict, open_network
from flawboard_workers.sandbox.inside.adapters.description import Input
from flawboard_workers.sandbox.inside.adapters.detections import decode, patches
from flawboard_workers.sandbox.inside.adapters.exports import describe_export
from flawboard_workers.sandbox.inside.adapters.network import Array
from flawboard_workers.sandbox.inside.adapters.runner import Runner
from flawboard_workers.sandbox.inside.contract import Track


@dataclass(frozen=True)
class UltralyticsPredictor:
    viewing: Viewing
    canvas: Canvas

    def load(self, folder: Path, track: Track) -> Predict:
        network = open_network(folder, track)
        description = describe_export(network)
        assert description
        runner = Runner(network, replace(description, input=Input()))  # A view comes at its size already.
        every_class = np.ones(len(description.classes), bool)

        def detect(view: NDArray[np.uint8]) -> DetectorOutput:
            pixels = self.canvas.holding(view)
            result = runner.run(pixels)
            found = decode(result, every_class, MAX_DETECTIONS)
            masks = None
            if self.viewing.with_masks:
                masks = np.zeros((len(found.scores), *pixels.shape[:2]), bool)
                for mask, patch in zip(masks, patches(result, found), strict=True):
                    mask[patch.window] = patch.inside
            return DetectorOutput(found.boxes, found.labels, found.scores, masks)

        return _predicting(self.viewing, detect)


@dataclass(frozen=True)
class RcnnPredictor:
    viewing: Viewing

    def load(self, folder: Path, track: Track) -> Predict:
        network = open_network(folder, track)
        names = list(network.output_shapes)

        def detect(view: NDArray[np.uint8]) -> DetectorOutput:
            return rcnn_output(dict(zip(names, network.run({"view": view}, names), strict=True)))

        return _predicting(self.viewing, detect)


def rcnn_output(found: Mapping[str, Array]) -> DetectorOutput:
    """From torchvision's, which counts the background as a class."""
    masks = found["masks"][:, 0] if "masks" in found else None
    return DetectorOutput(found["boxes"], found["labels"] - 1, found["scores"], masks)


def _predicting(viewing: Viewing, detect: Detect) -> Predict:
    def predict(photo: Image.Image, heat: NDArray[np.float32] | None) -> dict[str, object]:
        defects = viewing.find_defects(photo, detect)
        masks = [defect.patch for defect in defects if defect.patch]
        return {
            "boxes": [defect.corners for defect in defects],
            "scores": [defect.score for defect in defects],
            "labels": [defect.category for defect in defects],
            "masks": [patch.inside for patch in masks],
            "offsets": [(patch.left, patch.top) for patch in masks],
        }

    return predict
