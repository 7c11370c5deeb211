"""The `load` of an exported baseline. It runs in the sandbox, from the entry's own copy of this code."""

import pkgutil
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.baselines.exporting.predictor import MANIFEST_FILE, Predictor, SubsetModel
from flawboard_workers.sandbox.inside.adapters.description import Span
from flawboard_workers.sandbox.inside.adapters.network import Array
from flawboard_workers.sandbox.inside.adapters.pixels import brightness, in_grey, planes_of, whole_range
from flawboard_workers.sandbox.inside.contract import EntryError, Predict, Track


def load(folder: Path, track: Track) -> Predict:
    subsets = msgspec.json.decode((folder / MANIFEST_FILE).read_bytes(), type=dict[str, SubsetModel])
    loaded = {}
    for model in {subset.model.folder: subset.model for subset in subsets.values()}.values():
        predictor: Predictor = msgspec.json.decode(model.settings, type=pkgutil.resolve_name(model.predictor))
        loaded[model.folder] = predictor.load(folder / model.folder, track)

    def predict(image: Array, subset: str = "", thermal: Array | None = None) -> dict[str, object]:
        chosen = subsets.get(subset) if len(subsets) > 1 else next(iter(subsets.values()))
        if chosen is None:
            raise EntryError(f"This baseline was not trained for the subset “{subset}”. Run it again.")
        answer = loaded[chosen.model.folder](_photo(image, chosen.model.span), _heat(image, thermal))
        return _in_track_classes(answer, chosen.classes, track.subsets.get(subset, track).classes)

    return predict


def _finite(planes: Array) -> NDArray[np.float32]:
    return np.nan_to_num(planes.astype(np.float32), copy=False, posinf=0, neginf=0)


def _photo(image: Array, span: Span | None) -> Image.Image:
    planes = planes_of(image)
    if image.dtype != np.uint8:
        planes = (255 * brightness(_finite(planes), span or whole_range(image))).round().astype(np.uint8)
    return Image.fromarray(planes[0] if len(planes) == 1 else planes.transpose(1, 2, 0))


def _heat(image: Array, thermal: Array | None) -> NDArray[np.float32] | None:
    if thermal is None and image.shape[2:] == (4,):
        thermal = image[..., 3]
    return None if thermal is None else np.asarray(in_grey(_finite(planes_of(thermal)))[0])


def _in_track_classes(answer: dict[str, object], names: list[str], track_names: list[str]) -> dict[str, object]:
    """By name, because a later version of the dataset may list its classes in another order."""
    if "labels" in answer:
        answer["labels"] = [names[label] for label in np.asarray(answer["labels"], int)]
    if "label_map" in answer:
        indices = [track_names.index(name) if name in track_names else 0 for name in names]
        answer["label_map"] = np.array([0, *indices], np.uint8)[np.asarray(answer["label_map"])]
    return answer
