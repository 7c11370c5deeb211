"""Label Studio's brush masks: the RGBA bytes of the whole image, run-length coded into a stream of bits."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel
from flawboard_eval.refusals import Refused

HEADER_BITS = 32 + 5 + 4 * 4  # How many values there are, the bits of a value, and the bits of four kinds of length.


def decode(stream: list[int], width: int, height: int) -> NDArray[np.bool_]:
    """The pixels that the brush touched."""
    painted = np.zeros(height * width, bool)
    is_bytes = min(stream, default=0) >= 0 and max(stream, default=0) < 256
    if not is_bytes or not _paint(np.unpackbits(np.array(stream, np.uint8)), painted):
        raise Refused(f"a brush mask is damaged, or was not drawn on {width}×{height} pixels. Export it again.")
    return painted.reshape(height, width)


@kernel
def _number(bits: NDArray[np.uint8], start: int, length: int) -> int:
    value = 0
    for bit in bits[start : start + length]:
        value = 2 * value + int(bit)
    return value


@kernel
def _paint(bits: NDArray[np.uint8], painted: NDArray[np.bool_]) -> bool:
    """Set the pixels whose alpha is not 0, and say whether the stream covers the image exactly."""
    total = _number(bits, 0, 32)
    value_bits = _number(bits, 32, 5) + 1
    if total != 4 * len(painted):
        return False
    position = HEADER_BITS
    done = 0
    while done < total and position < len(bits):
        repeats = _number(bits, position, 1) == 1
        length_bits = _number(bits, 37 + 4 * _number(bits, position + 1, 2), 4) + 1
        end = done + 1 + _number(bits, position + 3, length_bits)
        position += 3 + length_bits
        while done < end:
            stop = end if repeats else done + 1
            if _number(bits, position, value_bits):
                painted[done // 4 : stop // 4] = True  # Each pixel's fourth value is its alpha.
            position += value_bits
            done = stop
    return done == total and position <= len(bits)
