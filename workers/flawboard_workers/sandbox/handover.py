"""An image's pixels in a nameless file in memory, which is handed to the model in one step.

Sending 12 MB through the socket would add more than 5 ms to every latency.
"""

import ctypes
import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from flawboard_eval.io.geometry import Pixels
from flawboard_workers.sandbox.inside.messages import as_bytes

# conda-forge's Python has neither `os.memfd_create` nor these names.
MFD_CLOEXEC, MFD_ALLOW_SEALING = 1, 2
F_ADD_SEALS = 1033
F_SEAL_SEAL, F_SEAL_GROW, F_SEAL_WRITE = 1, 4, 8


@contextmanager
def pixel_file(pictures: Iterable[Pixels]) -> Iterator[int]:
    """Its descriptor. The model cannot write to it, and gains no memory by keeping it, since it is emptied after."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"pixels", MFD_CLOEXEC | MFD_ALLOW_SEALING)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with os.fdopen(descriptor, "wb") as file:
        file.writelines(map(as_bytes, pictures))
        file.flush()
        fcntl.fcntl(descriptor, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_GROW | F_SEAL_WRITE)
        yield descriptor
        file.truncate(0)
