"""Telling a copy of an image, even one that was resized, recompressed, flipped or turned."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.photos import decode_photo, without_alpha

SIDE = 32
SAME = 0.95  # The correlation of fine detail from which two pictures are one.
NEIGHBOURS = 64  # On each side, in the search for near copies.
MOST_UNLIKE = 0.38  # The share of cells in which a marked copy may differ in sign. Unrelated pictures differ in half.
COPY_ERROR = 0.35  # What saving a picture again adds to its quieter cells, as a share of its usual detail.
MARK_RATIO = 6  # How much more than the usual cell one with a mark differs. Noise alone reaches about 5.
type Fingerprint = NDArray[
    np.float16
]  # (SIDE, SIDE) grey levels about their mean. Whole levels would drown plain cloth.


def fingerprint(picture: Image.Image | bytes) -> Fingerprint:
    image = without_alpha(decode_photo(picture, "A picture")) if isinstance(picture, bytes) else picture
    grey = np.asarray(image.convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    return np.asarray(grey - grey.mean(), np.float16)


def _contrasts(grey: NDArray[np.float32]) -> NDArray[np.float32]:
    """(n, cells): by how many levels each cell is brighter than those around it."""
    around = (grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]) / 4
    return np.asarray(grey[:, 1:-1, 1:-1] - around, np.float32).reshape(-1, (SIDE - 2) ** 2)


def _details(fingerprints: Sequence[Fingerprint] | Fingerprint) -> NDArray[np.float32]:
    detail = _contrasts(np.array(fingerprints, np.float32).reshape(-1, SIDE, SIDE))
    return np.asarray(detail / np.maximum(np.linalg.norm(detail, axis=1, keepdims=True), 1e-6), np.float32)


def copied(
    candidates: Sequence[Fingerprint], held_out: Sequence[Fingerprint], allowed: Sequence[Fingerprint]
) -> NDArray[np.bool_]:
    """Which candidates copy a held-out image.

    Parts in a fixture all look alike, so one must also be nearer to that image than to any that it may be made from.
    """
    forbidden = _details(held_out)
    permitted = _details(allowed)
    nearest = np.zeros((2, len(candidates)))
    for start in range(0, len(candidates), 512):
        block = np.array(candidates[start : start + 512])
        for view in (np.rot90(side, turns, (1, 2)) for side in (block, block[:, ::-1]) for turns in range(4)):
            likeness = [(_details(view) @ known.T).max(axis=1, initial=0) for known in (forbidden, permitted)]
            np.maximum(nearest[:, start : start + 512], likeness, out=nearest[:, start : start + 512])
    return np.asarray((nearest[0] >= SAME) & (1 - nearest[0] < (1 - nearest[1]) / 3))


def near_copies(fingerprints: Sequence[Fingerprint], sources: NDArray[np.bool_]) -> dict[int, list[int]]:
    """For each picture, the sources that it equals in most places, the nearest first. All are indices of `prints`.

    The pictures are sorted by the signs of their detail in one strip, and only neighbours in that order are
    compared. A copy stays next to its source for any strip that it leaves unmarked, and time grows as n log n.
    """
    if not sources.any():
        return {}
    signs = np.concatenate([_signs(fingerprints[start : start + 512]) for start in range(0, len(fingerprints), 512)])
    distances: dict[int, dict[int, int]] = defaultdict(dict)
    best = np.full(len(fingerprints), int(MOST_UNLIKE * (SIDE - 2) ** 2))
    for strip in range(signs.shape[1] if len(fingerprints) > NEIGHBOURS else 1):
        order = np.argsort(signs[:, strip], kind="stable")
        ordered = signs[order]
        for gap in range(1, min(NEIGHBOURS + 1, len(fingerprints))):
            unlike = np.bitwise_count(ordered[gap:] ^ ordered[:-gap]).sum(axis=1, dtype=np.int64)
            for own, other in ((order[gap:], order[:-gap]), (order[:-gap], order[gap:])):
                nearer = np.flatnonzero(sources[other] & (unlike < best[own]))
                best[own[nearer]] = unlike[nearer]
                for at in nearer:
                    distances[int(own[at])][int(other[at])] = int(unlike[at])
    found = {}
    for suspect, others in sorted(distances.items()):
        nearest = sorted(others, key=others.__getitem__)[:2]
        if equal := [other for other in nearest if _mostly_equal(fingerprints[suspect], fingerprints[other])]:
            found[suspect] = equal
    return found


def _signs(fingerprints: Sequence[Fingerprint]) -> NDArray[np.uint64]:
    """(n, strips): whether each cell is brighter than those around it, 64 cells to a number."""
    packed = np.packbits(_details(fingerprints) > 0, axis=1, bitorder="little")
    return np.ascontiguousarray(packed[:, : packed.shape[1] // 8 * 8]).view(np.uint64)


def _mostly_equal(first: Fingerprint, second: Fingerprint) -> bool:
    """Two exposures of a part in a fixture differ a little everywhere. A copy differs only where it is marked."""
    suspect, source = _contrasts(np.array([first, second], np.float32))
    detail = np.abs(source)
    usual_detail = np.sort(detail)[len(detail) // 2]
    gains = np.sort(suspect[detail > usual_detail] / source[detail > usual_detail])
    gain = min(max(gains[len(gains) // 2], 0.2), 1) if len(gains) else 1  # A blend dims the whole copy.
    errors = np.sort(np.abs(suspect - gain * source))
    quiet = errors[len(errors) * 3 // 10]
    usual = errors[len(errors) // 2]
    most = errors[-1]
    return bool(quiet <= COPY_ERROR * gain * usual_detail and most > MARK_RATIO * usual)
