"""COCO's run-length masks: checking, measuring and overlapping them without ever drawing one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from flawboard_eval import limits
from flawboard_eval.io.geometry import Box, Polygons, Rle
from flawboard_eval.kernels import kernel, parallel_map, read_only
from flawboard_eval.refusals import Refused

type Shape = Polygons | Rle


class Masks(NamedTuple):
    """Many masks, in their compressed spelling, end to end."""

    text: NDArray[np.uint8]
    start: NDArray[np.int64]  # (n,) where each begins in `text`
    stop: NDArray[np.int64]  # (n,)
    pixels: NDArray[np.int64]  # (n,) the sum of all runs; -1 if the text is not run lengths
    area: NDArray[np.int64]  # (n,)
    first: NDArray[np.int64]  # (n,) flat position of the first set pixel
    last: NDArray[np.int64]  # (n,) flat position after the last one

    @classmethod
    def of(cls, text: NDArray[np.uint8], start: NDArray[np.int64], stop: NDArray[np.int64]) -> Masks:
        text = read_only(text)
        measures = np.zeros((4, len(start)), np.int64)
        blocks = [(low, min(low + 8192, len(start))) for low in range(0, len(start), 8192)]
        list(parallel_map(lambda block: _measure(text, start, stop, block[0], block[1], measures), blocks))
        return cls(text, start, stop, *measures)

    @classmethod
    def joined(cls, parts: Sequence[Masks]) -> Masks:
        offsets = np.cumsum([0, *(len(part.text) for part in parts)])
        moved = [
            (part.text, part.start + offset, part.stop + offset, part.pixels, part.area, part.first, part.last)
            for part, offset in zip(parts, offsets, strict=False)
        ]
        text, *columns = map(np.concatenate, zip(*moved, strict=True))
        return cls(read_only(text), *columns)

    def only(self, rows: NDArray[np.bool_]) -> Masks:
        return Masks(self.text, *(column[rows] for column in self[1:]))

    def counts(self, row: int) -> str:
        return self.text[self.start[row] : self.stop[row]].tobytes().decode(errors="replace")


def end_to_end(counts: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Compressed masks as one text, and the n + 1 offsets that bound them."""
    joined = "".join(counts)
    if not joined.isascii():  # Never valid. It only has to stay invalid, at one byte for each character.
        joined = re.sub(r"[^\x00-\x7f]", " ", joined)
    lengths = np.fromiter(map(len, counts), np.int64, len(counts))
    return np.frombuffer(joined.encode(), np.uint8), np.append(0, np.cumsum(lengths))


@kernel
def decode_edges(text: NDArray[np.uint8], start: int, stop: int, edges: NDArray[np.int64]) -> int:
    """Write the flat position after each run into `edges`, and return how many; -1 if the text is not runs."""
    count = position = before_last = last = signs = 0
    index = start
    while index < stop:
        value = int(np.int64(text[np.uint64(index)])) - 48
        index += 1
        if value >> 5:  # Neighbouring columns differ little, so most runs take one digit and skip this.
            digit = value
            value = value & 31
            shift = 5
            while digit >> 5:
                if digit >> 6 or shift > 30 or index == stop:
                    return -1
                digit = int(np.int64(text[np.uint64(index)])) - 48
                value |= (digit & 31) << shift
                index = index + 1
                shift = shift + 5
            value -= (digit & 16) << (shift - 4)  # The top bit is the sign.
        else:
            value -= (value & 16) << 1
        value += before_last if count > 2 else 0
        signs |= value
        position += value
        edges[np.uint64(count)] = position
        before_last = last
        last = value
        count += 1
    return -1 if signs >> 32 else count  # A run was negative, or so long that the sum could wrap.


