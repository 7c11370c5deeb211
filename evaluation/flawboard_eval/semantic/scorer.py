"""Label maps: one confusion matrix for each image, pooled under any weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits, per_image
from flawboard_eval.dataset import IGNORE, Category
from flawboard_eval.evidence import Details, Examined, Setting, Submitted, Tally, Weights, mean_of_defined, once_each, ratio
from flawboard_eval.kernels import kernel, read_only, spread
from flawboard_eval.metrics import class_iou
from flawboard_eval.refusals import Faults, Refused, some
from flawboard_eval.semantic.reading import class_indices
from flawboard_eval.shapes import label_map_of, unpack

Cells = NDArray[np.int64]  # (cells, 3): true class, predicted value and pixels, wherever there are any


@kernel
def _confusion(ends: NDArray[np.uint32], values: NDArray[np.uint8], predicted: NDArray[np.uint8], classes: int) -> Cells:
    """The truth comes as runs. Its ignored pixels take the row after the classes'."""
    matrix = np.zeros((classes + 1, 256), np.int64)
    start = 0
    for run in range(len(ends)):
        row, stretch = min(values[run], classes), predicted[start : ends[run]]
        start = ends[run]
        # Most of a run is one value. Counting that vectorises, where counting into the matrix does not.
        for low in range(0, len(stretch), 4096):
            block = stretch[low : low + 4096]
            usual, same = block[len(block) // 2], np.uint16(0)
            for at in range(len(block)):
                same = np.uint16(same + (block[at] == usual))
            matrix[row, usual] += same
            for at in range(len(block) if same < len(block) else 0):
                if block[at] != usual:
                    matrix[row, block[at]] += 1
    rows, columns = np.nonzero(matrix)
    cells = np.empty((len(rows), 3), np.int64)
    for at in range(len(rows)):
        cells[at] = rows[at], columns[at], matrix[rows[at], columns[at]]
    return cells


@dataclass(frozen=True)
class SemanticEvidence:
    class_names: list[str]
    counts: NDArray[np.float64]  # (3, classes, images): pixels that are right, in the truth, and predicted
    confusion: NDArray[np.int64]  # (classes, classes)

    @classmethod
    def of(cls, class_names: list[str], images: list[Cells]) -> "SemanticEvidence":
        classes, cells = len(class_names), np.concatenate(images)
        image = np.repeat(np.arange(len(images)), list(map(len, images)))[cells[:, 0] < classes]
        true, predicted, pixels = cells[cells[:, 0] < classes].T
        counts, confusion = np.zeros((3, classes, len(images))), np.zeros((classes, classes), np.int64)
        np.add.at(confusion, (true, predicted), pixels)
        for row, (category, amount) in enumerate(((true, pixels * (true == predicted)), (true, pixels), (predicted, pixels))):
            np.add.at(counts[row], (category, image), amount.astype(np.float64))
        return cls(class_names, counts, confusion)

    def tally(self, weights: Weights | None) -> Tally:
        weights = once_each(self.counts.shape[2]) if weights is None else weights
        right, true, predicted = np.einsum("kci,id->kcd", self.counts, weights.astype(np.float64))
        # A class that only the prediction holds joins the means; otherwise painting doubtful pixels with it would pay.
        present = np.where(true + predicted > 0, 1.0, np.nan)
        classes = {
            "iou": ratio(right, true + predicted - right),
            "precision": np.nan_to_num(ratio(right, predicted)) * present,
            "recall": np.nan_to_num(ratio(right, true)) * present,
            "f1": ratio(2 * right, true + predicted),
        }
        metrics = {"miou" if key == "iou" else f"mean_{key}": mean_of_defined(it) for key, it in classes.items()}
        metrics["pixel_accuracy"] = ratio(right.sum(axis=0), true.sum(axis=0))
        metrics |= {class_iou(name).key: iou for name, iou in zip(self.class_names, classes["iou"], strict=True)}
        return Tally(metrics, classes | {"pixels": true})

    def details(self) -> Details:
        right, true, _ = self.counts.sum(axis=1).astype(np.int64)
        return Details(self.class_names, {"pixels": true, "wrong_pixels": true - right}, [], self.confusion.tolist())


class SemanticScorer:
    def __init__(self, setting: Setting) -> None:
        self.catalog, self.cohorts = setting.catalog, setting.cohorts
        self.classes: list[list[Category]] = [[one.background, *one.classes] for one in self.catalog.subsets]
        if max(map(len, self.classes)) > limits.LABEL_MAP_CLASSES:
            raise Refused(f"Label maps hold at most {limits.LABEL_MAP_CLASSES} classes.")
        labelled = [pair for cohort in self.cohorts for pair in zip(cohort.images.tolist(), cohort.labels, strict=True)]
        maps = spread(lambda pair: unpack(label_map_of(pair[1], *self.catalog.size(pair[0]))), labelled, batch=32)
        self.runs = dict(zip((image for image, _ in labelled), maps, strict=True))

    def examine(self, submitted: Submitted) -> Examined:
        catalog, faults = self.catalog, Faults()
        pictures = self._pictures(submitted, faults)
        faults.raise_any()
        cells = []
        for result in spread(lambda item: self._compare(*item), pictures.items(), batch=16):
            if isinstance(result, Refused):
                faults.add(str(result)[-20:], str(result))
            else:
                cells.append(result)
        faults.raise_any()
        painted = np.zeros((len(self.classes), 256), np.int64)  # Of all pixels, so that it says nothing of the labels.
        for image, its in enumerate(cells):
            np.add.at(painted[catalog.subset[image]], its[:, 1], its[:, 2])
        for image, (picture, its) in enumerate(zip(pictures.values(), cells, strict=True)):
            classes, used = self.classes[catalog.subset[image]], painted[catalog.subset[image]]
            if len(classes) == 2 and not used[1:IGNORE].any():  # Black and white.
                its[:, 1] = its[:, 1] > 0
            elif its[:, 1].max() >= len(classes):
                faults.add("class", _not_a_class(picture.name, int(its[:, 1].max()), classes))
        faults.raise_any()
        counts = {
            f"{subset.name}/{category.name}".removeprefix("/"): int(used[at] + (used[IGNORE] if at == 1 else 0))
            for subset, classes, used in zip(catalog.subsets, self.classes, painted, strict=True)
            for at, category in enumerate(classes)
        }
        return Examined(
            [
                SemanticEvidence.of([one.name for one in self.classes[cohort.subset]], [cells[at] for at in cohort.images])
                for cohort in self.cohorts
            ],
            [] if painted[:, 1:].any() else ["Every pixel is predicted as the background."],
            counts,
        )

    def _pictures(self, submitted: Submitted, faults: Faults) -> dict[int, per_image.Picture]:
        if isinstance(submitted.values, Mapping):
            return per_image.from_arrays(submitted.values, self.catalog, "label map", faults)
        if files := per_image.picture_files(submitted.files):
            return per_image.from_files(files, self.catalog, "label map", faults)
        raise Refused(f"{submitted.name} holds no label maps. Send one PNG for each image, named after it.")

    def _compare(self, image: int, picture: per_image.Picture) -> Cells | Refused:
        classes = self.classes[self.catalog.subset[image]]
        try:
            predicted = class_indices(picture, classes).ravel()
        except Refused as error:
            return error
        runs: tuple[Any, Any] | None = self.runs.get(image)
        ends, values = runs or (np.array([predicted.size], np.uint32), np.array([IGNORE], np.uint8))
        return _confusion(read_only(ends), read_only(values), read_only(predicted), len(classes))


def _not_a_class(name: str, value: int, classes: list[Category]) -> str:
    table = some((f"{index} {category.name}" for index, category in enumerate(classes)), 12)
    cure = "Every pixel needs a class; only the truth may leave some out" if value == IGNORE else "Save class indices"
    return f"{name} holds the value {value}, which is not a class ({table}). {cure}."
