"""What a JPEG's bytes say besides its pixels, and the same pixels with as little of that as can be.

libjpeg does the transcoding. The header is rewritten here, because libjpeg carries over the resolution and the numbers
that the first encoder gave to channels and tables, which would tell files apart. Pillow can only encode pixels anew.

The segments are read here because every import needs them. Pillow does not show Huffman tables or restart intervals,
and jpeglib takes longer to give the former than a whole frame takes to decode.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

START = b"\xff\xd8"
END = b"\xff\xd9"
HUFFMAN = 0xC4
SCAN = 0xDA
QUANTISATION = 0xDB
RESTART = 0xDD
JFIF = 0xE0
EXIF = 0xE1
ADOBE = 0xEE
SEQUENTIAL = (0xC0, 0xC1)
FRAMES = {*range(0xC0, 0xD0)} - {HUFFMAN, 0xC8, 0xCC}
PLAIN_JFIF = b"JFIF\0\1\1\0\0\1\0\1\0\0"  # Without a resolution or a preview.
PLAIN_ADOBE = b"Adobe\0\x64\0\0\0\0"  # A last byte follows, which names the colour space.
RAREST_SYMBOLS = b"\xf9\xfa"  # General Huffman tables end with them, and those fitted to one picture lack them.


class Segment(NamedTuple):
    marker: int
    body: bytes

    def __bytes__(self) -> bytes:
        return bytes([0xFF, self.marker]) + (len(self.body) + 2).to_bytes(2) + self.body


@dataclass(frozen=True, slots=True)
class Encoding:
    quantisation: str  # A digest of each channel's table, which is what a quality setting chooses.
    subsampling: str  # With the colour space.
    coding: str  # How the values are packed. Lengths can be compared only under one coding.
    length: int  # Bytes of picture data.


def encoding_of(raw: bytes) -> Encoding:
    segments, start = _head(raw)
    frame = next(segment for segment in segments if segment.marker in FRAMES)
    huffman = b"".join(segment.body for segment in segments if segment.marker == HUFFMAN)
    restart = b"".join(segment.body for segment in segments if segment.marker == RESTART)
    color_space = b"".join(segment.body[11:12] for segment in segments if segment.marker == ADOBE)
    tables = _digest(huffman) if RAREST_SYMBOLS in huffman else "fitted"
    return Encoding(
        _digest(b"".join(_tables_by_channel(segments, frame))),
        (_sampling(frame) + color_space.replace(b"\1", b"")).hex(),  # 1 is YCbCr, as it is without the segment.
        f"{frame.marker:x} {restart.hex()} {tables}",
        _end(raw, start) - start,
    )


def transcoded(raw: bytes, turn: int) -> bytes:
    """Sequential, with the standard Huffman tables, no restart markers, and no metadata but the orientation.

    The DCT coefficients stay as they are, since encoding the pixels again would change them.
    """
    raw = bytes(imagecodecs.jpeg_transcode(raw, copy="none", optimize=False, progressive=False))
    segments, start = _head(raw)
    frame = next(segment for segment in segments if segment.marker in FRAMES)
    # Encoders number their channels and tables as they like.
    tables = _tables_by_channel(segments, frame)
    distinct = list(dict.fromkeys(tables))
    channels = bytearray(frame.body[6:])
    channels[0::3] = range(1, len(tables) + 1)
    channels[1::3] = _sampling(frame)
    channels[2::3] = map(distinct.index, tables)
    scan = bytearray(segments[-1].body)
    scan[1 : 2 * len(tables) : 2] = range(1, len(tables) + 1)
    head = [
        *_descriptions(segments, turn),
        *(Segment(QUANTISATION, bytes([table[0] | slot]) + table[1:]) for slot, table in enumerate(distinct)),
        Segment(frame.marker, frame.body[:6] + channels),
        *(segment for segment in segments if segment.marker == HUFFMAN),
        Segment(SCAN, bytes(scan)),
    ]
    return b"".join([START, *map(bytes, head), raw[start:]])


def without_metadata(raw: bytes, turn: int) -> bytes:
    """For the rare file that cannot be transcoded exactly."""
    segments, start = _head(raw)
    head = [*_descriptions(segments, turn), *(segment for segment in segments if segment.marker < JFIF)]
    return b"".join([START, *map(bytes, head), raw[start : _end(raw, start)], END])


def is_sequential(raw: bytes) -> bool:
    return any(segment.marker in SEQUENTIAL for segment in _head(raw)[0])


def _head(raw: bytes) -> tuple[list[Segment], int]:
    """The segments up to that of the first scan, and where its data starts."""
    segments: list[Segment] = []
    at = len(START)
    while not segments or segments[-1].marker != SCAN:
        at = raw.index(b"\xff", at) + 1
        if 0xC0 <= raw[at] < 0xFF and not 0xD0 <= raw[at] <= 0xD8:  # Others are padding, or have no body.
            end = at + 1 + int.from_bytes(raw[at + 1 : at + 3])
            segments.append(Segment(raw[at], raw[at + 3 : end]))
            at = end
    return segments, at


def _end(raw: bytes, start: int) -> int:
    """Where the picture ends. Phones put previews after it. `bytes.find` is slower, and holds the GIL."""
    data = np.frombuffer(raw, np.uint8, offset=start)
    marks = np.flatnonzero(data[:-1] == END[0])
    ends = marks[data[marks + 1] == END[1]]
    return start + int(ends[0]) if len(ends) else len(raw)


def _descriptions(segments: list[Segment], turn: int) -> Iterator[Segment]:
    """Those that give the colour space and the orientation, with nothing else in them."""
    for marker, body in segments:
        if marker == JFIF and body.startswith(b"JFIF\0"):
            yield Segment(JFIF, PLAIN_JFIF)
        elif marker == ADOBE and body.startswith(b"Adobe"):
            yield Segment(ADOBE, PLAIN_ADOBE + body[11:12])
    if turn != 1:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = turn
        yield Segment(EXIF, exif.tobytes())


def _tables_by_channel(segments: list[Segment], frame: Segment) -> list[bytes]:
    """Each quantisation table as it is written, for slot 0."""
    tables = {}
    for body in (segment.body for segment in segments if segment.marker == QUANTISATION):
        while body:
            precision = body[0] & 0xF0
            slot = body[0] & 0x0F
            end = 1 + (128 if precision else 64)
            tables[slot] = bytes([precision]) + body[1:end]
            body = body[end:]
    return [tables.get(slot, b"") for slot in frame.body[8::3]]


def _sampling(frame: Segment) -> bytes:
    factors = frame.body[7::3]
    return b"\x11" if len(factors) == 1 else factors  # Those of a lone channel mean nothing.


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
