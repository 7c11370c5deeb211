"""What Pillow leaves out of a PNG: colours of 16 bits, and an orientation tag that follows the pixels."""

from collections.abc import Iterator

import imagecodecs

from flawboard_eval.io.geometry import Pixels

MAGIC = b"\x89PNG\r\n\x1a\n"
CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # By colour type.
VALUE_CHUNKS = (b"IHDR", b"PLTE", b"IDAT", b"IEND")


def exif(raw: bytes) -> bytes | None:
    return next((bytes(chunk[8:-4]) for kind, chunk in _chunks(raw) if kind == b"eXIf"), None)


def deep_channels(raw: bytes) -> int:
    """How many channels a 16-bit PNG has. 0 for any other file."""
    return CHANNELS.get(raw[25], 0) if raw.startswith(MAGIC) and raw[24:25] == b"\x10" else 0


def is_upright_grey(raw: bytes) -> bool:
    """Whether it is a PNG of 8-bit greys, as most label maps are, that cannot have an orientation tag."""
    return raw.startswith(MAGIC) and raw[24:26] == b"\x08\0" and b"eXIf" not in raw and b"exif" not in raw


def shape(raw: bytes) -> tuple[int, ...]:
    return tuple(imagecodecs.png_info(_values_only(raw))["shape"])


def decode(raw: bytes) -> Pixels:
    """The values as they were saved. A palette is looked up."""
    return imagecodecs.png_decode(_values_only(raw))


def _values_only(raw: bytes) -> bytes:
    """libpng would turn a transparent colour into a further channel."""
    return b"".join([MAGIC, *(chunk for kind, chunk in _chunks(raw) if kind in VALUE_CHUNKS)])


def _chunks(raw: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and all of its bytes."""
    start = len(MAGIC)
    kind = b""
    while start < len(raw) and kind != b"IEND":
        end = start + 12 + int.from_bytes(raw[start : start + 4])
        kind = raw[start + 4 : start + 8]
        yield kind, memoryview(raw)[start:end]
        start = end
