"""What an exporter fixed in a graph for display, found and undone for scoring."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

RESHAPING = ("Reshape", "Identity", "Cast")


@dataclass(frozen=True)
class InnerResize:
    """What a graph does to its input before the network sees it."""

    size: tuple[int, int] | None  # Width and height, if it resizes to fixed ones.
    crops: bool


def missing_weights(path: Path) -> list[str]:
    """The files that a graph names for its weights, and that are not beside it."""
    try:
        tensors = onnx.load(path, load_external_data=False).graph.initializer
    except DecodeError:
        return []
    named = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    present = {file.relative_to(path.parent).as_posix() for file in path.parent.rglob("*")}
    return sorted(named - present)


class Graph:
    def __init__(self, path: Path) -> None:
        self._model = onnx.load(path, load_external_data=False)
        self._graph = self._model.graph
        self._maker = {name: node for node in self._graph.node for name in node.output}
        self._constants = {tensor.name for tensor in self._graph.initializer}
        self._constants |= {name for name, node in self._maker.items() if node.op_type == "Constant"}

    def serialized(self) -> bytes:
        content: bytes = self._model.SerializeToString()
        return content

    def remove_clamps(self, outputs: list[str]) -> None:
        """Clamped scores tie at 0 and at 1, which costs AUROC."""
        pending = list(outputs)
        seen = set()
        while pending:
            name = pending.pop()
            node = self._maker.get(name)
            if node is None or name in seen:
                continue
            seen.add(name)
            varying = [source for source in node.input if source and source not in self._constants]
            if node.op_type == "Clip":
                _pass_through(node, node.input[0])
            elif node.op_type in ("Min", "Max") and len(varying) == 1:
                _pass_through(node, varying[0])
            if node.op_type == "Where":
                pending += node.input[1:]
            elif node.op_type in RESHAPING:
                pending.append(node.input[0])

    def lower_confidence(self, floor: float) -> None:
        """Built-in NMS first selects the candidates whose score is above a constant, 0.25 by default."""
        selections = {node.input[0] for node in self._graph.node if node.op_type == "NonZero"}
        floor_name = "flawboard_floor"
        nodes = []
        for node in self._graph.node:
            if node.op_type == "Greater" and node.output[0] in selections and node.input[1] in self._constants:
                lowered = f"{node.output[0]}_{floor_name}"
                nodes.append(onnx.helper.make_node("Cast", [floor_name], [lowered], to=self._type_of(node.input[1])))
                node.input[1] = lowered
            nodes.append(node)
        self._graph.initializer.append(onnx.numpy_helper.from_array(np.array(floor, np.float32), floor_name))
        del self._graph.node[:]
        self._graph.node.extend(nodes)

    def inner_resize(self, input_name: str) -> InnerResize:
        size = None
        node = self._next_step(input_name)
        if node is not None and node.op_type == "Resize":
            size = self._size_of(node.output[0])
            node = self._next_step(node.output[0])
        return InnerResize(size, crops=node is not None and node.op_type == "Slice")

    def _next_step(self, name: str) -> onnx.NodeProto | None:
        """The first node that changes a value. Nodes are listed in the order in which they run."""
        for node in self._graph.node:
            if node.input[:1] == [name] and node.op_type != "Shape":
                if node.op_type not in RESHAPING:
                    return node
                name = node.output[0]
        return None

    def _size_of(self, name: str) -> tuple[int, int] | None:
        inferred = onnx.shape_inference.infer_shapes(self._model, data_prop=True).graph.value_info
        sides = [
            side.dim_value for value in inferred if value.name == name for side in value.type.tensor_type.shape.dim
        ]
        return (sides[3], sides[2]) if len(sides) == 4 and all(sides[2:]) else None

    def _type_of(self, constant: str) -> int:
        tensors = [tensor for tensor in self._graph.initializer if tensor.name == constant]
        return int((tensors[0] if tensors else self._maker[constant].attribute[0].t).data_type)


def _pass_through(node: onnx.NodeProto, source: str) -> None:
    node.op_type = "Identity"
    node.input[:] = [source]
    del node.attribute[:]
