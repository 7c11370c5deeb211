"""An ONNX file under ONNX Runtime."""

import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract import EntryError

type Array = NDArray[Any]

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
INPUT_TYPES: dict[str, type[np.generic]] = {
    "float": np.float32,
    "float16": np.float16,
    "double": np.float64,
    "uint8": np.uint8,
}
ERRORS_ONLY = 3


@dataclass(frozen=True)
class ImageInput:
    """The one input of a file. A side that may have any length is None."""

    name: str
    dtype: type[np.generic]
    batch: int | None  # None: it has no such axis.
    channels: int | None
    width: int | None
    height: int | None
    channels_last: bool

    def arranged(self, planes: Array) -> Array:
        """(channels, height, width) as the file takes it."""
        values = planes.round().clip(0, 255) if self.dtype is np.uint8 else planes
        values = values.transpose(1, 2, 0) if self.channels_last else values
        if self.batch:
            values = np.broadcast_to(values, (self.batch, *values.shape))
        return np.ascontiguousarray(values, self.dtype)


class Network:
    def __init__(self, path: Path, device: str, threads: int, edited: bytes | None = None) -> None:
        """`edited` is a changed graph to run in place of the file's. Its weights may still lie beside the file."""
        self.path = path
        self._device = device
        self._threads = threads
        self._session = _open_session(path, device, threads, edited)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.output_shapes = {output.name: _fixed_sides(output.shape) for output in self._session.get_outputs()}

    def replace_graph(self, edited: bytes) -> None:
        del self._session  # Both at once would double the peak of memory.
        self._session = _open_session(self.path, self._device, self._threads, edited)

    def image_input(self) -> ImageInput:
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            names = ", ".join(given.name for given in inputs) or "none"
            raise EntryError(
                f"{self.path.name} has {len(inputs)} inputs ({names}). Export it with the image as its only input, "
                "or add a model.py that runs it."
            )
        (given,) = inputs
        sides = _fixed_sides(given.shape)
        dtype = INPUT_TYPES.get(given.type.removeprefix("tensor(").removesuffix(")"))
        if len(sides) not in (3, 4) or dtype is None:
            raise EntryError(
                f"{self.path.name} takes a {given.type} of shape {given.shape}, which is not an image. Export it to "
                "take (batch, channels, height, width) as floats or bytes, or add a model.py that runs it."
            )
        batch = (sides[0] or 1) if len(sides) == 4 else None
        first, second, third = sides[-3:]
        if third in (1, 3, 4) and first not in (1, 3, 4):
            return ImageInput(given.name, dtype, batch, third, second, first, channels_last=True)
        return ImageInput(given.name, dtype, batch, first, third, second, channels_last=False)

    def run(self, inputs: dict[str, Array], names: list[str]) -> list[Array]:
        try:
            outputs: list[Array] = self._session.run(names, inputs)
        except Exception as error:  # ONNX Runtime's errors share no base class.
            _raise_if_out_of_memory(error)
            shapes = " and ".join(str(values.shape) for values in inputs.values())
            raise EntryError(
                f"{self.path.name} fails on an input of shape {shapes}. If that is not a size that it was made for, "
                f"state the right one under `input` in model.yaml. ONNX Runtime says: {error}"
            ) from error
        for name, values in zip(names, outputs, strict=True):
            if values.dtype.kind == "f" and np.isnan(values).any():
                raise EntryError(
                    f"The output “{name}” of {self.path.name} holds NaN. Check the weights and the scaling of the "
                    "input, and export in full precision."
                )
        return outputs


def _fixed_sides(shape: list[object]) -> list[int | None]:
    return [side if isinstance(side, int) and side > 0 else None for side in shape]


def _onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise EntryError(
            f"This runtime cannot run ONNX files, because it lacks {error.name}. Its operator must use one that has "
            "onnxruntime, which needs Python 3.14 or earlier."
        ) from error
    library: ModuleType = onnxruntime
    return library


def _open_session(path: Path, device: str, threads: int, edited: bytes | None) -> Any:
    onnxruntime = _onnxruntime()
    provider = CUDA if device == "cuda" else CPU
    if provider not in onnxruntime.get_available_providers():
        raise EntryError("This run is on a GPU, but the runtime lacks onnxruntime-gpu. Its operator must install it.")
    if provider == CUDA:
        onnxruntime.preload_dlls()  # CUDA's libraries, where they were installed as Python packages.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = ERRORS_ONLY
    # Its threads would go on spinning after an answer, on the cores that decode the next images.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if edited:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
    try:
        session = onnxruntime.InferenceSession(edited or str(path), options, [provider], enable_fallback=False)
    except Exception as error:
        _raise_if_out_of_memory(error)
        raise EntryError(_why_unloadable(path, error)) from error
    if provider not in session.get_providers():  # A time on the processor must not pass for one on the GPU.
        raise EntryError("ONNX Runtime could not start CUDA. The runtime's operator must install its libraries.")
    return session


def _raise_if_out_of_memory(error: Exception) -> None:
    if any(sign in str(error) for sign in ("bad_alloc", "Failed to allocate memory", "out of memory")):
        raise MemoryError(str(error)) from error


def _why_unloadable(path: Path, error: Exception) -> str:
    from .graphs import missing_weights

    missing = missing_weights(path)
    if missing:
        return (
            f"{path.name} keeps its weights in {', '.join(missing)}, which the entry lacks. Upload the ONNX file "
            "together with what was exported beside it: choose them all at once, or zip them."
        )
    return (
        f"{path.name} cannot be loaded. Export it again, and check that the file is whole. ONNX Runtime says: {error}"
    )
