"""Anomaly scores and maps in a training loop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.datasets.label_geometry import paint
from flawboard_eval.datasets.model import IGNORE, Labels, Sample
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png
from flawboard_eval.io.resizing import bilinear, nearest
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.adapter import Adapter, Targets
from flawboard_eval.scoring.writing import Output, PredictionWriter, grid_over_image
from flawboard_eval.tasks.anomaly.options import takes_small_maps
from flawboard_eval.tasks.anomaly.writer import Anomaly, anomaly_of, require_resizable

MASK_FOLDER = "thresholded"


@dataclass(frozen=True)
class MaskedAnomaly:
    anomaly: Anomaly  # Its map is still at the model's size, which takes far less room than the image's.
    mask: NDArray[np.bool_] | None  # At the image's size.


class AnomalyAdapter(Adapter):
    keys = ("score", "map", "mask")

    def targets(self, labels: Labels, sample: Sample) -> Targets:
        if not self.is_outlined:
            return {}
        painted = paint(labels, sample.height, sample.width)
        return {"mask": (painted > 0) & (painted != IGNORE)}

    def key_for(self, array: NDArray[Any], sample: Sample) -> str:
        return "score" if array.size == 1 else "map"

    def check(self, output: Output, sample: Sample) -> MaskedAnomaly:
        values = _map(output["map"], sample) if "map" in output else None
        mask = _mask(output["mask"], sample) if "mask" in output else None
        return MaskedAnomaly(anomaly_of(output, values, sample), mask)

    def form(self, prediction: MaskedAnomaly) -> str:
        has_map = "a map" if prediction.anomaly.map is not None else "no map"
        return f"{has_map} and {'a mask' if prediction.mask is not None else 'no mask'}"

    def write(self, prediction: MaskedAnomaly, sample: Sample, writer: PredictionWriter[Any]) -> None:
        anomaly = prediction.anomaly
        if anomaly.map is not None and not takes_small_maps(self.options):
            anomaly = Anomaly(anomaly.score, bilinear(anomaly.map, (sample.height, sample.width)))
        writer.write(anomaly, sample)
        if prediction.mask is not None:
            picture = Image.fromarray(prediction.mask * np.uint8(255))
            in_folder = replace(sample, subset=under(MASK_FOLDER, sample.subset).rstrip("/"))
            writer.write_picture(in_folder, ".png", as_png(picture))


def _map(value: object, sample: Sample) -> NDArray[np.number]:
    """No larger than the image on either side."""
    values = grid_over_image(value, "map", sample)
    require_resizable(values, sample)
    height, width = values.shape
    return bilinear(values, (min(height, sample.height), min(width, sample.width)))


def _mask(value: object, sample: Sample) -> NDArray[np.bool_]:
    values = grid_over_image(value, "mask", sample)
    if not np.isin(values, (0, 1, 255)).all():
        raise Refused("`mask` must hold booleans: the pixels that are above your threshold. Scores go in `map`.")
    return nearest(values > 0, (sample.height, sample.width))
