"""Tables of run-length masks, as Kaggle's Severstal contest has them: a row for each image and class.

A mask is pairs of a start and a length. Pixels are counted from 1, down each column and then to the right.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flawboard_eval.io import rle
from flawboard_eval.io.tables import Table
from flawboard_eval.refusals import Refused, brief

RUNS = ("encoded_pixels", "encodedpixels")
CLASSES = ("class_id", "classid", "class", "class_name", "label", "category_id", "category")
IMAGE_AND_CLASS = ("image_id_class_id", "imageid_classid", "image_label")  # 0002cc93b.jpg_1
NO_MASK = ("", "-1", "nan", "na", "n/a", "none", "null")
EXCEL_CELL_LENGTHS = range(32_758, 32_768)  # Where Excel cuts a cell's text, without a word.
JOINED = r"(?i)^(?:(?P<image>.*\.[a-z]{3,4})_(?P<class>.+)|(?P<stem>.*)_(?P<last>[^_]+))$"


def with_image_and_class_apart(table: Table) -> Table:
    """The table with a column such as ImageId_ClassId split into `image_id` and `class_id`."""
    heading = table.find(IMAGE_AND_CLASS)
    if heading is None:
        return table
    cells = pc.cast(table.columns[heading], pa.string())
    parts = pc.extract_regex(cells, JOINED)
    if parts.null_count:
        row = pc.index(pc.is_null(parts), True).as_py()
        shown = brief(cells[row].as_py() or "")
        raise Refused(f"{table.place(row)}: “{shown}” is not an image and a class, such as 0002cc93b.jpg_1.")
    image, category, stem, last = parts.flatten()
    return table.with_columns(
        image_id=pc.binary_join_element_wise(image, stem, ""),
        class_id=pc.binary_join_element_wise(category, last, ""),
    )


def runs_by_row(table: Table) -> list[str]:
    """Each row's starts and lengths; empty where it has no mask."""
    column = table.columns[table.require(RUNS)]
    if pa.types.is_nested(column.type):
        return [" ".join(map(str, cell or ())) for cell in column.to_pylist()]
    cells = [str(cell).strip() for cell in column.to_pylist()]
    return ["" if cell.lower() in NO_MASK else cell for cell in cells]


def to_coco(runs: str, height: int, width: int) -> str:
    """One cell as COCO's compressed runs. Runs may come in any order, and may overlap."""
    words = runs.split()
    if len(words) % 2 and len(runs) in EXCEL_CELL_LENGTHS:
        raise Refused("EncodedPixels is cut off where Excel ends a cell. Use a copy that Excel has not saved.")
    if len(words) % 2 or not re.fullmatch(r"[0-9\s]*", runs) or max(map(len, words), default=0) > 12:
        raise Refused(
            f"EncodedPixels is “{brief(runs, 40)}”, not pairs of a start and a length, such as “133 8 165 8”."
        )
    pairs = np.array(words, np.int64).reshape(-1, 2)
    pairs = pairs[pairs[:, 1] > 0]
    pairs = pairs[np.argsort(pairs[:, 0])]
    starts = pairs[:, 0] - 1
    ends = np.maximum.accumulate(pairs.sum(axis=1) - 1)
    if not len(pairs):
        return rle.spell(np.array([height * width]))
    if starts[0] < 0:
        raise Refused("a run starts at pixel 0, but pixels are counted from 1. Add 1 to every start.")
    if ends[-1] > height * width:
        raise Refused(f"a run ends at pixel {ends[-1]:,}, outside its {width}×{height} image. Encode it at that size.")
    gap = starts[1:] > ends[:-1]
    edges = np.column_stack([starts[np.append(True, gap)], ends[np.append(gap, True)]]).ravel()
    return rle.spell(np.diff(edges[edges < height * width], prepend=0, append=height * width))
