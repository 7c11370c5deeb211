"""What the anomaly recipes share: images as squares, and a model's output as a prediction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from flawboard_eval.refusals import Refused
from flawboard_workers.baselines.data.cache import Example
from flawboard_workers.baselines.data.images import visible
from flawboard_workers.baselines.data.windows import rounded_up
from flawboard_workers.baselines.protocol import Anomaly, Item, Training
from flawboard_workers.baselines.training.loop import DIVERGED
from flawboard_workers.baselines.training.tensors import batch_of, standardised


@dataclass(frozen=True)
class Squares:
    """Stretched, not letterboxed, as these methods were published: the edge of any padding would be an anomaly."""

    side: int
    device: str
    standardise: bool

    @classmethod
    def of(cls, training: Training, standardise: bool = True) -> Squares:
        if len(training.train) < 2:
            raise Refused("An anomaly recipe needs at least two defect-free training images.")
        return cls(rounded_up(training.settings["size"]), training.device, standardise)

    def examples(self, item: Item) -> list[Example]:
        square = visible(item).resize((self.side, self.side), Image.Resampling.BILINEAR)
        return [{"image": np.asarray(square.convert("RGB"))}]

    def batch(self, examples: list[Example]) -> Tensor:
        batch = batch_of([example["image"] for example in examples], self.device)
        return standardised(batch) if self.standardise else batch

    def predict(self, item: Item, judge: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Anomaly:
        """`judge` gives a score and a map for a batch of one."""
        with torch.no_grad():
            score, anomaly_map = judge(self.batch(self.examples(item)))
        if not (score.isfinite().all() and anomaly_map.isfinite().all()):
            raise Refused(DIVERGED)
        return Anomaly(float(score.item()), anomaly_map.reshape(anomaly_map.shape[-2:]).float().cpu().numpy())
