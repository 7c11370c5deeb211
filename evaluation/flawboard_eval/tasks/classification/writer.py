"""A model's class scores as a table with a column of probabilities for each class."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.model import Category, Sample, Subset
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.sketches import Sketch
from flawboard_eval.scoring.writing import Output, PredictionWriter, finite_numbers, required
from flawboard_eval.tasks.classification.classes import class_finder, class_names
from flawboard_eval.tasks.classification.probabilities import require_distributions


class ProbabilityWriter(PredictionWriter[NDArray[np.float64]]):
    keys = ("scores",)

    def classes(self, subset: Subset) -> list[Category]:
        unused_id = max((category.id for category in subset.classes), default=-1) + 1
        return [*subset.classes, Category(unused_id, class_names(subset)[-1])]

    def check(self, output: Output, sample: Sample) -> NDArray[np.float64]:
        names = class_names(self.subsets[sample.subset])
        given = required(output, "scores")
        probability = _by_name(given, names) if isinstance(given, Mapping) else _in_order(given, names)
        require_distributions(probability[np.newaxis], lambda row: "`scores`", lacking="")
        return probability

    def write(self, prediction: NDArray[np.float64], sample: Sample) -> None:
        names = class_names(self.subsets[sample.subset])
        headings = ["prob_" + re.sub(r"\W+", "_", name) for name in names]
        self.write_rows(sample, dict(zip(headings, prediction[:, np.newaxis], strict=True)))

    def sketch(self, prediction: NDArray[np.float64], sample: Sample) -> Sketch:
        names = class_names(self.subsets[sample.subset])
        likeliest = np.argsort(-prediction, kind="stable")[:3]
        return Sketch(some(f"{names[index]} {prediction[index]:.2f}" for index in likeliest))


def _in_order(scores: object, names: list[str]) -> NDArray[np.float64]:
    """The last class, that of defect-free images, may be left out."""
    values = finite_numbers(scores, "scores")
    if values.size not in (len(names), len(names) - 1):
        raise Refused(f"`scores` has the shape {values.shape}. Return one for each class: {some(names, 20)}.")
    return np.pad(values.ravel().astype(np.float64), (0, len(names) - values.size))


def _by_name(scores: Mapping[object, object], names: list[str]) -> NDArray[np.float64]:
    find = class_finder(names)
    probability = np.zeros(len(names))
    for name, score in scores.items():
        index = find(name)
        if index is None:
            raise Refused(f"`scores` names “{brief(name)}”, which is not a class. The classes are: {some(names, 20)}.")
        value = finite_numbers(score, "scores")
        if value.size != 1:
            raise Refused(f"`scores` must hold one number for “{brief(name)}”.")
        probability[index] += value.item()
    return probability
