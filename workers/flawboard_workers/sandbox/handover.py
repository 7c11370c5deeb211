"""A picture's pixels in a nameless file in memory. It is filled before the clock starts, and the model only maps it.

Copying 12 MB into the sandbox would add 5 ms or more to every latency.
"""

import ctypes
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from flawboard_eval.io.geometry import Pixels
from flawboard_workers.sandbox.inside.messages import Layout, as_bytes

# conda-forge's Python has neither `os.memfd_create` nor these names.
MFD_CLOEXEC, MFD_ALLOW_SEALING = 1, 2
F_ADD_SEALS = 1033
F_SEAL_SEAL, F_SEAL_GROW, F_SEAL_WRITE = 1, 4, 8


@dataclass(frozen=True)
class PixelFile:
    descriptor: int
    layout: Layout


@contextmanager
def pixel_file(pixels: Pixels) -> Iterator[PixelFile]:
    """The model cannot write to it, and gains no memory by keeping it, since it is emptied afterwards."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"pixels", MFD_CLOEXEC | MFD_ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    layout = Layout(pixels.dtype.name, pixels.shape)
    with os.fdopen(descriptor, "wb") as file:
        file.write(as_bytes(pixels))
        file.flush()
        del pixels  # Otherwise the worker would hold each picture twice.
        fcntl.fcntl(descriptor, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_GROW | F_SEAL_WRITE)
        yield PixelFile(descriptor, layout)
        file.truncate(0)
