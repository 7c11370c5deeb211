"""What an exported entry holds of each subset's model."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.sandbox.inside.adapters.network import Network
from flawboard_workers.sandbox.inside.contract import Track

MANIFEST_FILE = "models.json"
NETWORK_FILE = "network.onnx"

# From the photo in 8 bits and the thermal frame in its own values, to what a model.py returns. Its `labels` and its
# `label_map` number the classes that were trained on.
type Predict = Callable[[Image.Image, NDArray[np.float32] | None], dict[str, object]]


class Predictor(Protocol):
    """A dataclass of plain settings. Its module is copied into the entry, so it must not import torch."""

    def load(self, folder: Path, track: Track) -> Predict: ...


class ExportedModel(msgspec.Struct, frozen=True):
    folder: str  # In the entry.
    predictor: str  # "module:name" of its class.
    settings: msgspec.Raw  # Its fields.
    span: tuple[float, float] | None  # As in Item.


class SubsetModel(msgspec.Struct, frozen=True):
    """How one of the track's subsets is predicted on."""

    model: ExportedModel
    classes: list[str]  # The track's name for each class that was trained on.


def open_network(folder: Path, track: Track) -> Network:
    return Network(folder / NETWORK_FILE, track.device, track.threads)
