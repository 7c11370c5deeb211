"""Try a model on a dataset's folder or archive, without a site."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any

from flawboard_eval.datasets.model import Category, Dataset, Sample, Subset
from flawboard_eval.datasets.photo_sizes import measured, require_photos
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.readers.layout import items_of
from flawboard_eval.io.tree import open_tree
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.evaluation import Truth, load_truth
from flawboard_eval.scoring.task import Task, task_named
from flawboard_workers.sandbox.interface import ModelImage, ModelTrack

USUAL_SPLITS = ("test", "val")  # A track of models hands out no test split.


@dataclass(frozen=True)
class LocalTrack:
    track: ModelTrack
    split: str
    images: list[ModelImage]  # In a shuffled order that is always the same, so that the first few are a fair sample.
    truth: Truth | None  # If they have labels.


@contextmanager
def open_local_track(
    path: Path,
    task: str,
    *,
    split: str | None = None,
    most_images: int | None = None,
    classes: str | None = None,
    colors: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Iterator[LocalTrack]:
    """The images can be read until the block ends."""
    kind = task_named(task)
    chosen = kind.options(options or {})
    with open_tree(path) as entries:
        dataset = read_dataset(entries, Hints.parse(classes, colors), split or USUAL_SPLITS[0])
        if not dataset.samples:
            raise Refused(f"No photos were found in {brief(path, 300)}. `flawboard audit` says what its files are.")
        dataset = dataset.only(split or next((name for name in USUAL_SPLITS if name in dataset.splits), None))
        dataset = dataset.only_subsets(chosen.subsets) if chosen.subsets else dataset
        split = dataset.splits[0]
        samples = random.Random(0).sample(
            dataset.samples, min(most_images or len(dataset.samples), len(dataset.samples))
        )
        require_photos(samples)
        images = list(starmap(ModelImage, parallel_map(measured, samples, batch=8)))
        truth = None
        subsets = dataset.subsets
        if any(sample.labels is not None for sample in samples):
            truth = load_truth(path, task, split=split, classes=classes, colors=colors, **(options or {}))
            if len(samples) < len(dataset.samples):
                truth = Truth(_narrowed(truth.dataset, samples), kind, chosen)
        elif classes:
            subsets = [_with_named_classes(subset, classes, kind) for subset in subsets]
        yield LocalTrack(ModelTrack(kind, subsets, chosen), split, images, truth)


def _with_named_classes(subset: Subset, classes: str, task: Task) -> Subset:
    """Without labels to go by, the reader takes the first name for the background. Not every task has one."""
    has_background = subset.background in task.prediction_writer(Path(), [subset]).classes(subset)
    names = items_of(classes)
    if has_background or subset.background.name != names[0]:
        return subset
    return Subset(subset.name, [Category(number, name) for number, name in enumerate(names, 1)])


def _narrowed(dataset: Dataset, samples: list[Sample]) -> Dataset:
    paths = {sample.path for sample in samples}
    present = {sample.subset for sample in samples}
    kept = [sample for sample in dataset.samples if sample.path in paths]
    return replace(dataset, samples=kept, subsets=[subset for subset in dataset.subsets if subset.name in present])
