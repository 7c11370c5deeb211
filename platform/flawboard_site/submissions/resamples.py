"""An evaluation's ranking value in each shared resample, as the database holds it."""

import numpy as np
from numpy.typing import NDArray

STORED = "<f4"


def pack_resamples(draws: NDArray[np.floating]) -> bytes:
    return draws.astype(STORED).tobytes()


def unpack_resamples(stored: bytes | memoryview) -> NDArray[np.float32]:
    return np.frombuffer(stored, STORED)
