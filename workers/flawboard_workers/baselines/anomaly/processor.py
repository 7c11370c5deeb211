"""What the anomaly recipes share: images as squares, and a model's output as a prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from flawboard_eval.recipes.anomaly import AnomalySettings
from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.anomaly.predictor import OUTPUTS, AnomalyPredictor
from flawboard_workers.baselines.data.images import visible
from flawboard_workers.baselines.data.windows import rounded_up, squared
from flawboard_workers.baselines.exporting.networks import export_network
from flawboard_workers.baselines.interface import Anomaly, Training, Writer
from flawboard_workers.baselines.prediction_files import anomaly_scores, anomaly_scores_and_maps
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.training.loop import DIVERGED
from flawboard_workers.baselines.training.tensors import as_planes, batch_of, standardised

type Square = NDArray[np.uint8]  # (side, side, 3)
type ScoreAndMap = Callable[[Tensor], tuple[Tensor, Tensor]]  # For a batch of one.


@dataclass(frozen=True)
class AnomalyProcessor:
    """Stretched, not letterboxed, as these methods were published: the edge of any padding would be an anomaly."""

    side: int
    device: str
    standardise: bool
    with_maps: bool

    @classmethod
    def of(cls, training: Training[AnomalySettings], standardise: bool = True) -> AnomalyProcessor:
        if len(training.train) < 2:
            raise Refused("An anomaly recipe needs at least two defect-free training images.")
        return cls(rounded_up(training.settings.size), training.device, standardise, training.settings.maps)

    @property
    def writer(self) -> Writer[Anomaly]:
        return anomaly_scores_and_maps if self.with_maps else anomaly_scores

    def examples(self, item: Item) -> list[Square]:
        return [squared(visible(item), self.side)]

    def batch(self, examples: list[Square]) -> Tensor:
        return self._scaled(batch_of(examples, self.device))

    def predict(self, item: Item, model: ScoreAndMap) -> Anomaly:
        with torch.no_grad():
            score, anomaly_map = model(self.batch(self.examples(item)))
        if not (score.isfinite().all() and anomaly_map.isfinite().all()):
            raise Refused(DIVERGED)
        return Anomaly(float(score.item()), anomaly_map.reshape(anomaly_map.shape[-2:]).float().cpu().numpy())

    def export(self, module: nn.Module, model: ScoreAndMap, folder: Path) -> AnomalyPredictor:
        """`module` holds the weights that `model` uses."""
        inputs = {"image": torch.zeros((1, self.side, self.side, 3), dtype=torch.uint8)}
        export_network(module, lambda image: model(self._scaled(as_planes(image))), inputs, OUTPUTS, folder)
        return AnomalyPredictor(self.side, self.with_maps)

    def _scaled(self, batch: Tensor) -> Tensor:
        return standardised(batch) if self.standardise else batch
