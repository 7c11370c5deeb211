"""A torch network as an ONNX file."""

import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from flawboard_workers.baselines.exporting.predictor import NETWORK_FILE


class _Prepared(nn.Module):
    def __init__(self, model: nn.Module, forward: Callable[..., object]) -> None:
        super().__init__()
        self.model = model
        self._forward = forward

    def forward(self, *inputs: Tensor) -> object:
        return self._forward(*inputs)


def export_network(
    model: nn.Module, forward: Callable[..., object], inputs: dict[str, Tensor], outputs: list[str], folder: Path
) -> None:
    """`forward` runs the model on inputs of these names and shapes. The model is left on the CPU."""
    prepared = _Prepared(model.cpu(), forward).eval()
    with torch.no_grad():
        torch.onnx.export(
            prepared,
            tuple(inputs.values()),
            folder / NETWORK_FILE,
            input_names=list(inputs),
            output_names=outputs,
            verbose=False,
        )


def trace_network(
    model: nn.Module, forward: Callable[..., object], view: Tensor, outputs: list[str], folder: Path
) -> None:
    """For torchvision's detectors, which only torch's older exporter can take. The view may later have any size."""
    prepared = _Prepared(model.to("cpu", memory_format=torch.contiguous_format), forward).eval()
    free_axes = {"view": [0, 1]} | {name: [0, 2, 3] if name == "masks" else [0] for name in outputs}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            prepared,
            (view,),
            folder / NETWORK_FILE,
            input_names=["view"],
            output_names=outputs,
            dynamic_axes=free_axes,
            dynamo=False,
        )
