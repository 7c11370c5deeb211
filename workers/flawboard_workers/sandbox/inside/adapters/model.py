"""From an entry's files to its `predict` function."""

from pathlib import Path

import numpy as np

from ..contract import EntryError, Predict, Track
from .answers import ANOMALY_DETECTOR, IGNORED, Classes, kind_for
from .classes import Names, listed, match_classes, means_no_defect, require_matching
from .description import Description
from .exports import describe_export
from .model_yaml import Section, describe, read_yaml
from .network import Array, Network
from .runner import Runner

NO_DEFECT_PLACE = {"semantic": 0, "classification": -1}  # Where these tasks list the background or “good”.


def load_onnx(folder: Path, track: Track) -> Predict:
    documents = [path for path in sorted(folder.iterdir()) if path.name.lower() in ("model.yaml", "model.yml")]
    document = read_yaml(documents[0]) if documents else None
    network = Network(_onnx_file(folder, document), track.device, track.threads)
    description = _description(network, document)
    kind = kind_for(description.outputs, track.task)
    if kind is not ANOMALY_DETECTOR and not description.classes:
        raise EntryError(
            "model.yaml lacks `classes`. List the network's classes in its own order, under this track's names: "
            f"{listed(track.classes)}."
        )
    answer = kind.answers[track.task]
    classes = _classes_by_subset(description.classes, track)
    runner = Runner(network, description)

    def predict(image: Array, subset: str = "", thermal: Array | None = None) -> dict[str, object]:
        return answer(runner.run(image, thermal), classes[subset if track.subsets else ""])

    return predict


def _onnx_file(folder: Path, document: Section | None) -> Path:
    files = [path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".onnx" and path.is_file()]
    by_name = {path.relative_to(folder).as_posix(): path for path in files}
    named = document.text("file") if document else None
    if not files:
        raise EntryError("The entry holds neither a model.py nor an ONNX file. Export the model to ONNX, and add it.")
    if document and named:
        if Path(named).as_posix() not in by_name:
            raise document.wrong("file", f"one of the entry's ONNX files ({listed(list(by_name))})")
        return by_name[Path(named).as_posix()]
    if len(files) > 1:
        raise EntryError(
            f"The entry holds several ONNX files ({listed(list(by_name))}). Keep one, or name the right one "
            "as `file` in model.yaml."
        )
    return files[0]


def _description(network: Network, document: Section | None) -> Description:
    export = describe_export(network)
    if document:
        return describe(document, export or Description(), list(network.output_shapes))
    if export is None:
        raise EntryError(
            f"{network.path.name} was exported by neither Ultralytics nor anomalib, so it does not say how to run it. "
            f"Zip it with a model.yaml that describes its input and outputs ({listed(list(network.output_shapes))})."
        )
    return export


def _classes_by_subset(own: Names, track: Track) -> dict[str, Classes]:
    subsets = {name: subset.classes for name, subset in track.subsets.items()} or {"": track.classes}
    if track.task == "anomaly" or track.options.get("class_agnostic"):
        are_defects = np.array([not means_no_defect(name) for name in own], bool)
        return {name: Classes(np.zeros(len(own), np.intp), are_defects, names) for name, names in subsets.items()}
    place = NO_DEFECT_PLACE.get(track.task)
    no_defect = None if place is None else track.classes.index(next(iter(subsets.values()))[place])
    require_matching(own, track.classes, no_defect)
    return {name: _matched(own, names, place) for name, names in subsets.items()}


def _matched(own: Names, names: list[str], place: int | None) -> Classes:
    no_defect = None if place is None else place % len(names)
    matches = match_classes(own, names, no_defect)
    indices = np.array([IGNORED if index is None else index for index in matches], np.intp)
    return Classes(indices, np.array([index not in (None, no_defect) for index in matches], bool), names)
