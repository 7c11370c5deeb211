"""The worker's file of pixels as an array, without copying it."""

import ctypes
import mmap
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Python's own module can neither map at a given address nor move a mapping.
MAP_FIXED = 0x10
MAP_FAILED = ctypes.c_void_p(-1).value
MREMAP_MAYMOVE, MREMAP_FIXED = 1, 2

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = _libc.mremap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.mremap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p]


class MappedPixels:
    """The mapping is private, so a model may write to its image."""

    def __init__(self, descriptor: int, dtype: str, shape: list[int]) -> None:
        self._dtype = dtype
        self._shape = shape
        # This object owns the addresses, and frees them after the last array. Given the file, it would hold that open.
        self._memory = mmap.mmap(-1, os.fstat(descriptor).st_size, mmap.MAP_PRIVATE)
        self._address = self.as_array().ctypes.data
        _map(self._address, len(self._memory), MAP_FIXED, descriptor)
        os.close(descriptor)

    def as_array(self) -> NDArray[Any]:
        return np.frombuffer(self._memory, self._dtype).reshape(self._shape)

    def release(self) -> None:
        """The worker is about to empty the file. If the model has kept the image, a copy takes the file's place."""
        size = len(self._memory)
        try:
            self._memory.close()
        except BufferError:
            copy = _map(None, size, mmap.MAP_ANONYMOUS, -1)
            ctypes.memmove(copy, self._address, size)
            _checked(_libc.mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, self._address))


def _map(address: int | None, size: int, flags: int, descriptor: int) -> int:
    protection = mmap.PROT_READ | mmap.PROT_WRITE
    return _checked(_libc.mmap(address, size, protection, mmap.MAP_PRIVATE | flags, descriptor, 0))


def _checked(address: int) -> int:
    if address == MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return address
