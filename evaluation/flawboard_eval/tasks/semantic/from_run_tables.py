"""Label maps from run-length tables, as in Kaggle's Severstal contest. An image without a row is all background."""

from functools import partial

import numpy as np

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.io import rle
from flawboard_eval.io.images import Raster
from flawboard_eval.io.run_tables import RUNS
from flawboard_eval.io.table_files import read_table
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.image_files import Picture
from flawboard_eval.tasks.detection import from_run_table
from flawboard_eval.tasks.detection.validation import Predictions, validate

HEADINGS = ("EncodedPixels", *RUNS)  # The first is the one that a refusal shows.


def read(tables: list[Entry], catalog: Catalog) -> dict[int, Picture]:
    records = (
        from_run_table.read(read_table(entry, HEADINGS), catalog, catalog.subset_in(entry.path)) for entry in tables
    )
    predictions = validate(records, catalog, masks=True, class_agnostic=False)
    rows: list[list[int]] = [[] for _ in catalog.names]
    for row in np.argsort(predictions.score, kind="stable").tolist():
        rows[predictions.image[row]].append(row)
    return {
        image: Picture(name, partial(_paint, predictions, rows[image], *catalog.size(image)))
        for image, name in enumerate(catalog.names)
    }


def _paint(predictions: Predictions, rows: list[int], height: int, width: int) -> Raster:
    """Where masks overlap, the one with the higher score is on top, or else the later one."""
    assert isinstance(predictions.where, rle.Masks)
    canvas = np.zeros((height, width), np.uint8)
    for row in rows:
        canvas[rle.draw(predictions.where.counts(row), height, width)] = predictions.category[row] + 1
    return Raster(canvas)
