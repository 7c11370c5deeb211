"""Tiny ONNX files, built by hand, and a way to run them outside the sandbox."""

import numpy as np
import pytest
import yaml

from flawboard_workers.sandbox.inside import adapters
from flawboard_workers.sandbox.inside.contract import Track

onnx = pytest.importorskip("onnx", reason="ONNX Runtime has no build for this Python.")
node = onnx.helper.make_node

CLASSES = {
    "box": ["hole", "oil stain"],
    "mask": ["hole", "oil stain"],
    "anomaly": ["hole", "oil stain"],
    "semantic": ["background", "hole", "oil stain"],
    "classification": ["hole", "oil stain", "good"],
}
IMAGE = np.zeros((40, 128, 3), np.uint8)  # Letterboxed to 64, it is halved and lies 22 pixels down.


def save_graph(folder, nodes, constants, outputs, shape=(1, 3, 64, 64), dtype="float32", metadata=None, **saving):
    """Its input is `images`. `outputs` are names."""
    image = onnx.helper.make_tensor_value_info("images", onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    tensors = [onnx.numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()]
    graph = onnx.helper.make_graph(
        nodes, "test", [image], [onnx.ValueInfoProto(name=name) for name in outputs], tensors
    )
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=10)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in (metadata or {}).items()})
    onnx.save(model, folder / "model.onnx", **saving)
    return folder


def constant(folder, outputs, **more):
    """A network that gives these outputs for any image. Lists become floats."""
    constants = {
        f"{name} value": np.array(values, "f4") if isinstance(values, list) else values
        for name, values in outputs.items()
    }
    return save_graph(
        folder, [node("Identity", [f"{name} value"], [name]) for name in outputs], constants, outputs, **more
    )


def ultralytics_metadata(task="detect", names=("Oil_Stain", "hole"), **more):
    return {"task": task, "names": dict(enumerate(names)), "imgsz": [64, 64], "stride": 32, "head": "Detect", **more}


def described(folder, text=None, **document):
    (folder / "model.yaml").write_text(yaml.safe_dump(document) if text is None else text)
    return folder


def load(folder, task, **more):
    classes = more.pop("classes", None) or CLASSES[task]
    return adapters.load(folder, Track(task=task, classes=classes, class_ids=list(range(len(classes))), **more))
