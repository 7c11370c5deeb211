"""Run-length tables, as Severstal's: ImageId, ClassId and EncodedPixels, or ImageId_ClassId in one column."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flawboard_eval import limits
from flawboard_eval.datasets.model import Instance
from flawboard_eval.datasets.readers.formats.annotations import AnnotatedImage, Annotations, SizeOf
from flawboard_eval.datasets.readers.formats.declaration import CollectionFormat
from flawboard_eval.datasets.readers.formats.regions import ClassNames
from flawboard_eval.io import rle
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.names import TABLE_SUFFIXES
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused

if TYPE_CHECKING:
    from flawboard_eval.io.tables import Table

HEADING = re.compile(r"encoded[ _-]?pixels", re.IGNORECASE)
ONLY_CLASS = "defect"  # Of a table without a column of classes.


@dataclass(frozen=True)
class Row:
    place: str
    image: str
    category: int | str | None
    runs: str


def recognises(entry: Entry) -> bool:
    try:
        if entry.suffix in (".csv", ".tsv"):
            return bool(HEADING.search(entry.beginning(8192)))
        return entry.suffix in TABLE_SUFFIXES and any(map(HEADING.fullmatch, _table(entry).columns))
    except Refused:
        return False


def read(entry: Entry, size_of: SizeOf) -> Annotations:
    table = _table(entry)
    table.require_no_summary(lambda word: size_of(word) is not None)
    rows = _rows(table)
    categories = list(dict.fromkeys(row.category for row in rows if row.category is not None))
    names, class_ids, indices = _classes(categories)
    by_image: dict[str, list[Row]] = {}
    for row in rows:
        by_image.setdefault(row.image, []).append(row)
    images = []
    orphans = []
    for name, image_rows in by_image.items():
        if (size := size_of(name)) is None:
            orphans.append(name)
            continue
        try:
            instances = [_instance(row, indices, *size) for row in image_rows if row.runs]
            images.append(AnnotatedImage(name, *size, [instance for instance in instances if instance.box[2]]))
        except Refused as error:
            images.append(AnnotatedImage(name, *size, fault=str(error)))
    return Annotations(images, names, class_ids, orphans=orphans)


def _table(entry: Entry) -> Table:
    from flawboard_eval.io.run_tables import RUNS  # Arrow is slow to import.
    from flawboard_eval.io.table_files import read_table

    return read_table(entry, RUNS)


def _rows(table: Table) -> list[Row]:
    from flawboard_eval.io import run_tables
    from flawboard_eval.io.tables import IMAGE_IDS, IMAGE_NAMES

    table = run_tables.with_image_and_class_apart(table)
    class_heading = table.find(run_tables.CLASSES)
    codes, keys = table.distinct(table.require((*IMAGE_IDS, *IMAGE_NAMES, "id")), class_heading)
    rows = []
    for number, (code, runs) in enumerate(zip(codes, run_tables.runs_by_row(table), strict=True)):
        image, category = keys[code]
        if image is None:
            raise Refused(f"{table.place(number)} names no image. Fill in its ImageId, or delete the row.")
        category = ONLY_CLASS if class_heading is None else category
        name = image if isinstance(image, str) else str(plain_id(image))
        category = None if category is None else plain_id(category)
        rows.append(Row(table.place(number), name.replace("\\", "/"), category, runs))
    return rows


def _classes(categories: list[int | str]) -> tuple[list[str], list[int], dict[int | str, int]]:
    """The classes' names and ids, and the index for each spelling in the table."""
    numbers = sorted(category for category in categories if isinstance(category, int))
    if numbers and len(numbers) == len(categories):
        # A class that no row uses keeps its place, so that a label map's values are the ClassIds.
        fits_label_map = numbers[0] >= 1 and numbers[-1] < limits.LABEL_MAP_CLASSES
        ids = list(range(1, numbers[-1] + 1)) if fits_label_map else numbers
        return [f"class {id}" for id in ids], ids, {id: index for index, id in enumerate(ids)}
    classes = ClassNames()
    indices = {category: classes.index(str(category)) for category in sorted(categories, key=str)}
    return classes.names, list(range(1, len(classes.names) + 1)), indices


def _instance(row: Row, indices: dict[int | str, int], width: int, height: int) -> Instance:
    from flawboard_eval.io.run_tables import to_coco

    if row.category is None:
        raise Refused(f"{row.place} has a mask but no class. Fill in its ClassId.")
    try:
        counts = to_coco(row.runs, height, width)
    except Refused as error:
        raise Refused(f"{row.place}: {error}") from error
    return Instance(indices[row.category], rle.bounds(counts, height, width), Rle((height, width), counts))


FORMAT = CollectionFormat(
    name="run-lengths",
    title="run-length table",
    recognises=recognises,
    read=read,
    omits_good_photos=True,
    merges_defects=True,
    numbers_classes=True,
    also_for_submissions=True,
)
