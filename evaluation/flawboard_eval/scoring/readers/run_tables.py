"""Masks from a run-length table, as in Kaggle's Severstal contest."""

import numpy as np

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io import run_tables
from flawboard_eval.io.tables import SCORES, Table
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.readers.class_columns import class_keys
from flawboard_eval.scoring.readers.image_columns import image_keys, scored_rows
from flawboard_eval.scoring.readers.rows import Rows

type Mask = tuple[tuple[int, int], str]  # Its height and width, and COCO's compressed runs.


def read_run_table(table: Table, catalog: Catalog, subset: int | None) -> tuple[Rows, list[Mask]]:
    """The rows that have a mask, and those masks. A score is 1 where the table has none."""
    table = run_tables.with_image_and_class_apart(scored_rows(table, catalog)).predicted(SCORES)
    cells = run_tables.runs_by_row(table)
    table = table.only(np.array([bool(runs) for runs in cells], bool))
    codes, keys = image_keys(table, catalog, subset)
    images = catalog.identify(keys)
    faults = Faults()
    masks = []
    for row, runs in enumerate(filter(None, cells)):
        image = images[codes[row]]
        if isinstance(image, Refused):
            faults.add("image", f"{table.place(row)}: {image}")
        elif image == ELSEWHERE:  # It has been withdrawn, so its size is unknown and its mask is never drawn.
            masks.append(((0, 0), ""))
        else:
            try:
                masks.append((catalog.size(image), run_tables.to_coco(runs, *catalog.size(image))))
            except Refused as error:
                faults.add(str(error)[:12], f"{table.place(row)}: {error}")
    faults.raise_any()
    heading = table.find(SCORES)
    scores = table.numbers(heading) if heading else np.ones(len(table))
    return Rows(table.source, table.place, codes, keys, *class_keys(table), scores), masks
