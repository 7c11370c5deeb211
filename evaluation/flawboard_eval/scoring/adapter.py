"""Between a task and a training loop: its labels as arrays, and a model's output as the task's writer takes it.

A task needs no adapter of its own. This one gives the usual targets, and hands each output straight to the writer.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import instances_of, paint
from flawboard_eval.datasets.model import Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.sketches import Sketch
from flawboard_eval.scoring.task import Task
from flawboard_eval.scoring.writing import Output, PredictionWriter, finite_numbers

type Targets = dict[str, object]  # Arrays and numbers, under the keys that an item of a split has.


class Adapter:
    keys: ClassVar[tuple[str, ...]] = ()  # Those that an output may have. Empty leaves it to the writer.
    advice: ClassVar[Mapping[str, str]] = {}  # For keys that people try, and that say too little.

    def __init__(self, task: Task | None, dataset: Dataset, options: Options) -> None:
        """Without a task it gives only targets."""
        self.task = task
        self.dataset = dataset
        self.options = options
        self.subsets = {subset.name: subset for subset in dataset.subsets}

    def class_names(self, subset: Subset) -> list[str]:
        """In the order in which targets and outputs number them."""
        return [category.name for category in self.writer.classes(subset)]

    def targets(self, labels: Labels, sample: Sample) -> Targets:
        targets = instance_targets(instances_of(labels), self.subsets[sample.subset]) if labels.located else {}
        if self.is_outlined:
            targets["label_map"] = paint(labels, sample.height, sample.width).astype(np.int64)
        return targets

    def key_for(self, array: NDArray[Any], sample: Sample) -> str | None:
        """What an output is taken for if it is a bare array and not a dict."""
        return self.writer.keys[0] if len(self.writer.keys) == 1 else None

    def check(self, output: Output, sample: Sample) -> Any:
        """The prediction, which is pickled until it is written. Raises Refused, with the cause and the cure."""
        return self.writer.check(output, sample)

    def form(self, prediction: Any) -> str:
        """What every image's prediction must have alike, as in "… has a score and a map"."""
        return some(sorted(prediction)) if isinstance(self.writer, ColumnWriter) else ""

    def write(self, prediction: Any, sample: Sample, writer: PredictionWriter[Any]) -> None:
        writer.write(prediction, sample)

    def require_known_keys(self, output: Output) -> None:
        """A misspelt key must not pass for one that was left out."""
        for key in output if self.keys else ():
            if key not in self.keys:
                advice = self.advice.get(key, f"The keys that are read: {some(self.keys, 20)}.")
                raise Refused(f"The output has the key `{brief(key)}`. {advice}")

    def open_writer(self, path: Path) -> PredictionWriter[Any]:
        if self.task and self.task.writer:
            return self.task.prediction_writer(path, self.dataset.subsets, self.options)
        return ColumnWriter(path, self.dataset.subsets, self.options)

    @cached_property
    def writer(self) -> PredictionWriter[Any]:
        """One that only checks."""
        return self.open_writer(Path())

    @cached_property
    def is_outlined(self) -> bool:
        """Whether every label is known to the pixel. Items are batched, so all get a mask or none does."""
        return all(sample.labels.outlined for sample in self.dataset.samples if sample.labels is not None)


def instance_targets(instances: Sequence[Instance], subset: Subset) -> Targets:
    corners = np.array([instance.box for instance in instances], np.float64).reshape(-1, 4)
    corners[:, 2:] += corners[:, :2]
    return {
        "boxes_xyxy": corners.astype(np.float32),
        "class_index": np.array([instance.category for instance in instances], np.int64),
        "class_id": np.array([subset.classes[instance.category].id for instance in instances], np.int64),
        "ignored": np.array([instance.crowd or instance.difficult for instance in instances], bool),
    }


class ColumnWriter(PredictionWriter[dict[str, float]]):
    """For a task that declares no writer: a table with a row for each image, and a column for each key."""

    keys = ()

    def check(self, output: Output, sample: Sample) -> dict[str, float]:
        arrays = {key: finite_numbers(output[key], key) for key in sorted(output)}
        if not arrays or any(array.size != 1 for array in arrays.values()):
            raise Refused("This task declares no writer, so an output must hold one number for each of its columns.")
        return {key: float(array.item()) for key, array in arrays.items()}

    def write(self, prediction: dict[str, float], sample: Sample) -> None:
        self.write_rows(sample, {key: np.array([value]) for key, value in prediction.items()})

    def sketch(self, prediction: dict[str, float], sample: Sample) -> Sketch:
        return Sketch(some(f"{key} {value:.4g}" for key, value in prediction.items()))
