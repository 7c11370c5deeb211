"""Predictions that come as one file for each image, with classes as indices: YOLO's and MMDetection's."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.readers.rows import ClassKey
from flawboard_eval.tasks.detection.records import Records, Shapes


@dataclass(frozen=True)
class ImageRecords:
    image: int  # Index into the catalog.
    file: Entry
    numbers: Sequence[int]  # (n,) where each is in the file, for a message
    table: NDArray[np.float64]  # (n, 6) class index; x, y, width, height in pixels; score
    shapes: Sequence[Segmentation]  # (n,) on a track of masks, and otherwise empty


def by_image(files: list[Entry], source: str, catalog: Catalog) -> dict[int, Entry]:
    """The file of each image that has one."""
    faults, found = Faults(), dict[int, Entry]()
    for entry, image in zip(files, catalog.by_paths([entry.path for entry in files]), strict=True):
        if isinstance(image, Refused):
            faults.add("image", f"{entry}: {image}")
        elif image in found:
            faults.add("twice", f"{entry} and {found[image]} are for the same image. Keep one.")
        elif image != ELSEWHERE:
            found[image] = entry
    faults.raise_any()
    if not found:
        raise Refused(f"{source} holds labels for other splits only. Predict on `{catalog.split}`.")
    return found


def joined(
    parts: Iterable[ImageRecords], source: str, unit: str, catalog: Catalog, masks: bool, faults: Faults
) -> Records:
    """All the files' records. `unit` is what `numbers` counts, and `faults` is what reading `parts` adds to."""
    files, total = [], 0
    for part in parts:
        files.append(part)
        total += len(part.table)
        if total > limits.RECORDS:
            raise Refused(f"{source} holds more than {limits.RECORDS:,} predictions, which is the limit.")
    faults.raise_any()
    starts = [0, *accumulate(len(part.table) for part in files)]
    places = [(part.file, part.numbers) for part in files]

    def place(record: int) -> str:
        position = bisect_right(starts, record) - 1
        file, numbers = places[position]
        return f"{file}, {unit} {numbers[record - starts[position]]}"

    rows = np.concatenate([part.table for part in files])
    indices, category = np.unique(rows[:, 0], return_inverse=True)
    return Records(
        source,
        place,
        np.repeat(np.arange(len(files), dtype=np.int32), np.diff(starts)),
        [(catalog.names[part.image], None, int(catalog.subset[part.image])) for part in files],
        category.astype(np.int32),
        [ClassKey(index=int(index) if index.is_integer() else index) for index in indices.tolist()],
        rows[:, 5].copy(),
        None if masks else rows[:, 1:5].copy(),
        Shapes.of([shape for part in files for shape in part.shapes]) if masks else None,
    )
