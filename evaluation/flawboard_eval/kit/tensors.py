"""What training loops hand over, as numpy arrays in lists and dicts. No framework is imported."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from flawboard_eval.refusals import Refused, brief

NUMPY_TYPES = ("bool", "uint", "int", "float16", "float32", "float64")


def plain(value: Any) -> object:
    """A dict loses the keys whose value is None."""
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items() if part is not None}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if hasattr(value, "detach"):
        tensor = value.detach().cpu()
        is_known_to_numpy = str(tensor.dtype).rpartition(".")[2].startswith(NUMPY_TYPES)
        return np.asarray((tensor if is_known_to_numpy else tensor.float()).numpy())
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        array = np.asarray(value)
        return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
    return value


def unbatched(outputs: Any, count: int) -> Sequence[object]:
    """Each image's output, from a list of them, a batch of arrays, or a dict of batches."""
    if isinstance(outputs, Mapping):
        batches = {key: _batch(batch, f"`{brief(key)}`", count) for key, batch in outputs.items() if batch is not None}
        return [{key: batch[position] for key, batch in batches.items()} for position in range(count)]
    return _batch(outputs, "The batch of outputs", count)


def _batch(batch: Any, called: str, count: int) -> Sequence[object]:
    if isinstance(batch, str | Mapping) or not isinstance(batch, Sized) or getattr(batch, "ndim", 1) == 0:
        raise Refused(f"{called} must be a list or an array, with an element for each image.")
    if len(batch) != count:
        raise Refused(f"{called} has the length {len(batch):,}, but there are {count:,} names. Give one for each.")
    return list(batch)  # type: ignore[call-overload,no-any-return]
