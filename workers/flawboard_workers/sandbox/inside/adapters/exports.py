"""Descriptions of the files that Ultralytics and anomalib export."""

import ast
from dataclasses import replace

from ..contract import EntryError
from .description import BoxFormat, BoxUnits, Channels, Description, Fit, Input, Outputs, Resize, Role
from .detections import MIN_SCORE, NMS_IOU
from .network import Network

ULTRALYTICS_CHANNELS = {1: Channels.GREY, 4: Channels.BGR_THERMAL}
ANOMALIB_OUTPUTS = {Role.SCORE: "pred_score", Role.MAP: "anomaly_map"}


def describe_export(network: Network) -> Description | None:
    """None if neither library made it. The network is changed where it would cut its output short."""
    if {"task", "names", "imgsz"} <= network.metadata.keys():
        return _from_ultralytics(network)
    if not network.output_shapes.keys().isdisjoint(ANOMALIB_OUTPUTS.values()):
        return _from_anomalib(network)
    return None


def _from_ultralytics(network: Network) -> Description:
    metadata = network.metadata
    try:
        numbered = ast.literal_eval(metadata["names"])
        classes: tuple[str | None, ...] = tuple(str(numbered[number]) for number in range(len(numbered)))
        height, width = map(int, ast.literal_eval(metadata["imgsz"]))
        has_nms = bool(ast.literal_eval(metadata.get("args", "{}")).get("nms"))
        stride = int(metadata.get("stride", 32))
    except (ValueError, SyntaxError, TypeError, LookupError, AttributeError) as error:
        raise EntryError(f"The metadata of {network.path.name} is damaged. Export it again.") from error
    taken = network.image_input()
    size = (taken.width or width, taken.height or height)
    channels = ULTRALYTICS_CHANNELS.get(taken.channels or 3, Channels.RGB)
    letterboxed = Input(size, Fit.LETTERBOX, Resize.LINEAR, multiple=stride, channels=channels)
    first_output = next(iter(network.output_shapes))
    task = metadata["task"]
    if task == "classify":
        cropped = Input(size, Fit.CROP if size[0] == size[1] else Fit.STRETCH, channels=channels)
        return Description(cropped, Outputs({Role.CLASS_SCORES: first_output}), classes)
    if task == "semantic":
        role = Role.CLASS_MAPS if len(network.output_shapes[first_output]) == 4 else Role.LABEL_MAP
        return Description(letterboxed, Outputs({role: first_output}), classes if classes[1:] else (None, *classes))
    if task not in ("detect", "segment"):
        raise EntryError(
            f"{network.path.name} is an Ultralytics model for the task “{task}”. Export one for detect, segment, "
            "classify or semantic, or add a model.py that runs it."
        )
    if metadata.get("head") == "RTDETRDecoder" or "detr" in metadata.get("description", "").lower().split("model")[0]:
        stretched = replace(letterboxed, fit=Fit.STRETCH)
        return Description(stretched, _rt_detr_outputs(network, len(classes)), classes)
    if has_nms:
        _lower_confidence(network)
    return Description(letterboxed, _yolo_outputs(network, has_nms), classes)


def _lower_confidence(network: Network) -> None:
    from .graphs import Graph  # Here, so that the plainest exports need no more than ONNX Runtime.

    graph = Graph(network.path)
    graph.lower_confidence(MIN_SCORE)
    network.replace_graph(graph.serialized())


def _yolo_outputs(network: Network, has_nms: bool) -> Outputs:
    table, *others = network.output_shapes
    prototypes = {Role.PROTOTYPES: others[0]} if others and network.metadata["task"] == "segment" else {}
    if has_nms or network.metadata.get("end2end") == "True" or network.output_shapes[table][-1] == 6:
        return Outputs({Role.DETECTIONS: table, **prototypes}, box_format=BoxFormat.XYXY, box_units=BoxUnits.PIXELS)
    names = {Role.CANDIDATES: table, **prototypes}
    return Outputs(names, box_format=BoxFormat.CXCYWH, box_units=BoxUnits.PIXELS, nms=NMS_IOU)


def _rt_detr_outputs(network: Network, classes: int) -> Outputs:
    """Earlier releases, which name no head, give a score for each class in place of a score and a class."""
    table, shape = next(iter(network.output_shapes.items()))
    is_per_class = shape[-1] == 4 + classes and (classes != 2 or "head" not in network.metadata)
    role = Role.CANDIDATES if is_per_class else Role.DETECTIONS
    return Outputs({role: table}, box_format=BoxFormat.CXCYWH, box_units=BoxUnits.FRACTIONS)


def _from_anomalib(network: Network) -> Description:
    """The graph resizes and standardises by itself, but without the antialiasing that the model was trained with.

    So the image is given at the size that the graph would bring it to.
    """
    from .graphs import Graph

    names = {role: name for role, name in ANOMALIB_OUTPUTS.items() if name in network.output_shapes}
    taken = network.image_input()
    graph = Graph(network.path)
    inner = graph.inner_resize(taken.name)
    graph.remove_clamps(list(names.values()))
    network.replace_graph(graph.serialized())
    fixed_size = (taken.width, taken.height) if taken.width and taken.height else None
    outputs = Outputs(names)
    whole = inner.size or fixed_size
    if inner.crops and whole and Role.MAP in names:
        rows, columns = network.output_shapes[names[Role.MAP]][-2:]
        outputs = replace(outputs, map_share=((columns or whole[0]) / whole[0], (rows or whole[1]) / whole[1]))
    return Description(Input(fixed_size or inner.size, resize=Resize.ANTIALIAS_FLOAT), outputs)
