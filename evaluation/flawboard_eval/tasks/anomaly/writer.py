"""A model's scores as a table, and its anomaly maps as TIFF files with every value kept."""

import io
from dataclasses import dataclass

import numpy as np
import tifffile
from numpy.typing import NDArray

from flawboard_eval.datasets.model import Sample
from flawboard_eval.io.resizing import bilinear, fits_within
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.sketches import Sketch
from flawboard_eval.scoring.writing import Output, PredictionWriter, finite_numbers, grid_over_image, one_for_each_pixel
from flawboard_eval.tasks.anomaly.options import takes_small_maps

MAP_TYPES = ("uint8", "uint16", "float16", "float32", "float64")
LARGEST_RESIZED = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Anomaly:
    score: float
    map: NDArray[np.number] | None  # (height, width), or smaller where the track allows it


class AnomalyWriter(PredictionWriter[Anomaly]):
    keys = ("score", "map")
    _has_maps: bool | None = None  # As the first output had it.

    def check(self, output: Output, sample: Sample) -> Anomaly:
        return anomaly_of(output, self._map(output["map"], sample) if "map" in output else None, sample)

    def _map(self, value: object, sample: Sample) -> NDArray[np.number]:
        if takes_small_maps(self.options):
            values = grid_over_image(value, "map", sample)
            if fits_within(values.shape, (sample.height, sample.width)):
                require_resizable(values, sample)
                return values
        return one_for_each_pixel(value, "map", sample)

    def write(self, prediction: Anomaly, sample: Sample) -> None:
        values = prediction.map
        if self._has_maps not in (None, values is not None):
            raise Refused("Some outputs have a `map` and others have none. Return one for every image, or for none.")
        self._has_maps = values is not None
        self.write_rows(sample, {"score": np.array([prediction.score])})
        if values is not None:
            tiff = io.BytesIO()
            values = values if values.dtype.name in MAP_TYPES else values.astype(np.float64)
            tifffile.imwrite(tiff, values, compression="zstd", compressionargs={"level": 1}, predictor=True)
            self.write_picture(sample, ".tiff", tiff.getvalue())

    def sketch(self, prediction: Anomaly, sample: Sample) -> Sketch:
        caption = f"score {prediction.score:.4g}"
        if prediction.map is None:
            return Sketch(caption)
        halves = prediction.map.astype(np.float64) / 2  # Their differences cannot overflow.
        heat = (halves - halves.min()) / (np.ptp(halves) or 1)
        return Sketch(f"{caption}, map from {prediction.map.min():.4g} to {prediction.map.max():.4g}", tint=heat)


def anomaly_of(output: Output, values: NDArray[np.number] | None, sample: Sample) -> Anomaly:
    """`values` is the output's map, checked. Without a score, the highest value at the image's size is taken."""
    if "score" in output:
        score = finite_numbers(output["score"], "score")
        if score.size != 1:
            raise Refused(f"`score` has the shape {score.shape}. Return one number for the image.")
        return Anomaly(float(score.item()), values)
    if values is None:
        raise Refused(f"The output has neither `score` nor `map`. Its keys are: {some(output) or 'none'}.")
    return Anomaly(float(bilinear(values, (sample.height, sample.width)).max()), values)


def require_resizable(values: NDArray[np.number], sample: Sample) -> None:
    if values.shape != (sample.height, sample.width) and float(np.abs(values).max()) > LARGEST_RESIZED:
        raise Refused(
            f"`map` is resized in 32-bit floats, so it must stay within {LARGEST_RESIZED:.1g}. Scale it down."
        )
