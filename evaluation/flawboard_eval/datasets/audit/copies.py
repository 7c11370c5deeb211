"""Telling a copy of an image, even one that was resized, recompressed, flipped or turned."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_eval.io.photos import decode_photo, without_alpha

SIDE = 32
SAME = 0.95  # The correlation of fine detail from which two pictures are one.
type Print = NDArray[np.float16]  # (SIDE, SIDE) grey levels about their mean. Whole levels would drown plain cloth.


def fingerprint(picture: Image.Image | bytes) -> Print:
    image = without_alpha(decode_photo(picture, "A picture")) if isinstance(picture, bytes) else picture
    grey = np.asarray(image.convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    return np.asarray(grey - grey.mean(), np.float16)


def _details(prints: Sequence[Print] | Print) -> NDArray[np.float32]:
    grey = np.array(prints, np.float32).reshape(-1, SIDE, SIDE)
    around = (grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]) / 4
    detail = (grey[:, 1:-1, 1:-1] - around).reshape(-1, (SIDE - 2) ** 2)
    return np.asarray(detail / np.maximum(np.linalg.norm(detail, axis=1, keepdims=True), 1e-6), np.float32)


def copied(candidates: Sequence[Print], held_out: Sequence[Print], allowed: Sequence[Print]) -> NDArray[np.bool_]:
    """Which candidates copy a held-out image.

    Parts in a fixture all look alike, so one must also be nearer to that image than to any that it may be made from.
    """
    forbidden, permitted = _details(held_out), _details(allowed)
    nearest = np.zeros((2, len(candidates)))
    for start in range(0, len(candidates), 512):
        block = np.array(candidates[start : start + 512])
        for view in (np.rot90(side, turns, (1, 2)) for side in (block, block[:, ::-1]) for turns in range(4)):
            likeness = [(_details(view) @ known.T).max(axis=1, initial=0) for known in (forbidden, permitted)]
            np.maximum(nearest[:, start : start + 512], likeness, out=nearest[:, start : start + 512])
    return np.asarray((nearest[0] >= SAME) & (1 - nearest[0] < (1 - nearest[1]) / 3))
