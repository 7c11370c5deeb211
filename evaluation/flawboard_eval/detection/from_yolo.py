"""Predictions from YOLO text files: one for each image, a line for each prediction, confidence last."""

import math
from bisect import bisect_right
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.datasets.readers.scan import is_listing
from flawboard_eval.datasets.readers.yolo import numbers_of
from flawboard_eval.detection.records import ClassKey, Records, Shapes
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused, brief

FILE_BYTES = 64 << 20  # Python's floats take several times the room of their text.


def label_files(files: list[Entry]) -> list[Entry]:
    return [
        entry
        for entry in files
        if entry.suffix == ".txt" and not (entry.name.lower().startswith("readme") or is_listing(entry))
    ]


def read(files: list[Entry], source: str, catalog: Catalog, masks: bool) -> Records:
    faults, total = Faults(), 0
    file_of: dict[int, Entry] = {}
    line_numbers: list[list[int]] = []
    tables: list[NDArray[np.float64]] = []
    shapes: list[Segmentation] = []
    for entry in files:
        try:
            image = catalog.by_path(entry.path)
        except Refused as error:
            faults.add("image", f"{entry}: {error}")
            continue
        if image in file_of:
            faults.add("twice", f"{entry} and {file_of[image]} are for the same image. Keep one.")
        elif image != ELSEWHERE:
            file_of[image] = entry
            numbers, table, rings = _read_file(entry, catalog.size(image), masks, faults)
            line_numbers.append(numbers)
            tables.append(table)
            shapes += ([ring] for ring in rings)
            if (total := total + len(table)) > limits.RECORDS:
                raise Refused(f"{source} holds more than {limits.RECORDS:,} predictions, which is the limit.")
    faults.raise_any()
    if not file_of:
        raise Refused(f"{source} holds labels for other splits only. Predict on `{catalog.split}`.")
    entries, starts = list(file_of.values()), [0, *accumulate(map(len, tables))]

    def place(record: int) -> str:
        file = bisect_right(starts, record) - 1
        return f"{entries[file]}, line {line_numbers[file][record - starts[file]]}"

    rows = np.concatenate(tables)
    indices, category = np.unique(rows[:, 0], return_inverse=True)
    return Records(
        source,
        place,
        np.repeat(np.arange(len(tables), dtype=np.int32), np.diff(starts)),
        [(catalog.names[image], None, int(catalog.subset[image])) for image in file_of],
        category.astype(np.int32),
        [ClassKey(index=int(index) if index.is_integer() else index) for index in indices.tolist()],
        rows[:, 5].copy(),
        None if masks else rows[:, 1:5].copy(),
        Shapes.of(shapes) if masks else None,
    )


def _read_file(
    entry: Entry, size: tuple[int, int], masks: bool, faults: Faults
) -> tuple[list[int], NDArray[np.float64], list[list[float]]]:
    """The lines that hold predictions; for each its class, box in pixels and score; and its polygon if wanted."""
    height, width = size
    numbers, rows, rings = [], [], []
    for number, line in enumerate(entry.text(FILE_BYTES).splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            row = numbers_of(line)
        except ValueError:
            faults.add("text", f"{entry}, line {number}: “{brief(line, 60)}” is not all numbers.")
            continue
        if cause := _fault(row, masks):
            faults.add(cause, f"{entry}, line {number}: {cause}")
            continue
        if len(row) > 6:
            xs, ys = row[1:-1:2], row[2:-1:2]
            rings.append([side for x, y in zip(xs, ys, strict=True) for side in (x * width, y * height)])
            across, down = max(xs) - min(xs), max(ys) - min(ys)
            row = [row[0], min(xs) + across / 2, min(ys) + down / 2, across, down, row[-1]]
        numbers.append(number)
        rows.append(row)
    table = np.array(rows).reshape(-1, 6)
    cure = "YOLO coordinates are fractions of the image's size, not pixels, and the confidence comes last."
    faults.add_where(
        "pixels", (np.abs(table[:, 1:5]) > 2).any(axis=1), lambda at: f"{entry}, line {numbers[at]}: {cure}"
    )
    table[:, 1:5] = table[:, 1:5].clip(-2, 2)
    table[:, 1:3] -= table[:, 3:5] / 2
    table[:, 1:5] *= (width, height, width, height)
    return numbers, table, rings if masks else []


def _fault(row: list[float], masks: bool) -> str | None:
    if not math.isfinite(sum(row)):
        return "every value must be a finite number."
    if len(row) < 5:
        return "expected a class, four numbers for a box or x y pairs for a polygon, and a confidence."
    if len(row) % 2:
        return "there is no confidence at the end. Predict with save_conf=True."
    if masks and len(row) == 6:
        return "this is a box, but the track scores masks. Use a segmentation model."
    return None
