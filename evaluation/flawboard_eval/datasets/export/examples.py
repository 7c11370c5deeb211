"""Sample submissions: valid files that know nothing of the labels."""

import csv
import io
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from PIL import Image

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.export.writers import File
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png


def boxes(dataset: Dataset) -> File:
    return _results(dataset, lambda across, down: {"bbox": [across, down, 2 * across, 2 * down]})


def masks(dataset: Dataset) -> File:
    return _results(dataset, lambda x, y: {"segmentation": [[x, y, 3 * x, y, 3 * x, 3 * y, x, 3 * y]]})


def _results(dataset: Dataset, middle: Callable[[float, float], dict[str, Any]]) -> File:
    """One prediction in the middle of each image."""
    files = []
    for subset in dataset.subsets:
        results = [
            {
                "image_id": one.id,
                "category_id": subset.classes[0].id,
                **middle(one.width / 4, one.height / 4),
                "score": 0.5,
            }
            for one in dataset.samples
            if one.subset == subset.name and subset.classes
        ]
        files.append((f"{subset.name or 'sample-submission'}.json", msgspec.json.encode(results)))
    return files[0] if len(files) == 1 else _zipped(files)


def scores(dataset: Dataset) -> File:
    text = io.StringIO()
    # A leading "./" keeps a name that starts with "=" from being a formula in a spreadsheet.
    names = (
        name if name[0].isalnum() else f"./{name}" for name in (under(one.subset, one.name) for one in dataset.samples)
    )
    csv.writer(text).writerows([("image", "score"), *((name, 0.5) for name in names)])
    return "sample-submission.csv", text.getvalue().encode()


def label_maps(dataset: Dataset) -> File:
    blank = cache(lambda size: as_png(Image.new("L", size)))
    return _zipped([(under(one.subset, f"{one.stem}.png"), blank((one.width, one.height))) for one in dataset.samples])


def _zipped(files: list[File]) -> File:
    archive = io.BytesIO()
    write_zip(files, archive)
    return "sample-submission.zip", archive.getvalue()
