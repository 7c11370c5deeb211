"""A map's pixels as distinct values and how many have each, and those values' places among the defects' scores."""

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import kernel, read_only


def _rising(dtype: str) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Every bit pattern of a narrow type, in rising order of its value."""
    patterns = np.arange(1 << 8 * np.dtype(dtype).itemsize)
    with np.errstate(invalid="ignore"):
        values = patterns.astype(f"u{np.dtype(dtype).itemsize}").view(dtype).astype(np.float64)
    order = np.argsort(values, kind="stable")
    return order, values[order]


NARROW = {np.dtype(dtype): _rising(dtype) for dtype in ("u1", "i1", "u2", "i2", "f2")}


@kernel
def _histogram(patterns: NDArray[np.unsignedinteger], size: int) -> NDArray[np.int64]:
    counts = np.zeros(size, np.int64)
    for pattern in patterns:
        counts[pattern] += 1
    return counts


def sorted_with_counts(values: NDArray[np.number]) -> tuple[NDArray[np.number], NDArray[np.int64]]:
    """Rising values, NaN last, and how many pixels each stands for; no counts means one each.

    8 and 16 bits are counted, which is faster than sorting. Wider values are sorted.
    """
    if values.dtype not in NARROW:
        return np.sort(values if values.dtype.kind == "f" else values.astype(np.float64)), np.zeros(0, np.int64)
    order, rising = NARROW[values.dtype]
    counts = _histogram(read_only(values.view(f"u{values.itemsize}")), len(order))[order]
    return rising[counts > 0], counts[counts > 0]


@kernel
def place_among(
    values: NDArray[np.number], counts: NDArray[np.int64], marks: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where rising values fall among rising marks: slot 2k is just below mark k, and slot 2k + 1 is on it.

    Returns the slots that are met and the amount in each. It gallops, so it costs no more than the shorter list.
    """
    most = min(len(values), 2 * len(marks) + 1)
    slots, amounts = np.empty(most + 1, np.int64), np.zeros(most + 1, np.int64)
    used, mark, last = -1, 0, -1
    for at in range(len(values)):
        value = values[at]
        if mark < len(marks) and marks[mark] < value:
            stride = 1
            while mark + stride < len(marks) and marks[mark + stride] < value:
                mark += stride
                stride *= 2
            while stride > 1:
                stride //= 2
                if mark + stride < len(marks) and marks[mark + stride] < value:
                    mark += stride
            mark += 1
        slot = 2 * mark + (mark < len(marks) and marks[mark] == value)
        used += slot != last
        slots[used], last = slot, slot
        amounts[used] += counts[at] if len(counts) else 1
    return slots[: used + 1], amounts[: used + 1]
