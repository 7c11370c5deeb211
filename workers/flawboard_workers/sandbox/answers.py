"""What comes out of the sandbox: a little JSON, and the bytes of arrays. The model can forge all of it."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_workers.sandbox.failures import Reason

type Bytes = NDArray[np.uint8]
type Integers = Literal["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
type Floats = Literal["float16", "float32", "float64"]

Side = Annotated[int, msgspec.Meta(ge=0, le=1 << 28)]


class Array(msgspec.Struct, tag="array"):
    dtype: Integers | Floats
    shape: Annotated[list[Side], msgspec.Meta(max_length=5)]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class Arrays(msgspec.Struct, tag="arrays"):
    items: list[Array]


class Names(msgspec.Struct, tag="names"):
    items: list[str]


class ByName(msgspec.Struct, tag="by_name"):
    items: dict[str, Array]


class Started(msgspec.Struct, tag="started"):
    """The sandbox works, and nothing of the entry has run yet."""


class Loaded(msgspec.Struct, tag="loaded"):
    pass


class Ready(msgspec.Struct, tag="ready"):
    """It has let go of the last image's files, and waits for the next."""


class Failed(msgspec.Struct, tag="failed"):
    reason: Reason
    details: str


class Predicted(msgspec.Struct, tag="predicted"):
    """The bytes of its arrays follow, in the order in which it names them."""

    output: dict[str, Array | Arrays | Names | ByName]

    @property
    def arrays(self) -> Iterator[Array]:
        for value in self.output.values():
            if isinstance(value, Array):
                yield value
            elif not isinstance(value, Names):
                yield from value.items.values() if isinstance(value, ByName) else value.items


type Answer = Started | Loaded | Ready | Failed | Predicted

decode_answer = msgspec.json.Decoder(Started | Loaded | Ready | Failed | Predicted).decode


def output_of(answer: Predicted, payload: Bytes) -> dict[str, object]:
    position = 0

    def take(array: Array) -> NDArray[np.generic]:
        nonlocal position
        raw = payload[position : position + array.size]
        position += array.size
        values = raw != 0 if array.dtype == "bool" else np.require(raw.view(array.dtype), requirements="A")
        return values.reshape(array.shape)

    output: dict[str, object] = {}
    for key, value in answer.output.items():
        match value:
            case Array():
                output[key] = take(value)
            case Arrays():
                output[key] = [take(array) for array in value.items]
            case ByName():
                output[key] = {name: take(array) for name, array in value.items.items()}
            case Names():
                output[key] = value.items
    return output
