"""A PNG's chunks, and the pixels of one-byte PNGs, which is what label maps and masks are.

libpng and Pillow inflate and unfilter a row at a time, and on such flat pictures that is nearly all the time that
scoring takes. Inflating in one call and unfiltering here is four times faster. Pillow still reads the header.
"""

from collections.abc import Iterator

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel

MAGIC = b"\x89PNG\r\n\x1a\n"
CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # By colour type.
SUB, UP, AVERAGE, PAETH = 1, 2, 3, 4


def chunks(raw: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and all of its bytes."""
    at, kind = 8, b""
    while at < len(raw) and kind != b"IEND":
        end, kind = at + 12 + int.from_bytes(raw[at : at + 4]), raw[at + 4 : at + 8]
        yield kind, memoryview(raw)[at:end]
        at = end


def exif(raw: bytes) -> bytes | None:
    return next((bytes(chunk[8:-4]) for kind, chunk in chunks(raw) if kind == b"eXIf"), None)


def bare(raw: bytes) -> bytes:
    """With only the chunks that hold values, for a picture without a palette."""
    return b"".join([MAGIC, *(chunk for kind, chunk in chunks(raw) if kind in (b"IHDR", b"IDAT", b"IEND"))])


def deep_channels(raw: bytes) -> int:
    """How many channels a 16-bit PNG has. 0 for any other file."""
    return CHANNELS.get(raw[25], 0) if raw.startswith(MAGIC) and raw[24:25] == b"\x10" else 0


def is_one_byte(raw: bytes) -> bool:
    """Eight bits of grey or palette, not interlaced."""
    return raw.startswith(MAGIC) and raw[12:16] == b"IHDR" and raw[24:29] in (b"\x08\0\0\0\0", b"\x08\x03\0\0\0")


def one_byte_pixels(raw: bytes, height: int, width: int) -> NDArray[np.uint8]:
    stream = b"".join(chunk[8:-4] for kind, chunk in chunks(raw) if kind == b"IDAT")
    rows = np.empty((height, width + 1), np.uint8)
    if len(imagecodecs.deflate_decode(stream, out=rows.reshape(-1).data)) != rows.size or rows[:, 0].max() > PAETH:
        raise ValueError("its pixel data is damaged")
    return _unfiltered(rows)


@kernel
def _unfiltered(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    height, width = rows.shape[0], rows.shape[1] - 1
    pixels = np.empty((height + 1, width), np.uint8)
    pixels[0] = 0
    for y in range(height):
        method, given, above, row = rows[y, 0], rows[y, 1:], pixels[y], pixels[y + 1]
        left = corner = 0
        if method == SUB:
            for x in range(width):
                left += int(np.int64(given[x]))
                row[x] = left & 255
        elif method == UP:
            for x in range(width):
                row[x] = given[x] + above[x]
        elif method in (AVERAGE, PAETH):
            for x in range(width):
                up = int(np.int64(above[x]))
                if method == AVERAGE:
                    left = (left + up) >> 1
                elif up != corner:  # Otherwise Paeth's guess is the left neighbour.
                    to_left, to_up, to_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
                    left = left if to_left <= min(to_up, to_corner) else up if to_up <= to_corner else corner
                left, corner = (left + int(np.int64(given[x]))) & 255, up
                row[x] = left
        else:
            for x in range(width):
                row[x] = given[x]
    return pixels[1:]
