"""Choose a checkpoint by the task's own ranking metric, on the validation images."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch import nn

from flawboard_eval.datasets.model import Dataset, Sample
from flawboard_eval.scoring.evaluation import Truth, score
from flawboard_eval.scoring.task import task_named
from flawboard_workers.baselines import prediction_files
from flawboard_workers.baselines.protocol import Item, Prediction, Training

CHECKS = 10  # In one run.


class CheckpointSelector:
    """Without validation images, or where their score is undefined, the last checkpoint stands."""

    def __init__(self, training: Training, task: str, model: nn.Module, predict: Callable[[Item], Prediction]) -> None:
        self._training = replace(training, settings={**training.settings, "maps": False})
        self._task, self._model, self._predict = task_named(task), model, predict
        samples = [
            Sample(one.subset, "val", one.name, one.id, one.width, one.height, one.labels) for one in training.val
        ]
        self._truth = Truth(Dataset("", [training.subset], samples), self._task) if samples else None
        self.best: dict[str, Any] = {}  # Its score and weights. A checkpoint carries this along.

    def after_epoch(self, epoch: int, calibrate: Callable[[], None] = lambda: None) -> None:
        """Epochs count from 1. `calibrate` is called before the model is asked to predict."""
        training, epochs = self._training, self._training.settings["epochs"]
        if self._truth is None or epochs == 1 or (epochs - epoch) % math.ceil(epochs / CHECKS):
            return
        modes = [(module, module.training) for module in self._model.modules()]
        self._model.eval()
        calibrate()
        file, metric = training.folder / "validation.zip", self._task.default_metric
        predictions = ((item, self._predict(item)) for item in training.val)
        prediction_files.write_part(self._task.name, predictions, training, training.subset, file)
        for module, mode in modes:  # Frozen parts stay as they were.
            module.training = mode
        if (value := score(self._truth, file, resamples=0).metrics[metric.key]) is None:
            return
        print(f"Epoch {epoch}: {metric.label} on the validation images is {value:.4f}", flush=True)
        if value >= self.best.get("score", -math.inf):
            weights = {key: tensor.to("cpu", copy=True) for key, tensor in self._model.state_dict().items()}
            self.best = {"score": value, "weights": weights}

    def restore(self) -> None:
        if self.best:
            self._model.load_state_dict(self.best["weights"])
