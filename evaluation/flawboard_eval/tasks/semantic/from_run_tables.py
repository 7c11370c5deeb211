"""Label maps from run-length tables, as in Kaggle's Severstal contest. An image without a row is all background."""

from functools import partial
from typing import NamedTuple

import numpy as np

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io import rle
from flawboard_eval.io.images import Raster
from flawboard_eval.io.run_tables import RUNS
from flawboard_eval.io.table_files import read_table
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.readers.classes import classes_of
from flawboard_eval.scoring.readers.image_files import Picture
from flawboard_eval.scoring.readers.rows import Coverage, check_scores
from flawboard_eval.scoring.readers.run_tables import read_run_table

HEADINGS = ("EncodedPixels", *RUNS)  # The first is the one that a refusal shows.


class Layer(NamedTuple):
    score: float
    category: int
    counts: str


def read(tables: list[Entry], catalog: Catalog) -> dict[int, Picture]:
    faults = Faults()
    coverage = Coverage(catalog)
    layers: dict[int, list[Layer]] = {}
    for entry in tables:
        rows, masks = read_run_table(read_table(entry, HEADINGS), catalog, catalog.subset_in(entry.path))
        if not masks:
            continue
        images = rows.find_images(catalog, faults)
        categories = classes_of(rows, images, catalog, faults, warnings=[])
        check_scores(rows.score, rows.place, faults)
        coverage.claim(rows.source, images, faults)
        for row, (_, counts) in enumerate(masks):
            layers.setdefault(int(images[row]), []).append(Layer(rows.score[row], int(categories[row]), counts))
    faults.raise_any()
    if list(layers) == [ELSEWHERE]:
        raise Refused("Every prediction is for an image that has been withdrawn. Download the data again.")
    return {
        image: Picture(name, partial(_paint, layers.get(image, []), *catalog.size(image)))
        for image, name in enumerate(catalog.names)
    }


def _paint(layers: list[Layer], height: int, width: int) -> Raster:
    """Where masks overlap, the one with the higher score is on top, or else the later one."""
    canvas = np.zeros((height, width), np.uint8)
    for layer in sorted(layers, key=lambda layer: layer.score):
        canvas[rle.draw(layer.counts, height, width)] = layer.category + 1
    return Raster(canvas)
