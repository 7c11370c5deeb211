"""Masks from a run-length table, as in Kaggle's Severstal contest."""

from dataclasses import replace

import numpy as np

from flawboard_eval import limits
from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.datasets.label_geometry import regions
from flawboard_eval.io import rle, run_tables
from flawboard_eval.io.coco_records import Segmentation
from flawboard_eval.io.geometry import Rle
from flawboard_eval.io.tables import SCORES, Table
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.image_columns import image_keys, scored_rows
from flawboard_eval.tasks.detection.class_columns import class_keys
from flawboard_eval.tasks.detection.records import Records, Shapes


def read(table: Table, catalog: Catalog, subset: int | None) -> Records:
    """A record for each row that has a mask. Its score is 1 where the table has none."""
    table = run_tables.with_image_and_class_apart(scored_rows(table, catalog)).predicted(SCORES)
    cells = run_tables.runs_by_row(table)
    table = table.only(np.array([bool(runs) for runs in cells], bool))
    codes, keys = image_keys(table, catalog, subset)
    images, faults = catalog.identify(keys), Faults()
    masks: list[Segmentation] = []
    for row, runs in enumerate(filter(None, cells)):
        try:
            image = images[codes[row]]
            if isinstance(image, Refused):
                faults.add("image", f"{table.place(row)}: {image}")
            else:
                masks.append(Rle(catalog.size(image), run_tables.to_coco(runs, *catalog.size(image))))
        except Refused as error:
            faults.add(str(error)[:12], f"{table.place(row)}: {error}")
    faults.raise_any()
    score = table.find(SCORES)
    scores = table.numbers(score) if score else np.ones(len(table))
    return Records(table.source, table.place, codes, keys, *class_keys(table), scores, shapes=Shapes.of(masks))


def read_instances(table: Table, catalog: Catalog, subset: int | None) -> Records:
    """A row with a score is one prediction. A row without is all of a class in its image, so it is taken apart."""
    records = read(table, catalog, subset)
    if table.predicted(SCORES).find(SCORES):
        return records
    assert records.shapes is not None
    rows: list[int] = []
    pieces: list[Segmentation] = []
    for row, (height, width) in enumerate(records.shapes.size.tolist()):
        for patch, top, left in regions(rle.draw(records.shapes.counts(row), height, width)):
            rows.append(row)
            pieces.append(Rle((height, width), rle.encode(patch, top, left, height, width)))
        if len(rows) > limits.RECORDS:
            raise Refused(f"{table.source} holds more than {limits.RECORDS:,} separate regions, which is the limit.")
    return replace(
        records,
        place=lambda record: records.place(rows[record]),
        image=records.image[rows],
        category=records.category[rows],
        score=np.ones(len(rows)),
        shapes=Shapes.of(pieces),
        warnings=[f"{table.source} has no scores, so each connected region is a prediction with the score 1."],
    )
