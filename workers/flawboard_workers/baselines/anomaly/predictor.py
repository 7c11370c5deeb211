"""An anomaly detector as an entry."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.baselines.data.windows import squared, stretched
from flawboard_workers.baselines.exporting.predictor import Predict, open_network
from flawboard_workers.sandbox.inside.contract import Track

OUTPUTS = ["score", "map"]


@dataclass(frozen=True)
class AnomalyPredictor:
    side: int
    with_maps: bool

    def load(self, folder: Path, track: Track) -> Predict:
        network = open_network(folder, track)

        def predict(photo: Image.Image, heat: NDArray[np.float32] | None) -> dict[str, object]:
            score, anomaly_map = network.run({"image": squared(photo, self.side)[None]}, OUTPUTS)
            if not self.with_maps:
                return {"score": score}
            return {"score": score, "map": stretched(anomaly_map.reshape(anomaly_map.shape[-2:]), *photo.size)}

        return predict
