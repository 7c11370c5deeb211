"""Predictions that are made without a model: the sample submission, and those that warm a worker up."""

from collections.abc import Iterator

from flawboard_eval.datasets.model import Dataset
from flawboard_eval.scoring.samples import File, sample_table
from flawboard_eval.tasks.classification.classes import class_names


def sample_classes(dataset: Dataset) -> File:
    """Every image is called good."""
    good = {subset.name: class_names(subset)[-1] for subset in dataset.subsets}
    return sample_table(dataset, "class", lambda sample: good[sample.subset])


def warm_up(dataset: Dataset) -> Iterator[object]:
    names = class_names(dataset.subsets[0])
    yield {sample.name: dict.fromkeys(names, 1 / len(names)) for sample in dataset.samples}
