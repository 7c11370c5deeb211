"""Predictions that are made without a model: the sample submission, and those that warm a worker up."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import Image

from flawboard_eval.datasets.model import Dataset
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import as_png
from flawboard_eval.scoring.samples import File, sample_archive


def sample_label_maps(dataset: Dataset) -> File:
    # NumPy's zeros take no memory until they are written to, and Pillow reads them where they lie.
    blank = cache(lambda shape: as_png(Image.fromarray(np.zeros(shape, np.uint8))))
    return sample_archive(
        (under(sample.subset, f"{sample.stem}.png"), blank((sample.height, sample.width))) for sample in dataset.samples
    )


def warm_up(dataset: Dataset) -> Iterator[object]:
    yield {sample.id: np.eye(sample.height, sample.width) for sample in dataset.samples}
