"""Choose a checkpoint by the task's own ranking metric, on the validation images."""

import math
from collections.abc import Callable
from typing import TypedDict

from torch import Tensor, nn

from flawboard_eval.recipes.settings import EpochSettings
from flawboard_workers.baselines.held_out import HeldOut
from flawboard_workers.baselines.interface import Training, Writer
from flawboard_workers.baselines.protocol import Item

VALIDATIONS = 10  # In one run.


class BestWeights(TypedDict, total=False):
    """Empty until the first validation. It is a dict, because a checkpoint carries it along."""

    score: float
    weights: dict[str, Tensor]


class CheckpointSelector[Prediction]:
    """Without validation images, or where their score is undefined, the last checkpoint stands."""

    def __init__(
        self,
        training: Training[EpochSettings],
        model: nn.Module,
        predict: Callable[[Item], Prediction],
        writer: Writer[Prediction],
    ) -> None:
        self._training = training
        self._model = model
        self._predict = predict
        self._held_out = HeldOut(training, training.val, writer) if training.val else None
        self.best: BestWeights = {}

    def after_epoch(self, epoch: int, calibrate: Callable[[], None] = lambda: None) -> None:
        """Epochs count from 1. `calibrate` is called before the model is asked to predict."""
        epochs = self._training.settings.epochs
        if self._held_out is None or epochs == 1 or (epochs - epoch) % math.ceil(epochs / VALIDATIONS):
            return
        metric = self._training.task.default_metric
        value = self._validate(self._held_out, calibrate)
        if value is None:
            return
        print(f"Epoch {epoch}: {metric.label} on the validation images is {value:.4f}", flush=True)
        if value >= self.best.get("score", -math.inf):
            weights = {key: tensor.to("cpu", copy=True) for key, tensor in self._model.state_dict().items()}
            self.best = {"score": value, "weights": weights}

    def restore_best(self) -> None:
        if self.best:
            self._model.load_state_dict(self.best["weights"])

    def _validate(self, held_out: HeldOut[Prediction], calibrate: Callable[[], None]) -> float | None:
        modes = [(module, module.training) for module in self._model.modules()]
        self._model.eval()
        calibrate()
        value = held_out.score(self._predict)
        for module, mode in modes:  # Frozen parts stay as they were.
            module.training = mode
        return value
