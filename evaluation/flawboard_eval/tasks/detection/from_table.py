"""Predictions from a table with a row for each."""

import ast
from itertools import chain

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.images import decoding
from flawboard_eval.io.run_tables import RUNS
from flawboard_eval.io.tables import SCORES, Table
from flawboard_eval.refusals import Faults, Refused, brief, some
from flawboard_eval.scoring.readers.class_columns import class_keys
from flawboard_eval.scoring.readers.image_columns import image_keys, scored_rows
from flawboard_eval.tasks.detection import from_run_table
from flawboard_eval.tasks.detection.records import Records, Shapes

_SIZES = (("w", "h"), ("width", "height"))
SIZES = (*((f"{of}_{across}", f"{of}_{down}") for of in ("bbox", "box") for across, down in _SIZES), *_SIZES)
NEAR_CORNERS = (
    ("x", "y"),
    ("x1", "y1"),
    ("xmin", "ymin"),
    ("x_min", "y_min"),
    ("left", "top"),
    ("bbox_x", "bbox_y"),
    ("box_x", "box_y"),
)
FAR_CORNERS = (("x2", "y2"), ("xmax", "ymax"), ("x_max", "y_max"), ("right", "bottom"))
CENTRES = (("cx", "cy"), ("xc", "yc"), ("x_center", "y_center"), ("xcenter", "ycenter"), ("center_x", "center_y"))
BOX_HEADINGS = {"bbox", *chain(*SIZES, *NEAR_CORNERS, *FAR_CORNERS, *CENTRES)}


def read(table: Table, catalog: Catalog, subset: int | None, masks: bool) -> Records:
    if masks and table.find(RUNS):
        return from_run_table.read_instances(table, catalog, subset)
    table = scored_rows(table, catalog).predicted(SCORES).predicted(("segmentation",) if masks else BOX_HEADINGS)
    return Records(
        table.source,
        table.place,
        *image_keys(table, catalog, subset),
        *class_keys(table),
        table.numbers(table.require(SCORES)),
        None if masks else _boxes(table),
        _shapes(table) if masks else None,
    )


def _pair(table: Table, spellings: tuple[tuple[str, str], ...]) -> list[NDArray[np.float64]] | None:
    for pair in spellings:
        if set(pair) <= set(table.columns):
            return [table.numbers(heading) for heading in pair]
    return None


def _boxes(table: Table) -> NDArray[np.float64]:
    if "bbox" in table.columns:
        return _listed_boxes(table)
    near, far = _pair(table, NEAR_CORNERS), _pair(table, FAR_CORNERS)
    with np.errstate(invalid="ignore", over="ignore"):
        # Beside two corners, `width` and `height` are the image's.
        size = [far[0] - near[0], far[1] - near[1]] if near and far else _pair(table, SIZES)
        roboflow = "detection_id" in table.columns and {"x", "width"} <= set(table.columns)  # Its x and y are centres.
        centre = near if roboflow else None
        if size and not near:
            centre = _pair(table, CENTRES)
        if size and centre:
            near = [centre[0] - size[0] / 2, centre[1] - size[1] / 2]
    if near is None or size is None:
        raise Refused(
            f"{table.source} has no box columns: x, y, w, h; or x1, y1, x2, y2; or bbox. "
            f"Its columns are: {some(table.columns, 12)}."
        )
    return np.stack([*near, *size], axis=1)


def _listed_boxes(table: Table) -> NDArray[np.float64]:
    column = table.columns["bbox"]
    try:
        if not pa.types.is_nested(column.type):
            text = pc.replace_substring_regex(column, r"np\.float\d\d|[\[\]()]", " ")
            column = pc.split_pattern_regex(pc.utf8_trim_whitespace(text), r"[,;\s]+")
        lengths = pc.fill_null(pc.list_value_length(column), 0).to_numpy()
    except pa.ArrowException as error:
        raise Refused(f"{table.source}: the `bbox` column must hold a list of x, y, width, height.") from error
    faults = Faults()
    faults.add_where("bbox", lengths != 4, lambda row: f"{table.place(row)}: bbox must be [x, y, width, height].")
    faults.raise_any()
    rows = np.repeat(np.arange(1, len(table) + 1) if table.rows is None else table.rows, 4)
    return Table(table.source, {"bbox": column.flatten()}, rows).numbers("bbox").reshape(-1, 4)


def _shapes(table: Table) -> Shapes:
    column = table.columns[table.require(("segmentation",))]
    if compressed := _compressed(column):
        return compressed
    faults, shapes = Faults(), []
    with decoding(table.source):
        cells = column.to_pylist()
    for row, cell in enumerate(cells):
        try:
            value = _parsed(cell) if isinstance(cell, str) else cell
            if isinstance(value, dict) and isinstance(value.get("counts"), bytes):
                value = value | {"counts": value["counts"].decode()}
            shapes.append(msgspec.convert(value, Segmentation, strict=False))
        except (ValueError, SyntaxError, TypeError, RecursionError) as error:
            faults.add("shape", f"{table.place(row)}: segmentation is neither RLE nor polygons ({brief(error)}).")
    faults.raise_any()
    return Shapes.of(shapes)


def _compressed(column: pa.Array) -> Shapes | None:
    """Arrow holds a column of compressed RLE as one text already."""
    try:
        counts, size = (pc.struct_field(column, name) for name in ("counts", "size"))
        counts, size = counts.cast(pa.large_binary()), size.cast(pa.list_(pa.int64(), 2))
    except pa.ArrowException:
        return None
    if not len(column) or counts.null_count or size.null_count or size.flatten().null_count:
        return None
    _, offsets, text = counts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[counts.offset : counts.offset + len(counts) + 1].copy()
    return Shapes(np.frombuffer(text, np.uint8), bounds, size.flatten().to_numpy().reshape(-1, 2), {})


def _parsed(cell: str) -> object:
    """JSON, or the Python spelling in which pandas writes a dict."""
    return ast.literal_eval(cell) if cell.startswith("{'") and len(cell) < 1 << 20 else msgspec.json.decode(cell)
