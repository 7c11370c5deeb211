"""The messages between the worker and the sandbox. Each is a length, that much JSON, and then the bytes of arrays."""

import json
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .contract import Subset, Track

LENGTH = struct.Struct("<I")


@dataclass(frozen=True)
class LoadRequest:
    track: Track
    entry: str  # Where it is mounted.
    name: str  # What its team calls it.
    keys: list[str]  # Those of an output that the worker wants.
    memory_bytes: int
    processes: int


@dataclass(frozen=True)
class Layout:
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class ImageRequest:
    layouts: dict[str, Layout]  # By modality. The pixels follow in this order.
    subset: str


def as_bytes(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


class Connection:
    """The sandbox's end."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)

    def send(self, kind: str, arrays: Sequence[NDArray[Any]] = (), **fields: object) -> None:
        text = json.dumps({"type": kind, **fields}, ensure_ascii=False).encode(errors="replace")
        payloads = [as_bytes(array) for array in arrays]
        self._socket.sendall(LENGTH.pack(len(text)) + text)
        for payload in payloads:
            self._socket.sendall(payload)

    def receive_load_request(self) -> LoadRequest:
        fields = self._receive_json()
        track = fields.pop("track")
        subsets = {name: Subset(**subset) for name, subset in track.pop("subsets").items()}
        return LoadRequest(Track(subsets=subsets, **track), **fields)

    def receive_image(self) -> tuple[dict[str, NDArray[Any]], str]:
        """Its pictures by modality, and its subset."""
        fields = self._receive_json()
        pictures = {modality: self._receive_array(Layout(**layout)) for modality, layout in fields["layouts"].items()}
        return pictures, fields["subset"]

    def wait_for_the_end(self) -> None:
        while self._socket.recv(1 << 16):
            pass

    def _receive_json(self) -> Any:
        (length,) = LENGTH.unpack(self._receive_array(Layout("uint8", (LENGTH.size,))).tobytes())
        return json.loads(self._receive_array(Layout("uint8", (length,))).tobytes())

    def _receive_array(self, layout: Layout) -> NDArray[Any]:
        array = np.empty(layout.shape, layout.dtype)
        rest = as_bytes(array)
        while rest:
            received = self._socket.recv_into(rest, 0, socket.MSG_WAITALL)
            if not received:
                raise EOFError("The worker has gone.")
            rest = rest[received:]
        return array
