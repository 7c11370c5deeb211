"""Each kind of network, and its answer to each task that it can serve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..contract import EntryError
from .description import Activation, Outputs, Role
from .detections import Detections, decode, patches
from .network import Array
from .pixels import Floats
from .runner import Result

IGNORED = -1
SURE = 0.25  # From this score on, a detection is painted into a label map.


@dataclass(frozen=True)
class Classes:
    """What the network's classes are in one subset."""

    indices: NDArray[np.intp]  # For each of the network's: an index into the subset's, or IGNORED.
    are_defects: NDArray[np.bool_]  # For each of the network's: whether it counts as a defect here.
    names: list[str]  # The subset's.


type Answer = Callable[[Result, Classes], dict[str, object]]


@dataclass(frozen=True)
class Kind:
    label: str
    answers: dict[str, Answer]  # By task.


def _labels(found: Detections, classes: Classes) -> list[str]:
    return [classes.names[index] for index in classes.indices[found.labels]]


def _boxes(result: Result, classes: Classes) -> dict[str, object]:
    found = decode(result, classes.are_defects)
    return {"boxes": found.boxes, "scores": found.scores, "labels": _labels(found, classes)}


def _masks(result: Result, classes: Classes) -> dict[str, object]:
    found = decode(result, classes.are_defects)
    shapes = patches(result, found)
    rows = np.flatnonzero([patch.inside.any() for patch in shapes])
    kept = [shapes[row] for row in rows]
    found = found.only(rows)
    offsets = np.array([(patch.left, patch.top) for patch in kept], np.int64).reshape(-1, 2)
    masks = [patch.inside for patch in kept]
    return {"masks": masks, "offsets": offsets, "scores": found.scores, "labels": _labels(found, classes)}


def _painted(result: Result, found: Detections, values: Array) -> Array:
    """Each pixel has the value of the surest detection that covers it, or else 0."""
    canvas = np.zeros((result.placement.down.native, result.placement.across.native), values.dtype)
    for patch, value in zip(reversed(patches(result, found)), values[::-1], strict=True):
        np.copyto(canvas[patch.window], value, where=patch.inside)
    return canvas


def _anomaly_from_detections(result: Result, classes: Classes) -> dict[str, object]:
    found = decode(result, classes.are_defects)
    return {"score": float(found.scores.max(initial=0)), "map": _painted(result, found, found.scores)}


def _label_map_from_detections(result: Result, classes: Classes) -> dict[str, object]:
    found = decode(result, classes.are_defects)
    found = found.only(found.scores >= SURE)
    return {"label_map": _painted(result, found, classes.indices[found.labels].astype(np.uint8))}


def _class_from_detections(result: Result, classes: Classes) -> dict[str, object]:
    """Each class has its surest detection's score, and “good” has what the surest of all leaves."""
    found = decode(result, classes.are_defects)
    scores = np.zeros(len(classes.names))
    np.maximum.at(scores, classes.indices[found.labels], found.scores)
    scores[-1] = 1 - scores.max()
    return {"scores": scores / scores.sum()}


def _by_class(result: Result, role: Role, values: Array, wanted: str) -> Array:
    """With the classes along the first axis. A single value for two classes is the second one's probability."""
    if len(values) == 1 and result.classes == 2:
        if result.spec.activation is Activation.SOFTMAX:
            raise EntryError(f"A softmax over the one value of `{role}` is always 1. Use `activation: sigmoid`.")
        second = result.probabilities(values, 0)
        return np.concatenate([1 - second, second])
    if len(values) != result.classes or result.classes < 2:
        raise result.misshapen(role, f"{wanted} for the {result.classes} listed, and two at least must be listed")
    return values


def _class_probabilities(result: Result) -> Floats:
    values = result.shaped(Role.CLASS_SCORES, 1, "(classes,)")
    by_class = _by_class(result, Role.CLASS_SCORES, values, "(classes,)")
    return by_class if len(values) == 1 else result.probabilities(by_class, 0)


def _class_scores(result: Result, classes: Classes) -> dict[str, object]:
    known = classes.indices != IGNORED
    chances = np.maximum(_class_probabilities(result)[known], 1e-30)
    scores = (
        np.bincount(classes.indices[known], chances, len(classes.names)) if known.any() else np.ones(len(classes.names))
    )
    return {"scores": scores / scores.sum()}


def _anomaly_from_class_scores(result: Result, classes: Classes) -> dict[str, object]:
    _require_class_without_defect(classes)
    return {"score": float(_class_probabilities(result)[classes.are_defects].sum(dtype=np.float64))}


def _require_class_without_defect(classes: Classes) -> None:
    if classes.are_defects.all():
        raise EntryError(
            "To serve an anomaly track, one of the model's classes must stand for no defect. Call it `good` or "
            "`background` under `classes` in model.yaml."
        )


