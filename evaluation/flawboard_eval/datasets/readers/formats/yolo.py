"""YOLO's text labels: one file of boxes or polygons for each image."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

from flawboard_eval.datasets.label_geometry import polygon_bounds
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.readers.formats.declaration import LabelFormat
from flawboard_eval.io import rle
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

MOST_CLASSES = 10_000
LABEL_LINE = re.compile(r"(\s*+#.*+)*+\s*\d+(\.0*)?([ \t,;]+-?[\d.,eE+-]+){4}")


def recognises(entry: Entry) -> bool:
    try:
        return entry.suffix == ".txt" and bool(LABEL_LINE.match(entry.text()))
    except Refused:
        return False


def read(entry: Entry, width: int, height: int, keypoints: bool) -> list[Instance]:
    """Each `category` is the file's own index. Keypoints follow a box, and would pass for a polygon."""
    instances = []
    for number, line in enumerate(entry.text().splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                instances.append(_instance(numbers_of(line)[: 5 if keypoints else None], width, height))
            except ValueError as error:
                cause = str(error) if isinstance(error, Refused) else f"“{brief(line, 60)}” is not all numbers."
                raise Refused(f"{entry}, line {number}: {cause}") from error
    return instances


def keypoint_numbers(files: Iterable[Entry]) -> int:
    """How many numbers follow each box in a pose dataset's labels."""
    for entry in filter(recognises, files):
        for line in filter(LABEL_LINE.match, entry.text().splitlines()):
            with suppress(ValueError):
                return len(numbers_of(line)) - 5
    return 0


def numbers_of(line: str) -> list[float]:
    """One line of a YOLO file. Commas between spaces are decimal commas; without spaces they separate."""
    cells = line.split()
    if len(cells) > 1:
        return [float(cell.rstrip(",;").replace(",", ".")) for cell in cells]
    return [float(cell.replace(",", ".")) for cell in line.split(";" if ";" in line else ",") if cell.strip()]


def _instance(numbers: list[float], width: int, height: int) -> Instance:
    if len(numbers) < 5 or len(numbers) % 2 == 0 or not all(map(math.isfinite, numbers)):
        raise Refused("expected a class and then four numbers for a box, or x y pairs for a polygon.")
    index, *values = numbers
    if not index.is_integer() or not 0 <= index < MOST_CLASSES:
        raise Refused(f"{index:g} is not a class index.")
    if max(map(abs, values)) > 2:
        raise Refused("YOLO coordinates are fractions of the image's size, not pixels.")
    if len(values) == 4:
        x = values[0]
        y = values[1]
        across = abs(values[2])
        down = abs(values[3])
        return Instance(int(index), ((x - across / 2) * width, (y - down / 2) * height, across * width, down * height))
    ring = [value * (height if position % 2 else width) for position, value in enumerate(values)]
    rle.perimeter([ring], height, width)
    return Instance(int(index), polygon_bounds([ring]), [ring])


class YoloFormat(LabelFormat):
    """Its files give neither sizes nor class names, so `InstanceReader` reads them together with their photos."""

    one_file_per_image = True


FORMAT = YoloFormat(name="yolo", title="YOLO", recognises=recognises, takes_masks=True)