@kernel
def _measure(
    text: NDArray[np.uint8],
    start: NDArray[np.int64],
    stop: NDArray[np.int64],
    low: int,
    high: int,
    measures: NDArray[np.int64],
) -> None:
    edges = np.empty((stop[low:high] - start[low:high]).max(), np.int64)
    for row in range(low, high):
        count = decode_edges(text, start[row], stop[row], edges)
        if count <= 0:
            measures[0, row] = count
            continue
        area = 0
        for pair in range(count // 2):
            area += edges[2 * pair + 1] - edges[2 * pair]
        measures[0, row] = edges[count - 1]
        measures[1, row] = area
        if area:
            measures[2, row] = edges[0]
            measures[3, row] = edges[count - 1 - count % 2]


@kernel
def shared_pixels(first: NDArray[np.int64], second: NDArray[np.int64]) -> int:
    """How many pixels two masks have in common, given their edges."""
    shared = 0
    at_first = 1
    at_second = 1
    while at_first < len(first) and at_second < len(second):
        shared += max(0, min(first[at_first], second[at_second]) - max(first[at_first - 1], second[at_second - 1]))
        if first[at_first] < second[at_second]:
            at_first += 2
        else:
            at_second += 2
    return shared


def perimeter(polygons: Polygons, height: int, width: int) -> float:
    """The length of the outline, once it is known to be safe to rasterise."""
    total = 0.0
    reach = max(height, width)
    for ring in polygons:
        if len(ring) % 2:
            raise Refused("a polygon has an odd number of coordinates. List x, y for each vertex.")
        points = np.array(ring, np.float64).reshape(-1, 2)
        if not np.isfinite(points).all():
            raise Refused("a polygon has a vertex that is not a finite number.")
        if (points < -reach).any() or (points > (width + reach, height + reach)).any():
            raise Refused(f"a polygon has a vertex far outside its {width}×{height} image. Clip it to the image.")
        total += float(np.abs(np.diff(points, axis=0, prepend=points[-1:])).sum())
    if total > limits.POLYGON_PERIMETER:
        raise Refused(f"a polygon's outline is past the limit of {limits.POLYGON_PERIMETER:,} pixels. Send it as RLE.")
    return total


def compress(shape: Shape, height: int, width: int) -> str:
    """Any of COCO's three spellings as compressed runs. Polygons must have passed `perimeter`."""
    if isinstance(shape, Rle):
        if shape.size != (height, width):
            raise Refused(wrong_size(shape.size, height, width))
        if isinstance(shape.counts, str):
            return shape.counts
        if min(shape.counts, default=0) < 0 or sum(shape.counts) != height * width:
            raise Refused(wrong_runs("", -1 if min(shape.counts, default=0) < 0 else sum(shape.counts), height, width))
        return spell(np.array(shape.counts, np.int64))
    # A ring of under three vertices has no area, and pycocotools would take one of two for a box.
    rings = [ring for ring in shape if len(ring) >= 6]
    if not rings:
        return spell(np.array([height * width]))
    pieces = coco.frPyObjects(rings, height, width)
    return str((pieces[0] if len(pieces) == 1 else coco.merge(pieces))["counts"].decode())


def spell(runs: NDArray[np.int64]) -> str:
    return _spell(runs.astype(np.int64)).tobytes().decode()


@kernel
def _spell(runs: NDArray[np.int64]) -> NDArray[np.uint8]:
    text = np.empty(7 * len(runs), np.uint8)
    length = 0
    for index in range(len(runs)):
        value = runs[index] - (runs[index - 2] if index > 2 else 0)
        more = True
        while more:
            digit = value & 31
            value = value >> 5
            more = value != (-1 if digit & 16 else 0)
            text[length] = 48 + digit + (32 if more else 0)
            length += 1
    return text[:length]


def checked(shape: Shape, height: int, width: int) -> str:
    """One mask as compressed runs, refused unless it fits its image."""
    if not isinstance(shape, Rle):
        perimeter(shape, height, width)
    counts = compress(shape, height, width)
    edges = edges_of(counts)
    if not len(edges) or edges[-1] != height * width:
        raise Refused(wrong_runs(counts, int(edges[-1]) if len(edges) else -1, height, width))
    return counts


def edges_of(counts: str) -> NDArray[np.int64]:
    """The flat position after each run; none if the text is not runs."""
    text = np.frombuffer(counts.encode(errors="replace"), np.uint8)
    edges = np.empty(4 * len(counts), np.int64)
    return edges[: max(0, decode_edges(text, 0, len(text), edges))]


def area_of(edges: NDArray[np.int64]) -> int:
    return int((edges[1::2] - edges[:-1:2]).sum())


def bounds(counts: str, height: int, width: int) -> Box:
    x, y, across, down = coco.toBbox({"size": [height, width], "counts": counts}).tolist()
    return x, y, across, down


def draw(counts: str, height: int, width: int) -> NDArray[np.bool_]:
    runs = np.diff(edges_of(counts), prepend=0)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def encode(patch: NDArray[np.bool_], top: int, left: int, height: int, width: int) -> str:
    """The mask that is `patch` at that place and empty elsewhere, in time proportional to the patch."""
    column, row = np.diff(patch.T, axis=1, prepend=False, append=False).nonzero()
    flips, times = np.unique((column + left) * height + row + top, return_counts=True)
    edges = flips[(times == 1) & (flips < height * width)]  # A run may go on into the next column.
    return spell(np.diff(edges, prepend=0, append=height * width))


def wrong_size(size: tuple[int, int], height: int, width: int) -> str:
    cure = "Encode the mask as height × width, in that order" if size == (width, height) else "Resize the mask first"
    return f"the mask's size is {list(size)}, but the image's [height, width] is [{height}, {width}]. {cure}."


def wrong_runs(counts: str, pixels: int, height: int, width: int) -> str:
    if counts.startswith(("b'", 'b"')):
        return "counts is the printed form of a bytes object. Write counts.decode() instead of str(counts)."
    if pixels < 0:
        return "counts is not COCO's RLE. Encode the mask with pycocotools.mask.encode."
    return f"the RLE's runs add up to {pixels:,} pixels, not {height} × {width}. Encode the whole mask, at full size."
