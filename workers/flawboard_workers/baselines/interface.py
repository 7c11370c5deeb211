"""What a recipe's trainer is given, and what it returns.

A trainer is a function from `Training` to `Trained`. It raises `Refused` for data that it cannot use.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.model import Subset
from flawboard_eval.io.geometry import Box, Rle
from flawboard_eval.recipes.settings import Settings
from flawboard_eval.scoring.task import Task
from flawboard_workers.baselines.exporting.predictor import Predictor
from flawboard_workers.baselines.protocol import Item


class ReportProgress(Protocol):
    def __call__(self, stage: str, done: int, total: int, loss: float | None = None) -> None: ...


@dataclass(frozen=True)
class Training[RecipeSettings: Settings]:
    """What a trainer is given to make one subset's model."""

    task: Task
    subset: Subset
    train: list[Item]  # All labelled, and cut to `train_share`. For a one-class task, all defect-free.
    val: list[Item]  # All labelled. May be empty.
    settings: RecipeSettings
    seed: int
    device: str
    folder: Path  # Its own, for checkpoints and caches. It outlives a crash, and is removed after predicting.
    report: ReportProgress


@dataclass(frozen=True)
class Detection:
    category: int  # Index into the classes of the subset that was trained on.
    score: float
    box: Box  # In the image's native pixels.
    shape: Rle | None = None  # Its mask, at the image's size.


@dataclass(frozen=True)
class Anomaly:
    score: float
    map: NDArray[np.float32]  # (height, width), of any size: it is stretched over the image.


type LabelMap = NDArray[np.uint8]  # (height, width) of the image: 0, or one more than a class's index.

# Turns each image's prediction into a submission's files, given the subset trained on and the subset predicted on.
type Writer[Prediction] = Callable[[Iterable[tuple[Item, Prediction]], Subset, Subset], Iterator[File]]


@dataclass(frozen=True)
class Trained[Prediction]:
    predict: Callable[[Item], Prediction]
    writer: Writer[Prediction]  # Usually one of those in `prediction_files`.
    parameters: int
    weights: str  # As in RunResult.
    libraries: tuple[str, ...]  # The distributions whose versions are recorded.
    # For a recipe that `exports`. It writes its network into a folder, and is called after the last prediction.
    export: Callable[[Path], Predictor] | None = None
    batch: int | None = None  # Images in a step, where the library may have lowered the setting.
