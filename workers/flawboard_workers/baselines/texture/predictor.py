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
from flawboard_workers.baselines.texture.appearance import Appearance, class_probabilities
from flawboard_workers.baselines.texture.detector import Detector, detect
from flawboard_workers.sandbox.inside.contract import Track

MOST_DETECTIONS = 100  # In each direction. COCO's figures count no more.
LEAST_PROBABILITY = 0.02


@dataclass(frozen=True)
class TexturePredictor:
    detector: Detector
    classes: list[list[Appearance]]  # By Direction.

    def streaks(self, photo: Image.Image) -> Iterator[tuple[int, float, Box]]:
        """Each one's class, score and box. A streak is given under every class that it may be of."""
        border = self.detector.border
        if 2 * border >= max(photo.size):
            raise Refused(f"A border of {border} leaves nothing of a {photo.width}×{photo.height} image.")
        for classes, streaks in zip(self.classes, detect(np.asarray(photo), self.detector), strict=True):
            probabilities = class_probabilities(streaks.features[:MOST_DETECTIONS], classes)
            for streak, column in np.argwhere(probabilities >= LEAST_PROBABILITY).tolist():
                score = float(streaks.scores[streak] * probabilities[streak, column])
                yield classes[column].category, score, tuple(streaks.boxes[streak].tolist())

    def load(self, folder: Path, track: Track) -> Predict:
        def predict(photo: Image.Image, heat: NDArray[np.float32] | None) -> dict[str, object]:
            labels, scores, boxes = list(zip(*self.streaks(photo), strict=True)) or ((), (), ())
            return {"boxes": corners_of(boxes), "scores": scores, "labels": labels}

        noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
        detect(noise, Detector())  # The kernels are compiled now, and not while the clock runs.
        return predict
