"""Predictions from YOLO text files: one for each image, a line for each prediction, confidence last."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.readers.class_lists import is_listing
from flawboard_eval.datasets.readers.formats.yolo import numbers_of
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, brief
from flawboard_eval.tasks.detection.image_files import ImageRecords, by_image, joined
from flawboard_eval.tasks.detection.keypoints import keypoint_numbers
from flawboard_eval.tasks.detection.records import Records

LINES_JUDGED = 200  # To tell keypoints from polygons.
FILE_BYTES = 64 << 20  # Python's floats take several times the room of their text.


def label_files(files: list[Entry]) -> list[Entry]:
    return [
        entry
        for entry in files
        if entry.suffix == ".txt" and not (entry.name.lower().startswith("readme") or is_listing(entry))
    ]


def read(files: list[Entry], source: str, catalog: Catalog, masks: bool) -> Records:
    faults, file_of = Faults(), by_image(files, source, catalog)
    first_lines = (row for entry in file_of.values() for row in islice(_lines(entry, Faults()).values(), 10))
    sample = list(islice(first_lines, LINES_JUDGED))
    lengths, seen = set(map(len, sample)), keypoint_numbers(sample)

    def parts() -> Iterator[ImageRecords]:
        for image, entry in file_of.items():
            declared = catalog.keypoint_numbers[catalog.subset[image]]
            keypoints = declared if declared and lengths <= {declared + 5, declared + 6} else seen
            yield _records(image, entry, keypoints, catalog.size(image), masks, faults)

    records = joined(parts(), source, "line", catalog, masks, faults)
    if seen and seen not in catalog.keypoint_numbers:
        records.warnings.append(f"{source}: the numbers after each box were taken for keypoints, and left out.")
    return records


def _lines(entry: Entry, faults: Faults) -> dict[int, list[float]]:
    """The numbers of each line that holds a prediction, by the line's number."""
    lines = {}
    for number, line in enumerate(entry.text(FILE_BYTES).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                lines[number] = numbers_of(line)
            except ValueError:
                faults.add("text", f"{entry}, line {number}: “{brief(line, 60)}” is not all numbers.")
    return lines


def _records(
    image: int,
    entry: Entry,
    keypoints: int,
    size: tuple[int, int],
    masks: bool,
    faults: Faults,
) -> ImageRecords:
    """`keypoints` is how many numbers follow each box and are left out."""
    height, width = size
    numbers, rows = [], []
    shapes: list[Segmentation] = []
    for number, row in _lines(entry, faults).items():
        if keypoints and len(row) - keypoints in (5, 6):
            row = row[:5] + row[5 + keypoints :]
        if cause := _fault(row, masks, bool(keypoints)):
            faults.add(cause, f"{entry}, line {number}: {cause}")
            continue
        if len(row) > 6:
            xs, ys = row[1:-1:2], row[2:-1:2]
            if masks:
                shapes.append([[side for x, y in zip(xs, ys, strict=True) for side in (x * width, y * height)]])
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
    return ImageRecords(image, entry, numbers, table, shapes)


def _fault(row: list[float], masks: bool, is_pose: bool) -> str | None:
    if not math.isfinite(sum(row)):
        return "every value must be a finite number."
    if len(row) < 5:
        return "expected a class, four numbers for a box or x y pairs for a polygon, and a confidence."
    if len(row) % 2:
        return "there is no confidence at the end. Predict with save_conf=True."
    if masks and len(row) == 6:
        what = "a box with keypoints" if is_pose else "a box"
        return f"this is {what}, but the track scores masks. Use a segmentation model."
    return None
