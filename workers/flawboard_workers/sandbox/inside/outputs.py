"""What `predict` returned, as plain data: descriptions for the JSON of a message, and the arrays that follow it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Description = dict[str, object]


class BadOutput(Exception):
    pass


class PlainOutput:
    def __init__(self, output: object, keys: list[str]) -> None:
        if not isinstance(output, Mapping):
            raise BadOutput(f"predict must return a dict, with keys among {', '.join(keys)}. It gave {_kind(output)}.")
        self.arrays: list[NDArray[Any]] = []
        self.descriptions: dict[str, Description] = {}
        for key, value in output.items():
            if key not in keys:  # Only its name is sent, for the message about a key that is missing.
                self.descriptions[str(key)[:100]] = {"type": "names", "items": []}
            elif value is not None:
                self.descriptions[key] = self._describe(value, key)

    def _describe(self, value: Any, key: str) -> Description:
        if isinstance(value, Mapping):
            return {"type": "by_name", "items": {str(name): self._array(item, key) for name, item in value.items()}}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OUT":
            value = value.tolist()
        if isinstance(value, list | tuple) and value:
            if all(isinstance(item, str) for item in value):
                return {"type": "names", "items": list(value)}
            if getattr(value[0], "ndim", 0) >= 2:  # Masks, which may differ in size.
                return {"type": "arrays", "items": [self._array(item, key) for item in value]}
        return self._array(value, key)

    def _array(self, value: Any, key: str) -> Description:
        try:
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        except (TypeError, ValueError) as error:
            raise BadOutput(f"`{key}` cannot be made into an array: {error}") from error
        if array.dtype.kind not in "buif" or array.itemsize > 8:
            raise BadOutput(f"`{key}` must hold numbers. It is {_kind(value)}.")
        self.arrays.append(array.astype(array.dtype.newbyteorder("="), copy=False))
        return {"type": "array", "dtype": array.dtype.name, "shape": array.shape}


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of the type {type(value).__name__}"
