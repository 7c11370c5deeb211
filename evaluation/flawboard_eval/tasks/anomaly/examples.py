"""Predictions that are made without a model: the sample submission, and those that warm a worker up."""

from collections.abc import Iterator

import numpy as np

from flawboard_eval.datasets.model import Dataset
from flawboard_eval.scoring.samples import File, sample_table


def sample_scores(dataset: Dataset) -> File:
    return sample_table(dataset, "score", lambda sample: 0.5)


def warm_up(dataset: Dataset) -> Iterator[object]:
    """A kernel is compiled for each type of map."""
    for dtype in ("u1", "f2", "f4", "f8"):
        yield {sample.id: np.eye(sample.height, sample.width, dtype=dtype) for sample in dataset.samples}
