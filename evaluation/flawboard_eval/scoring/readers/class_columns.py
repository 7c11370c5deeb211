"""Which class each row of a table of predictions is about."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from flawboard_eval.io.coco_records import Id, plain_id
from flawboard_eval.io.tables import IMAGE_IDS, IMAGE_NAMES, Table
from flawboard_eval.scoring.readers.rows import ClassKey

IDS_OR_NAMES = ("class", "category", "label", "labels")
CLASS_NAMES = ("class_name", "category_name")
CLASS_IDS = ("category_id", "class_id", "classid", *IDS_OR_NAMES, *CLASS_NAMES)
CLASS_INDICES = ("class_index", "class_idx", "cls")


def class_keys(table: Table) -> tuple[NDArray[np.int32], list[ClassKey]]:
    """Which of the distinct keys each row has, and those keys."""
    table = table.predicted(CLASS_IDS + CLASS_INDICES, "class")
    # pandas' export of Ultralytics' results has `name` beside `class`, which there is an index.
    by_name = table.find((*CLASS_NAMES, "name") if table.find(IMAGE_NAMES + IMAGE_IDS) else CLASS_NAMES)
    if by_name and "category_id" not in table.columns:
        codes, cells = table.distinct(by_name)
        return codes, [ClassKey(name=name if isinstance(name, str) else _plain(name)) for (name,) in cells]
    by_number = table.find(("category_id", *CLASS_INDICES, *CLASS_IDS))
    others = [heading for heading in IDS_OR_NAMES if heading != by_number and _holds_text(table, heading)]
    codes, cells = table.distinct(by_number, by_name or table.find(others))
    if by_number in CLASS_INDICES:
        return codes, [ClassKey(index=_plain(index), name=name) for index, name in cells]
    return codes, [ClassKey(id=_plain(id), name=name) for id, name in cells]


def _holds_text(table: Table, heading: str) -> bool:
    return heading in table.columns and table.columns[heading].type in (pa.string(), pa.large_string())


def _plain(cell: Id | None) -> Id | None:
    return plain_id(cell) if isinstance(cell, int | float | str) else cell
