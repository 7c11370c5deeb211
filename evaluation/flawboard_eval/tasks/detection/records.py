"""One file's predictions as columns, as every format's reader hands them over: read, but not yet checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.io import rle
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.geometry import Rle
from flawboard_eval.refusals import Faults


@dataclass(frozen=True)
class ClassKey:
    """How a record names its class. An index goes before an id, and a name that is a class's before either."""

    index: Any = None
    id: Any = None
    name: Any = None


@dataclass(frozen=True)
class Shapes:
    """Masks. Compressed RLE, which is nearly all that large files hold, is kept as one text."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]  # (n + 1,) into `text`
    size: NDArray[np.int64]  # (n, 2) height, width
    others: dict[int, Segmentation]  # The records that spell their mask another way.

    @classmethod
    def of(cls, shapes: Sequence[Segmentation]) -> Shapes:
        others = {at: one for at, one in enumerate(shapes) if type(one) is not Rle or type(one.counts) is not str}
        plain: Any = [Rle((0, 0), "") if at in others else one for at, one in enumerate(shapes)] if others else shapes
        size = np.fromiter(chain.from_iterable([shape.size for shape in plain]), np.int64, 2 * len(plain))
        return cls(*rle.end_to_end([shape.counts for shape in plain]), size.reshape(-1, 2), others)

    def counts(self, record: int) -> str:
        return self.text[self.offsets[record] : self.offsets[record + 1]].tobytes().decode()

    @classmethod
    def joined(cls, parts: Sequence[Shapes]) -> Shapes:
        firsts = np.cumsum([0, *(len(part.size) for part in parts)]).tolist()
        return cls(
            np.concatenate([part.text for part in parts]),
            np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])),
            np.concatenate([part.size for part in parts]),
            {first + at: one for first, part in zip(firsts, parts, strict=False) for at, one in part.others.items()},
        )


@dataclass(frozen=True)
class Records:
    source: str
    place: Callable[[int], str]  # Where a record is, for a message.
    image: NDArray[np.int32]  # (n,) index into `image_keys`
    image_keys: Sequence[tuple[Any, Any, int | None]]  # name, id, subset
    category: NDArray[np.int32]  # (n,) index into `class_keys`
    class_keys: Sequence[ClassKey]
    score: NDArray[np.float64]  # (n,)
    box: NDArray[np.float64] | None = None  # (n, 4) x, y, width, height in pixels
    shapes: Shapes | None = None
    warnings: list[str] = field(default_factory=list)

    def blame(self, kind: str, causes: dict[int, str], codes: NDArray[Any], faults: Faults) -> None:
        """One fault for each wrong key, at the first record that has it."""
        if causes:
            present, first = np.unique(codes, return_index=True)
            for record in np.sort(first[np.isin(present, list(causes))]).tolist():
                faults.add(kind, f"{self.place(record)}: {causes[int(codes[record])]}")