def _class_maps(result: Result, as_probabilities: bool) -> Array:
    wanted = "(classes, rows, columns)"
    values = result.shaped(Role.CLASS_MAPS, 3, wanted)
    counts = (1, 2) if result.classes == 2 else (result.classes,)
    if len(values) not in counts and values.shape[2] in counts:
        values = values.transpose(2, 0, 1)
    by_class = _by_class(result, Role.CLASS_MAPS, values, wanted)
    return result.probabilities(by_class, 0) if as_probabilities and len(values) > 1 else by_class


def _own_label_map(result: Result) -> Array:
    """In the network's class numbers."""
    if Role.CLASS_MAPS in result.values:
        return result.placement.best_classes(_class_maps(result, as_probabilities=False))
    labels = result.class_numbers(result.shaped(Role.LABEL_MAP, 2, "(rows, columns)").astype(np.float32))
    return result.placement.labels_in_image(labels.astype(np.uint16))


def _label_map(result: Result, classes: Classes) -> dict[str, object]:
    return {"label_map": np.maximum(classes.indices, 0).astype(np.uint8)[_own_label_map(result)]}


def _anomaly_from_class_maps(result: Result, classes: Classes) -> dict[str, object]:
    _require_class_without_defect(classes)
    if Role.CLASS_MAPS in result.values:
        chances = _class_maps(result, as_probabilities=True)[classes.are_defects].sum(axis=0)
        return {"map": result.placement.grid_in_image(chances)}
    is_defect = classes.are_defects[_own_label_map(result)]
    return {"score": float(is_defect.mean()), "map": is_defect.astype(np.float32)}


def _anomaly(result: Result, classes: Classes) -> dict[str, object]:
    answer: dict[str, object] = {}
    if Role.SCORE in result.values:
        answer["score"] = float(result.activated(result.shaped(Role.SCORE, 0, "a single number"), 0))
    if Role.MAP in result.values:
        grid = result.activated(result.shaped(Role.MAP, 2, "(rows, columns)"), 0)
        shares = zip(grid.shape, result.spec.map_share[::-1], strict=True)
        margins = [max(0, round(side / share) - side) for side, share in shares]
        whole = np.pad(grid, [(margin // 2, margin - margin // 2) for margin in margins], constant_values=grid.min())
        answer["map"] = result.placement.grid_in_image(whole)
    return answer


DETECTOR = Kind(
    "a detector",
    {"box": _boxes, "anomaly": _anomaly_from_detections, "classification": _class_from_detections},
)
INSTANCE_SEGMENTER = Kind(
    "an instance segmenter", DETECTOR.answers | {"mask": _masks, "semantic": _label_map_from_detections}
)
SEMANTIC_SEGMENTER = Kind("a semantic segmenter", {"semantic": _label_map, "anomaly": _anomaly_from_class_maps})
CLASSIFIER = Kind("a classifier", {"classification": _class_scores, "anomaly": _anomaly_from_class_scores})
ANOMALY_DETECTOR = Kind("an anomaly detector", {"anomaly": _anomaly})

# The outputs that go together.
KINDS = {
    (Role.CANDIDATES,): DETECTOR,
    (Role.DETECTIONS,): DETECTOR,
    (Role.BOXES, Role.SCORES): DETECTOR,
    (Role.BOXES, Role.SCORES, Role.LABELS): DETECTOR,
    (Role.CANDIDATES, Role.PROTOTYPES): INSTANCE_SEGMENTER,
    (Role.DETECTIONS, Role.PROTOTYPES): INSTANCE_SEGMENTER,
    (Role.BOXES, Role.SCORES, Role.MASKS): INSTANCE_SEGMENTER,
    (Role.BOXES, Role.SCORES, Role.LABELS, Role.MASKS): INSTANCE_SEGMENTER,
    (Role.CLASS_MAPS,): SEMANTIC_SEGMENTER,
    (Role.LABEL_MAP,): SEMANTIC_SEGMENTER,
    (Role.CLASS_SCORES,): CLASSIFIER,
    (Role.SCORE,): ANOMALY_DETECTOR,
    (Role.MAP,): ANOMALY_DETECTOR,
    (Role.SCORE, Role.MAP): ANOMALY_DETECTOR,
}


def kind_for(outputs: Outputs, task: str) -> Kind:
    """The kind of network that has these outputs, if it can serve the task."""
    fitting = [" + ".join(roles) for roles, kind in KINDS.items() if task in kind.answers]
    if not fitting:
        raise EntryError(f"An ONNX file cannot serve the task “{task}” by itself. Add a model.py that runs it.")
    kind = next((kind for roles, kind in KINDS.items() if set(roles) == set(outputs.names)), None)
    if kind is None:
        named = " + ".join(outputs.names) or "nothing"
        raise EntryError(
            f"model.yaml: `outputs` names {named}. For this track it must name one of: {'; '.join(fitting)}."
        )
    if task not in kind.answers:
        raise EntryError(
            f"The model is {kind.label}, which cannot serve this {task} track. It can serve: {', '.join(kind.answers)}."
        )
    return kind
