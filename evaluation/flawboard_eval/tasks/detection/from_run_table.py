"""Instance masks from a run-length table, as in Kaggle's Severstal contest."""

from dataclasses import replace

import numpy as np

from flawboard_eval import limits
from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.label_geometry import regions
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.tables import SCORES, Table
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.readers.run_tables import read_run_table
from flawboard_eval.tasks.detection.records import Records, Shapes


def read_instances(table: Table, catalog: Catalog, subset: int | None) -> Records:
    """A row with a score is one prediction. A row without is all of a class in its image, so it is taken apart."""
    rows, masks = read_run_table(table, catalog, subset)
    records = Records(**vars(rows))
    if table.predicted(SCORES).find(SCORES):
        return replace(records, shapes=Shapes.of([Rle(size, counts) for size, counts in masks]))
    origins: list[int] = []
    pieces: list[Rle] = []
    for row, ((height, width), counts) in enumerate(masks):
        if not counts:  # Of a withdrawn image. Validation counts it among those that are ignored.
            origins.append(row)
            pieces.append(Rle((height, width), counts))
            continue
        for patch, top, left in regions(rle.draw(counts, height, width)):
            origins.append(row)
            pieces.append(Rle((height, width), rle.encode(patch, top, left, height, width)))
        if len(origins) > limits.RECORDS:
            raise Refused(f"{table.source} holds more than {limits.RECORDS:,} separate regions, which is the limit.")
    return replace(
        records,
        place=lambda record: rows.place(origins[record]),
        image=rows.image[origins],
        category=rows.category[origins],
        score=np.ones(len(origins)),
        shapes=Shapes.of(pieces),
        warnings=[f"{table.source} has no scores, so each connected region is a prediction with the score 1."],
    )
