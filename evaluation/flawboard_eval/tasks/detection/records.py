"""One file's predictions as columns, as every format's reader hands them over: read, but not yet checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io import rle
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.geometry import Rle
from flawboard_eval.scoring.readers.rows import Rows


@dataclass(frozen=True)
class Shapes:
    """Masks. Compressed RLE, which is nearly all that large files hold, is kept as one text."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]  # (n + 1,) into `text`
    size: NDArray[np.int64]  # (n, 2) height, width
    others: dict[int, Segmentation]  # The records that spell their mask another way.

    @classmethod
    def of(cls, shapes: Sequence[Segmentation]) -> Shapes:
        others = {
            at: shape for at, shape in enumerate(shapes) if type(shape) is not Rle or type(shape.counts) is not str
        }
        # With the others blanked, each is compressed RLE. Checking that again would slow large files.
        plain: Any = (
            [Rle((0, 0), "") if at in others else shape for at, shape in enumerate(shapes)] if others else shapes
        )
        size = np.fromiter(chain.from_iterable([shape.size for shape in plain]), np.int64, 2 * len(plain))
        return cls(*rle.end_to_end([shape.counts for shape in plain]), size.reshape(-1, 2), others)

    def counts(self, record: int) -> str:
        return self.text[self.offsets[record] : self.offsets[record + 1]].tobytes().decode()

    @classmethod
    def joined(cls, parts: Sequence[Shapes]) -> Shapes:
        others: dict[int, Segmentation] = {}
        first = 0
        for part in parts:
            others |= {first + record: shape for record, shape in part.others.items()}
            first += len(part.size)
        return cls(
            np.concatenate([part.text for part in parts]),
            np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])),
            np.concatenate([part.size for part in parts]),
            others,
        )


@dataclass(frozen=True)
class Records(Rows):
    box: NDArray[np.float64] | None = None  # (n, 4) x, y, width, height in pixels
    shapes: Shapes | None = None
    warnings: list[str] = field(default_factory=list)
