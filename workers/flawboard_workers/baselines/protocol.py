"""What a training process is handed, and what it hands back. All of it lies in the run's folder.

    python -m flawboard_workers.baselines FOLDER

reads CONFIG_FILE there, appends a ProgressEvent to EVENTS_FILE as it goes, logs to standard output, and ends by writing
a predictions file for each target and then RESULT_FILE. A refusal is written to REFUSAL_FILE, with exit status 1. Run
again on the same folder after a crash, it goes on from its checkpoint.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.model import Labels, Subset
from flawboard_eval.io.geometry import Box, Rle
from flawboard_eval.recipes.settings import Value

CONFIG_FILE, EVENTS_FILE, RESULT_FILE, REFUSAL_FILE = "order.msgpack", "events.jsonl", "outcome.json", "refusal.txt"


class Item(msgspec.Struct, frozen=True):
    """One image. Its files may have any name, so their content says what format they are."""

    subset: str
    name: str
    id: int | str | None
    width: int
    height: int
    visible: str  # A path.
    thermal: str | None = None  # A path. Without one, the visible file's alpha channel may hold it.
    labels: Labels | None = None
    as_stored: bool = False  # Its EXIF orientation is to be ignored.
    span: tuple[float, float] | None = None  # For more than 8 bits: the values that a model sees as black and white.


class Target(msgspec.Struct, frozen=True):
    """Images to predict on, without their labels. Classes go by name."""

    subsets: list[Subset]
    items: list[Item]


class RunConfig(msgspec.Struct, frozen=True):
    recipe: str
    settings: dict[str, Value]  # All of them.
    seed: int
    device: str  # "cpu" or "cuda"
    subsets: list[Subset]
    train: list[Item]
    val: list[Item]  # May be empty.
    targets: list[Target]  # Usually one. A transfer study has several.


class ProgressEvent(msgspec.Struct, frozen=True, omit_defaults=True):
    stage: str
    done: int
    total: int
    loss: float | None = None


class RunResult(msgspec.Struct, frozen=True):
    files: list[str]  # For each target, its predictions, relative to the run's folder.
    parameters: int
    milliseconds: float  # To predict on one image.
    training_seconds: float
    device: str  # Its model name.
    weights: str  # What training started from, such as "timm/resnet18.a1_in1k" or "scratch".
    versions: dict[str, str]  # Of the libraries used.


class Report(Protocol):
    def __call__(self, stage: str, done: int, total: int, loss: float | None = None) -> None: ...


@dataclass(frozen=True)
class Training:
    """What a recipe is given to make one subset's model."""

    subset: Subset
    train: list[Item]  # All labelled, and cut to `train_share`. For the anomaly task, all defect-free.
    val: list[Item]  # All labelled. May be empty.
    settings: Mapping[str, Any]
    seed: int
    device: str
    folder: Path  # Its own, for checkpoints and caches. It outlives a crash, and is removed after predicting.
    report: Report


@dataclass(frozen=True)
class Detection:
    category: int  # Index into the classes of the subset that was trained on.
    score: float
    box: Box  # In the image's native pixels.
    shape: Rle | None = None  # For the mask task, at the image's size.


@dataclass(frozen=True)
class Anomaly:
    score: float
    map: NDArray[np.float32]  # (height, width), of any size: it is stretched over the image.


# By task: box and mask; anomaly; semantic, as a label map of the image's size.
type Prediction = list[Detection] | Anomaly | NDArray[np.uint8]


@dataclass(frozen=True)
class Trained:
    predict: Callable[[Item], Prediction]
    parameters: int
    weights: str  # As in RunResult.
    libraries: tuple[str, ...]  # The distributions whose versions are recorded.


type Train = Callable[[Training], Trained]  # What a recipe's `model` names. It raises Refused for data it cannot use.
