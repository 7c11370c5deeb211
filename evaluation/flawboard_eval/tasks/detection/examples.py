"""Predictions that are made without a model: sample submissions, and those that warm a worker up."""

from collections.abc import Callable, Iterator

import msgspec

from flawboard_eval.datasets.model import Dataset, Sample
from flawboard_eval.scoring.samples import NAME, File, sample_archive

type Geometry = dict[str, list[float] | list[list[float]]]


def sample_boxes(dataset: Dataset) -> File:
    return _results(dataset, _middle_box)


def sample_masks(dataset: Dataset) -> File:
    return _results(dataset, _middle_polygon)


def warm_up(dataset: Dataset) -> Iterator[object]:
    sample = dataset.samples[0]
    result = {"image_id": sample.id, "category_id": dataset.subsets[0].classes[0].id, "score": 1.0}
    yield [{**result, **_middle_box(sample), **_middle_polygon(sample)}]


def _middle_box(sample: Sample) -> Geometry:
    x, y = sample.width / 4, sample.height / 4
    return {"bbox": [x, y, 2 * x, 2 * y]}


def _middle_polygon(sample: Sample) -> Geometry:
    x, y = sample.width / 4, sample.height / 4
    return {"segmentation": [[x, y, 3 * x, y, 3 * x, 3 * y, x, 3 * y]]}


def _results(dataset: Dataset, middle_of: Callable[[Sample], Geometry]) -> File:
    """One prediction in the middle of each image."""
    files = []
    for subset in dataset.subsets:
        results = [
            {"image_id": sample.id, "category_id": subset.classes[0].id, **middle_of(sample), "score": 0.5}
            for sample in dataset.samples
            if sample.subset == subset.name and subset.classes
        ]
        files.append((f"{subset.name or NAME}.json", msgspec.json.encode(results)))
    return files[0] if len(files) == 1 else sample_archive(files)
