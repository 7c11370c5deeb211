"""The messages between the worker and the sandbox. Each is a length, and then that much JSON.

A request for an image comes with a file of pixels for each modality, and an answer is followed by its arrays' bytes.
"""

import json
import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .contract import Subset, Track
from .mapping import MappedPixels

LENGTH = struct.Struct("<I")
MOST_FILES = 16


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
    layouts: dict[str, Layout]  # By modality. Their files come in this order.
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
        fields, _ = self._receive()
        track = fields.pop("track")
        subsets = {name: Subset(**subset) for name, subset in track.pop("subsets").items()}
        return LoadRequest(Track(subsets=subsets, **track), **fields)

    def receive_image(self) -> tuple[dict[str, MappedPixels], str]:
        """Its pictures by modality, and its subset."""
        fields, descriptors = self._receive()
        files = zip(fields["layouts"].items(), descriptors, strict=True)
        return {name: MappedPixels(descriptor, **layout) for (name, layout), descriptor in files}, fields["subset"]

    def wait_for_the_end(self) -> None:
        while self._socket.recv(1 << 16):
            pass

    def _receive(self) -> tuple[Any, list[int]]:
        first, descriptors, _, _ = socket.recv_fds(self._socket, 1, MOST_FILES)
        (length,) = LENGTH.unpack(first + self._read(LENGTH.size - 1))
        return json.loads(self._read(length)), descriptors

    def _read(self, size: int) -> bytes:
        received = b""
        while len(received) < size:
            more = self._socket.recv(size - len(received))
            if not more:
                raise EOFError("The worker has gone.")
            received += more
        return received
