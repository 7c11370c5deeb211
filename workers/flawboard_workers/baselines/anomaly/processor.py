"""What the anomaly recipes share: images as squares, and a model's output as a prediction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from flawboard_eval.recipes.anomaly import AnomalySettings
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.data.images import visible
from flawboard_workers.baselines.data.windows import rounded_up
from flawboard_workers.baselines.interface import Anomaly, Training, Writer
from flawboard_workers.baselines.prediction_files import anomaly_scores, anomaly_scores_and_maps
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.training.loop import DIVERGED
from flawboard_workers.baselines.training.tensors import batch_of, standardised

type Square = NDArray[np.uint8]  # (side, side, 3)


@dataclass(frozen=True)
class AnomalyProcessor:
    """Stretched, not letterboxed, as these methods were published: the edge of any padding would be an anomaly."""

    side: int
    device: str
    standardise: bool
    writer: Writer[Anomaly]

    @classmethod
    def of(cls, training: Training[AnomalySettings], standardise: bool = True) -> AnomalyProcessor:
        if len(training.train) < 2:
            raise Refused("An anomaly recipe needs at least two defect-free training images.")
        writer = anomaly_scores_and_maps if training.settings.maps else anomaly_scores
        return cls(rounded_up(training.settings.size), training.device, standardise, writer)

    def examples(self, item: Item) -> list[Square]:
        square = visible(item).resize((self.side, self.side), Image.Resampling.BILINEAR)
        return [np.asarray(square.convert("RGB"))]

    def batch(self, examples: list[Square]) -> Tensor:
        batch = batch_of(examples, self.device)
        return standardised(batch) if self.standardise else batch

    def predict(self, item: Item, model: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Anomaly:
        """`model` gives a score and a map for a batch of one."""
        with torch.no_grad():
            score, anomaly_map = model(self.batch(self.examples(item)))
        if not (score.isfinite().all() and anomaly_map.isfinite().all()):
            raise Refused(DIVERGED)
        return Anomaly(float(score.item()), anomaly_map.reshape(anomaly_map.shape[-2:]).float().cpu().numpy())
