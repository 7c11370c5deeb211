"""The tuned detector, for a run's predictions and for its entry alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.geometry import Box
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.data.windows import corners_of
from flawboard_workers.baselines.exporting.predictor import Predict
from flawboard_workers.baselines.texture.detector import Detector, detect
from flawboard_workers.sandbox.inside.contract import Track

MOST_DETECTIONS = 100  # In each direction. COCO's figures count no more.


@dataclass(frozen=True)
class TexturePredictor:
    detector: Detector
    classes: list[int]  # By Direction.

    def streaks(self, photo: Image.Image) -> Iterator[tuple[int, float, Box]]:
        """Each one's class, score and box."""
        border = self.detector.border
        if 2 * border >= max(photo.size):
            raise Refused(f"A border of {border} leaves nothing of a {photo.width}×{photo.height} image.")
        for category, streaks in zip(self.classes, detect(np.asarray(photo), self.detector), strict=True):
            for box, score in zip(streaks.boxes[:MOST_DETECTIONS].tolist(), streaks.scores.tolist(), strict=False):
                yield category, score, tuple(box)

    def load(self, folder: Path, track: Track) -> Predict:
        def predict(photo: Image.Image, heat: NDArray[np.float32] | None) -> dict[str, object]:
            labels, scores, boxes = list(zip(*self.streaks(photo), strict=True)) or ((), (), ())
            return {"boxes": corners_of(boxes), "scores": scores, "labels": labels}

        noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
        detect(noise, Detector())  # The kernels are compiled now, and not while the clock runs.
        return predict
