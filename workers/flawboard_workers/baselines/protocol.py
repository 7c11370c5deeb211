"""What a training process is handed, and what it hands back. All of it lies in the run's folder.

    python -m flawboard_workers.baselines FOLDER

reads CONFIG_FILE there, appends a ProgressEvent to EVENTS_FILE as it goes, logs to standard output, and ends by writing
a file for each target and then RESULT_FILE. A refusal is written to REFUSAL_FILE, with exit status 1. Run
again on the same folder after a crash, it goes on from its checkpoint.
"""

import msgspec

from flawboard_eval.datasets.model import Labels, Subset
from flawboard_eval.recipes.settings import Value

CONFIG_FILE = "order.msgpack"
EVENTS_FILE = "events.jsonl"
RESULT_FILE = "outcome.json"
REFUSAL_FILE = "refusal.txt"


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
    as_model: bool = False  # For a model track: there are no items, and its file is the trained model as an entry.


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
    files: list[str]  # For each target, its predictions or its model entry, relative to the run's folder.
    parameters: int
    milliseconds: float | None  # To predict on one image. None if every target takes a model.
    training_seconds: float
    device: str  # Its model name.
    weights: str  # What training started from, such as "timm/resnet18.a1_in1k" or "scratch".
    versions: dict[str, str]  # Of the libraries used.
    batch: int | None = None  # Images in a step, where the library may have lowered the setting.
